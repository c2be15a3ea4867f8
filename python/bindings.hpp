// The parts of lanewise._core. Each adds its names to the module.
#pragma once

#include <nanobind/nanobind.h>

namespace lw::python {

namespace nb = nanobind;

void define_model(nb::module_& module);
void define_gemm(nb::module_& module);
void define_emulation(nb::module_& module);

}  // namespace lw::python
