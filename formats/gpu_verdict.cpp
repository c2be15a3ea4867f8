// What one GPU's results amount to: known, new or faulty. It reads only results, so it serves saved ones too.
#include <fmt/format.h>
#include <algorithm>

#include <lanewise/formats/validation.hpp>

namespace lw::formats {

std::string Validation::verdict(int gpu) const {
  if (std::ranges::count(numerics, gpu, &NumericsFinding::gpu) == 0) return "";
  std::optional<std::vector<std::string>> matches;
  for (const NumericsFinding& finding : numerics) {
    if (finding.gpu != gpu || finding.unknown) continue;
    if (!finding.consistent) return "faulty";
    if (!matches) matches = finding.matches;
    std::erase_if(*matches, [&](const std::string& arch) { return std::ranges::count(finding.matches, arch) == 0; });
  }
  const auto failed = [&](const Check& check) { return check.gpu == gpu && check.status == Status::failed; };
  const auto row_differs = [&](const Check& check) {
    return failed(check) && check.kind == check_kind::numerics && check.failure &&
           check.failure->kind == failure_kind::rounding;
  };
  if (std::ranges::any_of(checks, row_differs)) return "differs from the model of its architecture";
  if (std::ranges::any_of(checks, failed)) return "faulty";
  if (interrupted) return "none, because the run was interrupted";

  std::string known = "no fault found";
  if (matches)
    known = matches->empty() ? "new behaviour, self-consistent" : fmt::format("matches {}", fmt::join(*matches, ", "));
  const auto unknown =
      std::ranges::count_if(checks, [&](const Check& check) { return check.gpu == gpu && check.unknown; });
  if (unknown == 0) return known;
  return fmt::format("{}; {} check{} met arithmetic that lanewise does not know", known, unknown,
                     unknown == 1 ? "" : "s");
}

}  // namespace lw::formats
