#include <lanewise/render/gemm_fuzz.hpp>

#include <fmt/core.h>

#include <lanewise/formats/validation.hpp>
#include <lanewise/render/gemm.hpp>
#include <lanewise/render/json_cells.hpp>
#include <lanewise/render/table.hpp>

namespace lw::render {

using detail::cell;
using formats::Json;
using formats::Status;

std::string gemm_fuzz_text(const Json& result, bool colour) {
  std::string text = gemm_heading(result);
  for (const Json& entry : result.at("cases")) {
    const bool failed = entry.at("status") == name(Status::failed);
    if (!failed && (entry.at("status") == name(Status::passed) || result.at("interrupted") == true)) continue;
    text += fmt::format("{} {}\n  on {}\n  {}\n  {}\n\n",
                        paint(failed ? "FAILED" : "skipped", failed ? Tone::bad : Tone::warning, colour),
                        cell(entry.at("problem")), cell(entry.at("kernel")), cell(entry.at("reason")),
                        cell(entry.at("command")));
  }
  return text +
         fmt::format("{} passed, {} failed and {} skipped, on {} kernels. The worst error was {:.2f} of its bound.\n",
                     cell(result.at("passed")), cell(result.at("failed")), cell(result.at("skipped")),
                     cell(result.at("kernels")), result.at("worst_error").get<double>());
}

}  // namespace lw::render
