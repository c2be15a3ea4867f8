// The group of a form's check, as results save it.
#pragma once

#include <string>
#include <string_view>

#include <lanewise/ptx_atoms/form.cuh>

namespace lw::formats {

/// "ldmatrix", or for a multiply its family and the types of D, A and B: "mma.sp f32.bf16.bf16".
std::string group_of(const Form& form);

struct CheckGroup {
  std::string family;  ///< The whole group, unless it is a multiply's.
  std::string a_type;  ///< Empty unless it is a multiply's.
};

CheckGroup parse_group(std::string_view group);

}  // namespace lw::formats
