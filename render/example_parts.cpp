#include <lanewise/render/example_parts.hpp>

#include <fmt/format.h>

#include <lanewise/fragments/layouts.cuh>
#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/render/example_template.hpp>
#include <lanewise/render/index_arithmetic.hpp>

namespace lw::render::detail {
namespace {

constexpr const char* guard = R"cuda(#if !defined(__CUDA_ARCH__) || $has_features
$statement
#else  // -arch=$target also compiles for the plain target, which lacks the instruction.
if (lane == 0) printf("Compile this with the nvcc line at the top of the file.\n");
__trap();
#endif)cuda";

}  // namespace

std::string for_each_element(const Form& form, Operand operand, const std::string& statement) {
  const Layout layout = layout_of(form, operand);
  const std::vector<Formula> formulas = index_arithmetic(layout);
  std::string body = fmt::format("{}\n{}{}", fmt::join(declarations(formulas), "\n"),
                                 formulas.back().name == "holds" ? "if (holds) " : "", statement);
  const auto loop = [&](const char* index, int count) {
    body = fill("for (int $index = 0; $index < $count; ++$index) {\n  $body\n}",
                {{"index", index}, {"count", std::to_string(count)}, {"body", body}});
  };
  if (layout.slot.size > 1) loop("slot", layout.slot.size);
  loop("reg", layout.reg.size);
  return "#pragma unroll\n" + body;
}

std::string guarded(const Form& form, const std::string& statement) {
  if (!needs_specific_target(form)) return statement;
  const char* has_features =
      form.family == Family::wgmma
          ? "__CUDA_ARCH_FEAT_SM90_ALL"
          : "__CUDA_ARCH_FEAT_SM100_ALL || __CUDA_ARCH_FEAT_SM120_ALL || __CUDA_ARCH_FAMILY_SPECIFIC__";
  return fill(guard,
              {{"has_features", has_features}, {"statement", statement}, {"target", target_name(first_arch(form))}});
}

}  // namespace lw::render::detail
