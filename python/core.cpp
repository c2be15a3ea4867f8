// lanewise._core: what the Python package needs from C++. lanewise/_core.pyi describes it.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/toolkit/toolkit.hpp>

#include "bindings.hpp"

namespace lw::python {
namespace {

void define(nb::module_& module) {
  const nb::exception<BadInput> bad_input(module, "BadInput", PyExc_ValueError);
  const nb::exception<Unavailable> unavailable(module, "Unavailable", PyExc_RuntimeError);
  module.attr("version") = LANEWISE_VERSION;
  module.def("use_python_path", runtime::use_python_path);
  define_model(module);
  define_gemm(module);
  define_emulation(module);
}

}  // namespace
}  // namespace lw::python

NB_MODULE(_core, module) { lw::python::define(module); }  // NOLINT
