// lanewise._core: what the Python package needs from C++. lanewise/_core.pyi describes it.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include <lanewise/formats/evaluation.hpp>
#include <lanewise/gemm/names.hpp>
#include <lanewise/gemm/plan.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/render/layout_query.hpp>
#include <lanewise/runtime/toolkit.hpp>

namespace nb = nanobind;

namespace lw::python {
namespace {

std::vector<std::string> forms(const std::string& pattern, const std::optional<std::string>& arch) {
  std::vector<std::string> spellings;
  for (const Form& form : matching_forms(pattern, arch ? std::optional(parse_arch(*arch)) : std::nullopt)) {
    spellings.push_back(spelling(form));
  }
  return spellings;
}

nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

nb::tuple layout(const std::string& form_text, const std::string& operand_text, int selector) {
  const Form form = parse_form(form_text);
  const Operand operand = render::parse_operand(operand_text);
  const render::LayoutAnswer answer =
      render::answer({.form = form, .immediates = {.selector = selector}, .operand = operand});
  const render::OperandMap& map = answer.operands.at(0);
  std::vector<std::int32_t> table;
  for (const auto& [place, at] : map.holdings) {
    table.insert(table.end(), {place.lane, place.reg, place.slot, at.matrix, at.row, at.col});
  }
  const Geometry size = geometry(form, operand);
  return nb::make_tuple(spelling(form), name(element_type(form, operand)), nb::make_tuple(size.rows, size.cols),
                        nb::make_tuple(map.layout.lane.size, map.layout.reg.size, map.layout.slot.size),
                        nb::bytes(table.data(), table.size() * sizeof(std::int32_t)));
}

nb::bytes evaluate(const std::string& form_text, const std::string& arch_text,
                   const std::map<std::string, nb::bytes>& files, int selector, bool registers) {
  const Form form = parse_form(form_text);
  const Arch arch = parse_arch(arch_text);
  require_support(form, arch);
  std::map<Operand, formats::Array> arrays;
  for (const auto& [operand, npy] : files) {
    arrays[render::parse_operand(operand)] = formats::parse_npy({npy.c_str(), npy.size()});
  }
  return to_bytes([&] {
    const nb::gil_scoped_release unlocked;
    const formats::Evaluation evaluation(
        {reference::model_for(form, arch), reference::plain_issue(form, {.selector = selector})}, arrays,
        registers ? formats::View::registers : formats::View::matrices);
    return formats::to_npy(evaluation.run());
  }());
}

Type type_of(nb::dlpack::dtype dtype) {
  using Code = nb::dlpack::dtype_code;
  constexpr std::pair<Code, Type> known[] = {
      {Code::Bfloat, Type::bf16},        {Code::Float, Type::f16},       {Code::Float, Type::f32},
      {Code::Float, Type::f64},          {Code::Int, Type::s8},          {Code::Int, Type::s32},
      {Code::Float8_E4M3FN, Type::e4m3}, {Code::Float8_E5M2, Type::e5m2}};
  for (const auto& [code, type] : known) {
    if (dtype.code == static_cast<int>(code) && dtype.bits == bits(type) && dtype.lanes == 1) return type;
  }
  return Type::none;
}

nb::tuple read_dlpack(const nb::ndarray<nb::ro>& tensor) {
  nb::list shape;
  nb::list strides;
  for (std::size_t axis = 0; axis < tensor.ndim(); ++axis) {
    shape.append(tensor.shape(axis));
    strides.append(tensor.stride(axis));
  }
  const bool on_gpu = is_one_of(tensor.device_type(), nb::device::cuda::value, nb::device::cuda_managed::value);
  return nb::make_tuple(reinterpret_cast<std::uintptr_t>(tensor.data()), nb::tuple(shape), nb::tuple(strides),
                        name(type_of(tensor.dtype())), tensor.itemsize(), on_gpu ? tensor.device_id() : -1);
}

/// The arguments follow the fields of `Problem` in lanewise/_problem.py.
gemm::Problem make_problem(std::array<std::int64_t, 4> sizes, const std::string& type, const std::string& out,
                           const std::string& layout, std::array<std::int64_t, 4> lds,
                           std::array<std::int64_t, 4> strides, int alignment, double alpha, double beta, bool bias,
                           const std::string& activation) {
  if (std::ranges::max(sizes) > gemm::largest_extent) {
    throw BadInput("m, n, k and the batch must each be at most " + std::to_string(gemm::largest_extent) + ".");
  }
  gemm::Problem problem{.m = static_cast<int>(sizes[0]),
                        .n = static_cast<int>(sizes[1]),
                        .k = static_cast<int>(sizes[2]),
                        .type = gemm::named(gemm::input_types, type),
                        .lda = lds[0],
                        .ldb = lds[1],
                        .ldd = lds[3],
                        .ldc = lds[2],
                        .alignment = alignment,
                        .out = gemm::named(gemm::output_types, out),
                        .alpha = alpha,
                        .beta = beta,
                        .batches = static_cast<int>(sizes[3]),
                        .stride_a = strides[0],
                        .stride_b = strides[1],
                        .stride_c = strides[2],
                        .stride_d = strides[3],
                        .fusion = {.bias = bias, .activation = gemm::named(gemm::activations, activation)}};
  gemm::set_layout(problem, layout);
  gemm::validate(problem);
  return problem;
}

/// Plans of many shapes share a kernel, which is loaded once.
gemm::Plan make_plan(int gpu, const gemm::Problem& problem) {
  struct Loaded {
    int gpu;
    gemm::Fusion fusion;
    gemm::Kernel kernel;
  };
  // Never destroyed: at exit the driver may be gone before its kernels could be unloaded.
  static auto& loaded = *new std::deque<Loaded>;  // NOLINT(cppcoreguidelines-owning-memory)
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const runtime::Device device = runtime::open_device(gpu);
  const gemm::Selection selection = gemm::select(device, problem);
  for (const Loaded& one : loaded) {
    const bool same = one.gpu == gpu && one.fusion == problem.fusion && one.kernel.config() == selection.config;
    if (same) return {one.kernel, problem, selection.splits};
  }
  loaded.push_back({gpu, problem.fusion, gemm::Kernel(device, selection.config, problem.fusion)});
  return {loaded.back().kernel, problem, selection.splits};
}

void* pointer(std::uintptr_t address) { return reinterpret_cast<void*>(address); }  // NOLINT(performance-no-int-to-ptr)

void run(const gemm::Plan& plan, std::uintptr_t a, std::uintptr_t b, std::uintptr_t c, std::uintptr_t d,
         std::uintptr_t bias, std::uintptr_t workspace, std::uintptr_t stream) {
  plan.run({pointer(a), pointer(b), pointer(d), pointer(workspace), pointer(c), pointer(bias)},
           static_cast<runtime::StreamHandle>(pointer(stream)));
}

void define(nb::module_& module) {
  const nb::exception<BadInput> bad_input(module, "BadInput", PyExc_ValueError);
  const nb::exception<Unavailable> unavailable(module, "Unavailable", PyExc_RuntimeError);
  module.attr("version") = LANEWISE_VERSION;
  module.def("use_python_path", runtime::use_python_path);
  module.def("forms", forms, nb::arg(), nb::arg().none());
  module.def("layout", layout);
  module.def("evaluate", evaluate);
  module.def("read_dlpack", read_dlpack, nb::arg().noconvert());
  module.attr("CHUNK_BYTES") = chunk_bytes;
  module.attr("PACKED") = gemm::packed;
  module.def("output_types", [] { return gemm::names_of(gemm::output_types); });
  module.def("batches_are_apart", gemm::batches_are_apart);
  module.def("usual_output",
             [](const std::string& type) { return name(gemm::usual_output(gemm::named(gemm::input_types, type))); });

  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<gemm::Problem>(module, "Problem").def("__str__", [](const gemm::Problem& problem) {
    return gemm::describe(problem);
  });
  nb::class_<gemm::Plan>(module, "Plan")
      .def_prop_ro("workspace_bytes", &gemm::Plan::workspace_bytes)
      .def("run", run, Unlocked());
  module.def("make_problem", make_problem);
  module.def("make_plan", make_plan, Unlocked());
  // Cached plans may outlive the interpreter's last collection.
  nb::set_leak_warnings(false);
}

}  // namespace
}  // namespace lw::python

NB_MODULE(_core, module) { lw::python::define(module); }  // NOLINT
