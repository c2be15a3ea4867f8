#include <lanewise/validators/gemm.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include <lanewise/runtime/buffer.hpp>
#include <lanewise/validators/gemm_kernels.cuh>

namespace lw::validators {
namespace {

using gemm_check::Findings;
using Element = unsigned short;

/// A matrix between two bands of poison, no more aligned than its problem promises.
class GuardedMatrix {
 public:
  GuardedMatrix(gemm::GlobalMatrix shape, int alignment)
      : first_(band_elements + (alignment < chunk_bytes ? alignment / sizeof(Element) : 0)),
        memory_(first_ + gemm::bytes_of(shape) / sizeof(Element) + band_elements),
        matrix_(shape) {
    matrix_.data = memory_.data() + first_;
    poison();
  }

  void poison() { memory_.fill_bytes(gemm_check::poison & 0xff); }
  [[nodiscard]] const gemm::GlobalMatrix& matrix() const { return matrix_; }
  [[nodiscard]] long long pitch() const { return matrix_.pitch_bytes / static_cast<long long>(sizeof(Element)); }

  [[nodiscard]] gemm_check::Guarded guarded() const {
    return {memory_.data(),
            static_cast<long long>(memory_.size()),
            static_cast<long long>(first_),
            std::max(pitch(), 1LL),
            matrix_.lines,
            matrix_.line_elements};
  }

  [[nodiscard]] gemm_check::Factor factor(bool k_is_contiguous) const {
    const auto* data = static_cast<const Element*>(matrix_.data);
    if (k_is_contiguous) return {data, pitch(), 1, matrix_.lines};
    return {data, 1, pitch(), matrix_.line_elements};
  }

  [[nodiscard]] bool bands_are_intact() const {
    std::vector<Element> band(band_elements);
    return std::ranges::all_of(std::array{first_ - band_elements, memory_.size() - band_elements}, [&](std::size_t at) {
      memory_.download(band, at);
      return std::ranges::all_of(band, [](Element element) { return element == gemm_check::poison; });
    });
  }

 private:
  static constexpr std::size_t band_elements = 1 << 15;

  std::size_t first_;
  runtime::Buffer<Element> memory_;
  gemm::GlobalMatrix matrix_;
};

GuardedMatrix guarded_workspace(std::size_t bytes) {
  return {{.pitch_bytes = static_cast<long long>(round_up(bytes, sizeof(Element))), .lines = 1}, chunk_bytes};
}

std::string describe(const Findings& findings, const gemm::Problem& problem, bool integers) {
  if (findings.wrong > 0) {
    return fmt::format("On {} inputs, {} of {} elements are wrong; D[{}][{}] should be {} but is {}.",
                       integers ? "exact-sum" : "normal", findings.wrong, 1LL * problem.m * problem.n, findings.row,
                       findings.col, findings.expected, findings.got);
  }
  if (findings.stray_writes == 0) return {};
  return fmt::format("It wrote {} elements outside D, one of them {} elements from D's start.", findings.stray_writes,
                     findings.stray_offset);
}

}  // namespace

/// One problem's matrices, with one kind of input in them at a time.
class GemmVerifier::Trial {
 public:
  Trial(const GemmVerifier& kernels, const gemm::Problem& problem)
      : kernels_(kernels),
        problem_(problem),
        a_(gemm::matrix_of(problem, Operand::a), problem.alignment),
        b_(gemm::matrix_of(problem, Operand::b), problem.alignment),
        d_(gemm::matrix_of(problem, Operand::d), problem.alignment),
        reference_(static_cast<std::size_t>(problem.m) * problem.n),
        findings_(1) {}

  void prepare(bool integers, std::uint64_t seed) {
    integers_ = integers;
    kernels_.fill(a_.matrix(), problem_.type, integers, 2 * seed);
    kernels_.fill(b_.matrix(), problem_.type, integers, 2 * seed + 1);
    const int tiles =
        ceil_div(problem_.m, gemm_check::reference_tile) * ceil_div(problem_.n, gemm_check::reference_tile);
    if (tiles == 0) return;
    kernels_.reference_.launch({.grid = {tiles}, .block = {gemm_check::block_threads}}, reference_.data(),
                               a_.factor(problem_.a_order == Order::row), b_.factor(problem_.b_order == Order::col),
                               problem_.k, problem_.type);
  }

