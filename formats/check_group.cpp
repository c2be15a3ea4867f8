#include <lanewise/formats/check_group.hpp>

#include <fmt/core.h>

#include <lanewise/formats/text.hpp>
#include <lanewise/ptx_atoms/registers.cuh>
#include <lanewise/ptx_atoms/spelling.cuh>

namespace lw::formats {

std::string group_of(const Form& form) {
  std::string group = name(form.family);
  if (form.tensor_rank != 0) group += ".tensor";
  if (!is_multiply(form)) return group;
  if (is_sparse(form)) group += ".sp";
  if (uses_quad_pairs(form)) group += " m8n8k4";
  if (form.kind != Kind::none) group += fmt::format(" {}", name(form.kind));
  return fmt::format("{} {}.{}.{}", group, name(form.d), name(form.a), name(form.b));
}

CheckGroup parse_group(std::string_view group) {
  const std::size_t space = group.rfind(' ');
  if (space == std::string_view::npos) return {std::string(group)};
  const std::vector<std::string_view> types = words_of(group.substr(space + 1), '.');
  if (types.size() != 3) return {std::string(group)};
  return {std::string(group.substr(0, space)), std::string(types[1])};
}

}  // namespace lw::formats
