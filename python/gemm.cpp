// The GEMM's problems and plans, for lanewise/_gemm.py.
#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <lanewise/gemm/config/problem.hpp>
#include <lanewise/gemm/plan.hpp>

#include "bindings.hpp"

namespace lw::python {
namespace {

/// `sizes` are m, n, k and the batches. `lds` and `strides` are those of A, B, C and D.
gemm::Problem make_problem(std::array<std::int64_t, 4> sizes, const std::string& type, const std::string& out,
                           const std::string& layout, std::array<std::int64_t, 4> lds,
                           std::array<std::int64_t, 4> strides, int alignment, double alpha, double beta, bool bias,
                           const std::string& activation) {
  gemm::Problem problem{.m = gemm::checked_extent(sizes[0]),
                        .n = gemm::checked_extent(sizes[1]),
                        .k = gemm::checked_extent(sizes[2]),
                        .type = named(gemm::input_types, type),
                        .lda = lds[0],
                        .ldb = lds[1],
                        .ldd = lds[3],
                        .ldc = lds[2],
                        .alignment = alignment,
                        .out = named(gemm::output_types, out),
                        .alpha = alpha,
                        .beta = beta,
                        .batches = gemm::checked_extent(sizes[3]),
                        .stride_a = strides[0],
                        .stride_b = strides[1],
                        .stride_c = strides[2],
                        .stride_d = strides[3],
                        .fusion = {.bias = bias, .activation = named(gemm::activations, activation)}};
  gemm::set_layout(problem, layout);
  gemm::validate(problem);
  return problem;
}

void* pointer(std::uintptr_t address) { return reinterpret_cast<void*>(address); }  // NOLINT(performance-no-int-to-ptr)

void run(const gemm::Plan& plan, std::uintptr_t a, std::uintptr_t b, std::uintptr_t c, std::uintptr_t d,
         std::uintptr_t bias, std::uintptr_t workspace, std::uintptr_t stream, double alpha, double beta) {
  plan.with_factors(alpha, beta)
      .run({pointer(a), pointer(b), pointer(d), pointer(workspace), pointer(c), pointer(bias)},
           static_cast<runtime::StreamHandle>(pointer(stream)));
}

}  // namespace

void define_gemm(nb::module_& module) {
  module.attr("CHUNK_BYTES") = chunk_bytes;
  module.attr("PACKED") = gemm::packed;
  module.def("layout_name", [](bool a_by_rows, bool b_by_rows) {
    return gemm::layout_name(a_by_rows ? Order::row : Order::col, b_by_rows ? Order::row : Order::col);
  });
  module.def("input_types", [] { return names_of(gemm::input_types); });
  module.def("held_type",
             [](const std::string& type) { return name(gemm::held_type(named(gemm::input_types, type))); });
  module.def("output_types", [] { return names_of(gemm::output_types); });
  module.def("batches_are_apart", gemm::batches_are_apart);
  module.def("usual_output",
             [](const std::string& type) { return name(gemm::usual_output(named(gemm::input_types, type))); });

  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<gemm::Problem>(module, "Problem").def("__str__", [](const gemm::Problem& problem) {
    return gemm::describe(problem);
  });
  nb::class_<gemm::Plan>(module, "Plan")
      .def_prop_ro("workspace_bytes", &gemm::Plan::workspace_bytes)
      .def("run", run, Unlocked());
  module.def("make_problem", make_problem, nb::arg("sizes"), nb::arg("dtype"), nb::arg("out"), nb::arg("layout"),
             nb::arg("lds"), nb::arg("strides"), nb::arg("alignment"), nb::arg("alpha"), nb::arg("beta"),
             nb::arg("bias"), nb::arg("activation"));
  module.def("make_plan", gemm::cached_plan, Unlocked());
  // Cached plans may outlive the interpreter's last collection.
  nb::set_leak_warnings(false);
}

}  // namespace lw::python
