#include <lanewise/render/gemm_heading.hpp>
#include <fmt/core.h>
#include <lanewise/render/json_cells.hpp>

namespace lw::render {

std::string gemm_heading(const formats::Json& result) {
  const formats::Json rival = detail::field(result, "/cublas_version");
  return fmt::format("GEMM on the GPU: {} ({}){}\n\n", detail::cell(detail::field(result, "/machine/gpu")),
                     detail::cell(detail::field(result, "/machine/arch")), rival.is_null() ? "" : ", beside cuBLASLt " + detail::cell(rival));
}

}  // namespace lw::render
