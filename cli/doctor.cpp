#include <memory>
#include <nlohmann/json.hpp>

#include <lanewise/cli/output.hpp>
#include <lanewise/render/survey.hpp>
#include <lanewise/runtime/survey.hpp>

namespace lw::cli {
namespace {

Exit doctor(const Output& output) {
  const render::Survey survey = runtime::survey_machine();
  output.emit(render::survey_json(survey), render::to_text(survey, use_colour()));
  return Exit::ok;
}

Action declare(Arguments& arguments) {
  const auto output = std::make_shared<Output>();
  output->add_to(arguments);
  arguments.examples({"lanewise doctor", "lanewise doctor --json"});
  return [output] { return doctor(*output); };
}

const Command command("doctor", "Say what lanewise found on this machine, and how to get what is missing", declare);

}  // namespace
}  // namespace lw::cli
