// `report`: the contents of the page that plots/ draws.
#pragma once

#include <span>
#include <string>

#include <lanewise/microbench/gemm/result.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/ptx_atoms/parse.cuh>

namespace lw::reports {

/// The form whose map a report shows where it is given none.
inline constexpr Form showcase_form = form_named<"m16n8k16.bf16">();

struct NamedResult {
  std::string name;  ///< What errors and the page call it.
  const support::Json* result;
};

/// All that plots/ draws: a verdict for each GPU; the results, with their origins, headlines, tallies and chosen
/// probes; ownership maps as SVG; the roofline's ceilings and points; and every measurement as CSV. Throws BadInput for
/// a result that a report cannot show. `own_gpus` names this machine's, so that the page can say when a result is of
/// another.
support::Json report_contents(std::span<const NamedResult> results, std::span<const std::string> own_gpus = {});

/// The result of `report`, which wrote the file `page`.
support::Json report_json(const std::string& page);

/// A point for each timed GEMM. Intensity counts each of A, B and D once, in its own type.
void add_points(std::span<const microbench::GemmResult> gemms, support::Json& roofline);

}  // namespace lw::reports
