#include <lanewise/formats/saved_gemms.hpp>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace lw::formats {

std::string problem_details(const Json& gemm) {
  const std::string problem = gemm.value("problem", "");
  return problem.substr(std::min({problem.find(output_mark), problem.find(detail_mark), problem.size()}));
}

bool is_step(const Json& gemm) { return !gemm.value("step", Json()).is_null(); }

bool is_unaligned(const Json& gemm) { return gemm.value("cublas_padded_tflops", Json()).is_number(); }

double geometric_mean(std::span<const double> ratios) {
  double logarithms = 0;
  for (const double ratio : ratios) logarithms += std::log(ratio);
  return std::exp(logarithms / static_cast<double>(ratios.size()));
}

}  // namespace lw::formats
