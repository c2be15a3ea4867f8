// The tensors of a problem under verification, and the formula that the reference applies.
#pragma once

#include <cstddef>
#include <vector>

#include <lanewise/gemm/config/problem.hpp>
#include <lanewise/runtime/device.hpp>
#include <lanewise/validators/gemm/kernels.cuh>

namespace lw::validators {

/// Lays the tensors out in one allocation, no more aligned than the problem promises. D comes last.
class GemmTensors {
 public:
  /// `band_bytes`, a multiple of 1024, is left free before each tensor and after the last.
  GemmTensors(const gemm::Problem& problem, std::size_t band_bytes, std::byte* memory = nullptr);

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// Without a workspace. The tensors' scales are `detail::scales`, at `scale_a`.
  [[nodiscard]] const gemm::Arguments& arguments() const { return arguments_; }
  [[nodiscard]] const gemm::Problem& problem() const { return problem_; }
  /// All that the GEMM reads, but for the tensors' scales. A and B come first, and any row or block scales last.
  [[nodiscard]] const std::vector<gemm_check::Tensor>& read() const { return read_; }
  [[nodiscard]] const gemm_check::Tensor& d() const { return d_; }

 private:
  gemm_check::Tensor place(const gemm::GlobalMatrix& matrix, Type type);
  const void* add(const gemm::GlobalMatrix& matrix, Type type);

  std::byte* memory_;
  std::size_t band_bytes_;
  std::size_t bytes_;
  gemm::Problem problem_;
  gemm::Arguments arguments_;
  std::vector<gemm_check::Tensor> read_;
  gemm_check::Tensor d_{};
};

/// `matrix` by batch, line and element.
gemm_check::Tensor tensor_of(const gemm::GlobalMatrix& matrix, Type type, int batches);

namespace detail {

/// Poisoned, before and after each tensor and the workspace.
inline constexpr std::size_t band_bytes = 1 << 16;

/// Of every tensor, with its bands.
std::size_t tensor_bytes(const gemm::Problem& problem);
/// Each is a double. A gated D needs its gains, and gate and up, as well.
std::size_t reference_elements(const gemm::Problem& problem);

}  // namespace detail

/// Throws Unavailable if `problem` and its reference could not fit even an idle `device`. It does not touch the GPU.
void require_room(const runtime::Device& device, const gemm::Problem& problem);

}  // namespace lw::validators

namespace lw::validators::detail {

gemm_check::SummedTensors summed_tensors_of(const gemm::Problem& problem, Operand operand,
                                            const gemm::Arguments& arguments);
gemm_check::EpilogueFormula formula_of(const gemm::Problem& problem, const gemm::Arguments& arguments);

gemm_check::Curve curve_of(gemm::Activation activation);

/// Throws BadInput for functors other than the samples.
void require_known_functors(const gemm::Fusion& fusion);

}  // namespace lw::validators::detail

namespace lw::validators {

/// The verifier cannot run a user's functors, but it knows these, which exercise the same paths. The epilogue is
/// |x + 1·first input + 2·second input + …|, and the combiner is first² - 1 + the others, which does not keep zeros.
inline constexpr const char* sample_epilogue = "WeightedMagnitude";
inline constexpr const char* sample_combiner = "SquareFirst";
inline constexpr const char* sample_functors = R"(
struct WeightedMagnitude {
  template <class T, class... Inputs>
  __device__ T operator()(T x, Inputs... inputs) const {
    [[maybe_unused]] T weight = 0;
    ((x += ++weight * inputs), ...);
    return fabs(x);
  }
};
struct SquareFirst {
  template <class... Others>
  __device__ float operator()(float first, Others... others) const { return ((first * first - 1) + ... + others); }
};
)";

}  // namespace lw::validators
