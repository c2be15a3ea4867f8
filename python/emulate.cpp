// The emulated GPU behind lanewise.emulate.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include <lanewise/debug/check/check.hpp>
#include <lanewise/emulator/device.hpp>
#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/ptx_atoms/sm_limits.cuh>

#include "bindings.hpp"

namespace lw::python {
namespace {

using emulator::Address;

/// `shape` is rows, columns and pitch, or zeros where the memory is not one matrix.
void adopt(emulator::Device& device, Address host, std::size_t size, Address address, const std::string& name,
           const std::string& type, std::array<int, 3> shape, bool by_columns) {
  device.adopt({std::bit_cast<std::uint8_t*>(host), size}, name, address);
  emulator::Buffer& buffer = *device.find(address);
  buffer.type = emulator::ElementType::named(type).value_or(emulator::ElementType{});
  // Triton's compiler has checked the types, so integers that become floats do so on purpose.
  if (!is_float(buffer.type.format)) buffer.type.format = Type::none;
  if (shape[1] == 0) return;
  buffer.rows = shape[0];
  buffer.cols = shape[1];
  buffer.pitch = shape[2];
  buffer.order = by_columns ? Order::col : Order::row;
}

debug::Intent intent_from(const std::vector<std::vector<std::uint8_t>>& parameters) {
  debug::Intent intent{.ignores_names = true};
  for (const std::vector<std::uint8_t>& bytes : parameters) {
    std::int32_t word = 0;
    if (!is_one_of(bytes.size(), sizeof word, 2 * sizeof word)) continue;
    std::memcpy(&word, bytes.data(), sizeof word);
    if (word != 0) intent.words.push_back(word);
  }
  return intent;
}

/// Returns the report as JSON and as text.
std::tuple<std::string, std::string> launch(emulator::Device& device, emulator::Device::Module& module,
                                            const std::string& kernel, const std::string& file,
                                            std::array<emulator::Dim3, 3> sizes, int shared_bytes,
                                            const std::vector<nb::bytes>& parameters, bool is_trial) {
  emulator::Launch how{.grid = sizes[0],
                       .block = sizes[1],
                       .cluster = sizes[2],
                       .shared_bytes = shared_bytes,
                       .step_limit = 10 * emulator::default_step_limit,
                       .wording = {.tensor_map = "a TensorDescriptor"},
                       .is_trial = is_trial,
                       // Triton 3.5 leaves that fence out, which its users cannot mend.
                       .cp_async_is_fenced = true};
  for (const nb::bytes& bytes : parameters) how.parameters.emplace_back(bytes.c_str(), bytes.c_str() + bytes.size());
  const nb::gil_scoped_release released;
  const debug::Intent intent = intent_from(how.parameters);
  const emulator::Run run = device.launch(module, kernel, std::move(how));
  debug::KernelReport report = debug::judge_run(module.kernel(kernel), run, file, intent);
  // Triton lays out shared memory itself, so its user can do nothing about these.
  std::erase_if(report.findings,
                [](const debug::Finding& one) { return one.kind == debug::FindingKind::bank_conflict; });
  return {support::to_text(to_json(report)), to_text(report, false)};
}

nb::bytes tensor_map(int data_type, Address base, const std::vector<std::uint64_t>& extents,
                     const std::vector<std::uint64_t>& strides, const std::vector<std::uint32_t>& box, int swizzle,
                     bool fills_nan) {
  if (box.size() != extents.size() || strides.size() + 1 != extents.size())
    throw BadInput("a tensor descriptor needs as many strides, and sides of its block, as it has dimensions.");
  const emulator::TensorDescription map =
      emulator::encode_tensor_map({.data_type = data_type,
                                   .rank = static_cast<std::uint32_t>(extents.size()),
                                   .base = base,
                                   .extents = extents.data(),
                                   .strides = strides.data(),
                                   .box = box.data(),
                                   .swizzle = swizzle,
                                   .fill = fills_nan ? 1 : 0});
  return nb::bytes(&map, sizeof map);
}

}  // namespace

void define_emulation(nb::module_& module) {
  using emulator::Device;
  const nb::class_<Device::Module> loaded(module, "EmulatedModule");
  nb::class_<Device>(module, "EmulatedGpu")
      .def("__init__",
           [](Device* self, const std::string& arch, int sm_count) { new (self) Device(parse_arch(arch), sm_count); })
      .def_prop_ro("sm", [](const Device& self) { return self.arch().sm; })
      .def_prop_ro("sm_count", &Device::sm_count)
      .def_prop_ro("shared_bytes", [](const Device& self) { return limits_of(self.arch()).shared_bytes_per_block; })
      .def_prop_ro("threads_per_sm", [](const Device& self) { return limits_of(self.arch()).threads; })
      .def("reserve", &Device::reserve)
      .def("adopt", adopt)
      .def("release", &Device::release)
      .def("load", &Device::load, nb::rv_policy::reference_internal)
      .def("launch", launch);
  module.def("tensor_map", tensor_map);
}

}  // namespace lw::python
