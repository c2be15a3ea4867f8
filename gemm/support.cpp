#include <lanewise/gemm/support.hpp>

#include <fmt/core.h>

#include <lanewise/gemm/instance.hpp>

namespace lw::gemm {

std::optional<std::string> why_unsupported(const Config& config, const Fusion& fusion, const Problem& problem) {
  if (config.type != problem.type || config.out != problem.output()) {
    return fmt::format("The kernel takes {} and gives {}, but the problem has {} and {}.", lw::name(config.type),
                       lw::name(config.out), lw::name(problem.type), lw::name(problem.output()));
  }
  if (!config.scales && problem.scales()) return "The kernel was built without alpha or scales.";
  if (config.adds_c != problem.adds_c()) {
    return config.adds_c ? "The kernel reads C, which beta = 0 forbids." : "The kernel was built for beta = 0.";
  }
  if (config.a_count != problem.fusion.a_count || config.b_count != problem.fusion.b_count ||
      detail::compiled_part(config, fusion) != detail::compiled_part(config, problem.fusion)) {
    return "The kernel was built for another fusion.";
  }
  if (problem.fusion.combines() && config.pipeline != PipelineKind::registers) {
    return "Only the registers pipeline applies a functor to A or B.";
  }
  if (config.epilogue == EpilogueKind::tma && !suits_tma_store(problem)) {
    return "The tma store needs one batch, and rows of D that are whole, aligned 16-byte chunks.";
  }
  return std::nullopt;
}

}  // namespace lw::gemm