  GemmVerdict judge(const GemmCandidate& candidate) {
    const GuardedMatrix workspace = guarded_workspace(candidate.workspace_bytes);
    d_.poison();
    findings_.fill_bytes(0);
    candidate.run({a_.matrix().data, b_.matrix().data, d_.matrix().data, workspace.matrix().data}, nullptr);

    const GemmErrorBound bound = integers_ ? GemmErrorBound{} : gemm_error_bound(problem_.type, problem_.k);
    const gemm_check::Tolerance tolerance{static_cast<float>(bound.relative), static_cast<float>(bound.absolute)};
    kernels_.compare_.launch(kernels_.sweep(d_.guarded().size), findings_.data(), d_.guarded(), reference_.data(),
                             problem_.type, tolerance);
    const Findings findings = findings_.download().front();
    GemmVerdict verdict{describe(findings, problem_, integers_), findings.worst};
    if (verdict.passed() && !workspace.bands_are_intact()) verdict.failure = "It wrote outside its workspace.";
    return verdict;
  }

 private:
  const GemmVerifier& kernels_;
  gemm::Problem problem_;
  GuardedMatrix a_;
  GuardedMatrix b_;
  GuardedMatrix d_;
  runtime::Buffer<float> reference_;
  runtime::Buffer<Findings> findings_;
  bool integers_ = false;
};

GemmCandidate candidate_of(const gemm::Plan& plan) {
  return {[plan](const gemm::Arguments& arguments, runtime::StreamHandle stream) { plan.run(arguments, stream); },
          plan.workspace_bytes()};
}

GemmErrorBound gemm_error_bound(Type type, int k) {
  // Rounding D costs half a unit in its last place. Before that, each 16 products cost a truncation of the f32 sum,
  // at most 2^-23 of it, and partial sums of normal products stay well within 8·sqrt(k). Eight more such steps cover
  // short sums, in which one product can be that large, and adding up the parts of a split k.
  const int steps = ceil_div(k, 16) + 8;
  return {.relative = std::ldexp(1, -1 - info(type).fraction_bits),
          .absolute = steps * std::ldexp(8 * std::sqrt(k), -23)};
}

runtime::Source gemm_verifier_source(Arch target) {
  return {.text = "#include <lanewise/validators/gemm_kernels.cuh>\n", .target = target, .name = "gemm_check.cu"};
}

GemmVerifier::GemmVerifier(const runtime::Device& device)
    : GemmVerifier({device, runtime::compile(gemm_verifier_source(device.compile_target))}, device.sm_count) {}

GemmVerifier::GemmVerifier(const runtime::Module& module, int sm_count)
    : fill_(module.kernel("gemm_fill")),
      reference_(module.kernel("gemm_reference")),
      compare_(module.kernel("gemm_compare")),
      sm_count_(sm_count) {}

std::vector<GemmVerdict> GemmVerifier::verify(const gemm::Problem& problem, std::span<const GemmCandidate> candidates,
                                              std::uint64_t seed) const {
  gemm::validate(problem);
  Trial trial(*this, problem);
  std::vector<GemmVerdict> verdicts(candidates.size());
  for (const bool integers : {true, false}) {
    trial.prepare(integers, seed);
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (verdicts[i].passed()) verdicts[i] = trial.judge(candidates[i]);
    }
  }
  return verdicts;
}

void GemmVerifier::fill_normal(const gemm::GlobalMatrix& matrix, Type type, std::uint64_t seed) const {
  fill(matrix, type, false, seed);
}

void GemmVerifier::fill(const gemm::GlobalMatrix& matrix, Type type, bool integers, std::uint64_t seed) const {
  fill_.launch(sweep(static_cast<std::size_t>(matrix.lines) * matrix.line_elements), matrix, type, integers, seed);
}

runtime::Launch GemmVerifier::sweep(std::size_t elements) const {
  const std::size_t blocks =
      std::clamp<std::size_t>(ceil_div<std::size_t>(elements, gemm_check::block_threads), 1, 16 * sm_count_);
  return {.grid = {static_cast<int>(blocks)}, .block = {gemm_check::block_threads}};
}

}  // namespace lw::validators
