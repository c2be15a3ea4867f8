#include "targets.hpp"

#include <array>
#include <nlohmann/json.hpp>
#include <numeric>

#include <lanewise/arrays/archives.hpp>
#include <lanewise/arrays/lane_dump.hpp>
#include <lanewise/arrays/shapes.hpp>
#include <lanewise/emulator/ptx/program.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/reports/measurements.hpp>
#include <lanewise/support/json.hpp>
#include <lanewise/support/text.hpp>
#include <lanewise/validators/result/recording.hpp>

namespace lw::testing {
namespace {

using namespace arrays;

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

/// A refusal of what we wrote ourselves is a fault.
template <class Read>
void require_round_trip(Read read) {
  try {
    require(read(), "what is written reads back as something else");
  } catch (const BadInput& error) {
    throw std::logic_error(error.what());
  }
}

void forms(std::string_view text) {
  // A refusal ranks the whole catalogue, which would leave little time for the parser.
  const bool legal = try_parse(text.data(), static_cast<int>(text.size())).broken == Rule::none;
  if (!legal && std::hash<std::string_view>()(text) % 64 != 0) throw BadInput("not a form");
  const Form form = parse_form(text);
  require_round_trip([&] { return parse_form(spelling(form)) == form; });
  require(std::ranges::count(catalogue(), form) == 1, "a legal form is not in the catalogue");
}

void require_in_range(const emulator::Program& program, const emulator::Arg& arg) {
  using Kind = emulator::Arg::Kind;
  const auto below = [&](const auto& list) { return arg.index >= 0 && arg.index < std::ssize(list); };
  require(arg.kind != Kind::reg || below(program.register_names), "no such register");
  require(arg.kind != Kind::special || below(program.special_names), "no such special register");
  require(arg.kind != Kind::variable || below(program.variables), "no such variable");
  require(arg.kind != Kind::function || below(program.functions), "no such function");
  require(arg.kind != Kind::label || arg.value < program.code.size(), "no such label");
  for (const emulator::Arg& item : arg.items) require_in_range(program, item);
}

void ptx(std::string_view text) {
  const std::vector<std::string> kernels = emulator::kernel_names(text);
  if (kernels.empty()) throw BadInput("no kernel");
  const emulator::Program program = emulator::load_program(text, kernels.back(), text.size() % 2 == 0 ? "" : "k.cu");
  const emulator::Function& kernel = program.functions.at(program.kernel);
  require(kernel.name == kernels.back() && kernel.entry < program.code.size(), "the kernel has no code");
  for (const int index : program.parameters) {
    require(program.variables.at(index).space == emulator::Space::param, "a parameter is something else");
  }
  for (const emulator::Instruction& instruction : program.code) {
    require(instruction.location < std::ssize(program.locations), "no such location");
    require_in_range(program, instruction.guard);
    for (const emulator::Arg& arg : instruction.args) require_in_range(program, arg);
  }
  for (const emulator::Variable& variable : program.variables) {
    require(variable.initial.size() <= variable.bytes, "an initial value is larger than its variable");
    for (const emulator::Variable::Pointer& pointer : variable.pointers) {
      require(is_one_of(pointer.target.kind, emulator::Arg::Kind::variable, emulator::Arg::Kind::function),
              "a pointer to what has no address");
      require_in_range(program, pointer.target);
    }
  }
}

void require_whole(const arrays::Array& array) {
  const std::size_t count = std::accumulate(array.shape.begin(), array.shape.end(), std::size_t{1}, std::multiplies());
  require(count == array.items.size(), "the shape and the numbers disagree");
  for (std::size_t i = 0; i < count; ++i) static_cast<void>(array.value(i));
  require_round_trip([&] { return arrays::parse_npy(arrays::to_npy(array)) == array; });
}

/// As `diagnose` reads a file: as a dump if it is one, and otherwise as a matrix.
void matrices(std::string_view bytes) {
  const std::string text = support::plain_text(bytes);
  for (const int lanes : {2, 32}) {
    if (const auto dump = arrays::parse_lane_dump(text, lanes, 4)) return require_whole(*dump);
  }
  require_whole(arrays::parse_array_text(bytes));
}

/// And the archives of such arrays.
void npy(std::string_view bytes) {
  if (arrays::is_safetensors(bytes))
    return require(!arrays::parse_safetensors(bytes, "").items.empty(), "a tensor is empty");
  require_whole(arrays::is_zip(bytes) ? arrays::parse_npz(bytes, "") : arrays::parse_npy(bytes));
}

/// The checksum is added here, since a fuzzer would never get past it.
void recordings(std::string_view bytes) {
  std::vector<std::uint32_t> words(bytes.size() / 4 + 1);
  std::ranges::copy(bytes, reinterpret_cast<char*>(words.data()));
  const std::uint64_t sum = validators::digest(bytes.size(), words);
  std::string sealed(bytes);
  sealed.append(reinterpret_cast<const char*>(&sum), sizeof sum);
  validators::decode_recording_header(sealed, "fuzz");
  const validators::Recording recording = validators::decode_recording(sealed, "fuzz");
  require_round_trip(
      [&] { return validators::decode_recording(validators::encode_recording(recording), "fuzz") == recording; });
}

void shapes(std::string_view bytes) {
  const std::vector<Shape> list = arrays::parse_shapes(bytes, "fuzz").shapes;
  require(!list.empty(), "no shapes");
  for (const Shape shape : list) require(std::min({shape.m, shape.n, shape.k}) >= 0, "a negative extent");
}

void results(std::string_view bytes) {
  const support::Json result = support::parse_json(bytes);
  require_round_trip([&] { return support::parse_json(support::to_text(result)) == result; });
  reports::subjects_of(result, "fuzz");
}

}  // namespace

bool FuzzTarget::accepts(std::string_view bytes) const {
  try {
    parse(bytes);
    return true;
  } catch (const BadInput&) {
    return false;
  } catch (const Unavailable&) {
    return false;
  }
}

std::span<const FuzzTarget> fuzz_targets() {
  static constexpr std::array<FuzzTarget, 7> targets{{{"forms", forms},
                                                      {"ptx", ptx},
                                                      {"matrices", matrices},
                                                      {"npy", npy},
                                                      {"recordings", recordings},
                                                      {"shapes", shapes},
                                                      {"results", results}}};
  return targets;
}

}  // namespace lw::testing
