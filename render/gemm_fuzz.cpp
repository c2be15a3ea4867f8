#include <lanewise/render/gemm_fuzz.hpp>

#include <fmt/core.h>
#include <set>

#include <lanewise/formats/fuzz_result.hpp>
#include <lanewise/render/gemm_heading.hpp>
#include <lanewise/render/paint.hpp>

namespace lw::render {

using formats::Status;

std::string gemm_fuzz_text(const formats::Json& result, bool colour) {
  const formats::FuzzResult campaign = formats::fuzz_result_of(result);
  std::string text = gemm_heading(result);
  std::set<std::string> reasons_to_skip;
  for (const formats::FuzzCase& one : campaign.cases) {
    if (!one.outcome || one.outcome->status == Status::passed) continue;
    const bool failed = one.outcome->status == Status::failed;
    // Thousands may be skipped for one reason, so the first stands for them all.
    if (!failed && (campaign.interrupted || !reasons_to_skip.insert(one.outcome->reason).second)) continue;
    text += fmt::format("{} {}\n  on {}\n  {}\n  {}\n\n",
                        paint(failed ? "FAILED" : "skipped", failed ? Tone::bad : Tone::warning, colour), one.problem,
                        one.kernel, one.outcome->reason, one.command);
  }
  return text +
         fmt::format("{} passed, {} failed and {} skipped, on {} kernels. The worst error was {:.2f} of its bound.\n",
                     campaign.count(Status::passed), campaign.count(Status::failed), campaign.count(Status::skipped),
                     campaign.kernels(), campaign.worst_error());
}

}  // namespace lw::render
