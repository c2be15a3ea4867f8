#include <memory>
#include <nlohmann/json.hpp>

#include <lanewise/cli/output.hpp>
#include <lanewise/inspect/doctor.hpp>

namespace lw::cli {
namespace {

Exit doctor(const Output& output) {
  const inspect::DoctorReport report = inspect::examine_machine();
  output.emit(inspect::to_result(report), inspect::to_text(report, use_colour()));
  return Exit::ok;
}

Action declare_doctor(Arguments& arguments) {
  const auto output = std::make_shared<Output>();
  output->add_to(arguments);
  arguments.examples({"lanewise doctor", "lanewise doctor --json"});
  return [output] { return doctor(*output); };
}

const Command doctor_command("doctor", "Say what lanewise found on this machine, and how to get what is missing",
                             declare_doctor);

}  // namespace
}  // namespace lw::cli
