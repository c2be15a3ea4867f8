#include <lanewise/validators/kernel_check/launch.hpp>

#include <fmt/core.h>
#include <cstring>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/type_lookup.hpp>
#include <lanewise/reference/numbers.hpp>
#include <lanewise/validators/kernel_check/argument_syntax.hpp>
#include <lanewise/validators/kernel_check/signature.hpp>

namespace lw::validators::kernel_check {
namespace {

using emulator::Buffer;
using emulator::Dim3;
using emulator::ElementType;
using emulator::volume;

constexpr long long most_inferred_blocks = 16;
constexpr int assumed_integer = 256;

/// Returns what it assumed.
std::string infer_arguments(Setup& setup, const emulator::Program& program, const std::vector<Parameter>& parameters) {
  std::string assumed;
  for (const Parameter& parameter : parameters) {
    const emulator::Variable& variable = program.variables[program.parameters[setup.launch.parameters.size()]];
    std::vector<Buffer>& buffers = setup.launch.buffers;
    std::uint64_t bits = emulator::address_of(buffers.size());
    assumed += (assumed.empty() ? "" : ", ") + parameter.name;
    if (variable.bytes > sizeof bits) {
      throw BadInput(fmt::format(
          "parameter {} has {} bytes, which cannot be guessed. Give an --arg for each parameter: a CUtensorMap "
          "is {} with {}, and a struct '{}'.",
          parameter.name, variable.bytes, buffer_syntax, map_syntax, struct_syntax));
    }
    if (parameter.is_pointer) {
      setup.bindings.push_back({setup.launch.parameters.size(), 0, buffers.size()});
      buffers.push_back({parameter.name, ElementType::named(parameter.type).value_or(ElementType{})});
      assumed += fmt::format(" holds {} without end", parameter.type.empty() ? "zeros" : parameter.type);
    } else {
      const Type format = variable.type.is_float() ? variable.type.format : find_type(parameter.type);
      const int value = is_float(format) || variable.bytes == 1 ? 1 : assumed_integer;
      bits = is_float(format) ? reference::encode(format, value) : value;
      assumed += fmt::format(" is {}", value);
    }
    std::memcpy(setup.launch.parameters.emplace_back(variable.bytes).data(), &bits, variable.bytes);
  }
  return assumed.empty() ? "" : fmt::format("Without --arg, assumed that {}.", assumed);
}

}  // namespace

Setup prepare(const KernelRequest& request, const Build& built, const emulator::Program& program,
              std::vector<std::string>& notes) {
  const std::string& symbol = program.functions[program.kernel].name;
  const auto stated = [](const Dim3& size) { return volume(size) > 0 ? std::optional(size) : std::nullopt; };
  const Dim3 fallback{program.uses("wgmma") ? warpgroup_lanes : warp_lanes, 1, 1};
  Setup setup;
  emulator::Launch& launch = setup.launch;
  launch.block = request.block.value_or(
      stated(program.required_block)
          .value_or(launched_with(built, symbol, 1).value_or(stated(program.largest_block).value_or(fallback))));
  launch.cluster = request.cluster.value_or(stated(program.cluster).value_or(Dim3{1, 1, 1}));
  const auto own_grid = launched_with(built, symbol, 0);
  launch.grid =
      request.grid.value_or(own_grid && volume(*own_grid) <= most_inferred_blocks ? *own_grid : launch.cluster);
  launch.shared_bytes = request.shared_bytes;
  launch.arch = built.arch;
  launch.step_limit = request.step_limit;
  launch.wording = {.step_limit = "--steps",
                    .buffer_size = "an --arg",
                    .buffer_contents = "@FILE",
                    .tensor_map = "an --arg that has :box="};
  if (!request.block || (!request.grid && volume(launch.grid) > 1)) {
    notes.push_back(fmt::format("Assumed --grid {} --block {}.", emulator::dim3_text(launch.grid),
                                emulator::dim3_text(launch.block)));
  }
  if (!request.arguments.empty()) {
    bind_arguments(setup, program, request.arguments);
  } else if (std::string assumed = infer_arguments(setup, program, parameters_of(built, program)); !assumed.empty()) {
    notes.push_back(std::move(assumed));
  }
  return setup;
}

}  // namespace lw::validators::kernel_check
