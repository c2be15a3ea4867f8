// What the generators of examples share. Internal to render/.
#pragma once

#include <string>
#include <vector>

#include <lanewise/ptx_atoms/registers.cuh>

namespace lw::render::detail {

/// An example is one frame around these. The kernel takes `Problem* p`; the host functions see `Problem& p`.
struct ExampleParts {
  std::string purpose;
  std::vector<std::string> headers;
  std::string
      definitions;     ///< Defines Problem, kernel, `void prepare(Problem&)` and `int count_wrong(const Problem&)`.
  std::string launch;  ///< Statements that launch the kernel on `on_device`.
};

ExampleParts multiply_example(const Form& form, bool shared_a);
ExampleParts matrix_move_example(const Form& form);
ExampleParts copy_example(const Form& form);

/// Loops over one lane's registers and slots, and runs `statement` with `row`, `col` and `matrix` worked out.
std::string for_each_element(const Form& form, Operand operand, const std::string& statement);

/// `statement`, kept from the passes of nvcc that cannot assemble the form.
std::string guarded(const Form& form, const std::string& statement);

}  // namespace lw::render::detail
