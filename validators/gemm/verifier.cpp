#include <lanewise/validators/gemm/verifier.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cmath>

#include <lanewise/ptx_atoms/h100.cuh>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/ptx_atoms/sm_limits.cuh>
#include <lanewise/reference/architectures.hpp>
#include <lanewise/runtime/buffer.hpp>
#include <lanewise/validators/gemm/bits.hpp>
#include <lanewise/validators/gemm/tensors.hpp>

namespace lw::validators {
namespace {

using detail::deviation_of;
using detail::gain_of;

/// The deviation of one product of normal inputs.
double product_deviation(const gemm::Problem& problem) {
  const auto variance = [&](int count, const std::string& functor) {
    return std::pow(deviation_of(problem.type), 2) * (count + (functor.empty() ? 0 : 1));
  };
  const gemm::Fusion& fusion = problem.fusion;
  return std::sqrt(variance(fusion.a_count, fusion.combine_a) * variance(fusion.b_count, fusion.combine_b));
}

/// Partial sums of normal products stay well within 8·sqrt(k) deviations.
double largest_sum(const gemm::Problem& problem) { return 8 * std::sqrt(problem.k) * product_deviation(problem); }

/// What summing may cost.
double summing_error(const gemm::Problem& problem) {
  if (problem.type == Type::s8) return 0;
  const double largest = largest_sum(problem);
  // Each instruction truncates or rounds the sum once. Eight more such steps cover short sums, in which one product
  // can be that large, and adding up the parts of a split k. The f64 reference errs as much as an f64 kernel.
  if (problem.type == Type::f64) return (problem.k + 8) * std::ldexp(largest, -52);
  if (problem.type == Type::f32) return (problem.k + 8) * std::ldexp(largest, -24);
  const int steps = ceil_div(problem.k, gemm::slice_bytes / gemm::bytes(problem.type)) + 8;
  const double in_f32 = steps * std::ldexp(largest, -23);
  if (!is_fp8(problem.type)) return in_f32;
  // Between promotions each fp8 product is cut short, towards zero, so those errors add at random, to within 8 cuts.
  const int kept_bits = reference::numerics_for(parse_form("m64n8k32.e4m3"), h100_arch).alignment_bits;
  return in_f32 + 8 * std::ldexp(largest, -kept_bits);
}

/// The bound, given the error of the sum. No activation's slope is above 1.13.
GemmErrorBound bound_after(const gemm::Problem& problem, double sum_error) {
  const Type out = problem.output();
  const double gain = std::abs(gain_of(problem));
  const auto inputs = static_cast<double>(gemm::inputs_of(problem).size());
  const double largest_term = 8 * (gain * std::sqrt(problem.k) * std::max(product_deviation(problem), 2.0) +
                                   std::abs(problem.beta) + inputs * inputs);
  const bool computes = gain != 1 || problem.adds_c() || problem.fusion != gemm::Fusion{} || problem.type == Type::s8 ||
                        problem.scaling != gemm::Scaling::tensor;
  const int precision = is_one_of(out, Type::f64, Type::s32) ? 52 : 23;
  const double epilogue = computes ? (4 + inputs) * std::ldexp(largest_term, -precision) : 0;
  const double last_place = out == Type::s32 ? 0.5 : out == Type::f16 ? 0x1p-25 : 0;
  return {.relative = out == Type::s32 ? 0 : std::ldexp(1, -1 - info(out).fraction_bits),
          .absolute = (problem.fusion.activation == gemm::Activation::none ? 1 : 1.13) * gain * sum_error + epilogue +
                      last_place};
}

}  // namespace

GemmErrorBound detail::integer_bound(const gemm::Problem& problem) {
  const auto is_short = [](double x) { return std::abs(x) <= 8 && x * 8 == std::round(x * 8); };
  const bool exact = is_short(gain_of(problem)) && is_short(problem.beta) &&
                     is_one_of(problem.fusion.activation, gemm::Activation::none, gemm::Activation::relu);
  return exact ? GemmErrorBound{} : bound_after(problem, 0);
}

GemmErrorBound gemm_error_bound(const gemm::Problem& problem) { return bound_after(problem, summing_error(problem)); }

namespace {

using namespace validators::detail;
using gemm_check::Findings;
using gemm_check::Tensor;

std::string describe_wrong(const Findings& findings, const gemm::Problem& problem, GemmValues values) {
  const long long line = findings.wrong_index / problem.d_cols();
  return fmt::format("On {} inputs, {} of {} elements are wrong; D{}[{}][{}] should be {} but is {}.",
                     std::array{"exact-sum", "normal", "ill-scaled"}.at(static_cast<std::size_t>(values)),
                     findings.wrong, 1LL * problem.batches * problem.m * problem.d_cols(),
                     problem.batches > 1 ? fmt::format("[{}]", line / problem.m) : "", line % problem.m,
                     findings.wrong_index % problem.d_cols(), findings.expected, findings.got);
}

}  // namespace

/// One problem's tensors, with one kind of input in them at a time.
class GemmVerifier::Trial {
 public:
  Trial(const GemmVerifier& kernels, const gemm::Problem& problem)
      : kernels_(kernels),
        problem_(problem),
        memory_(tensor_bytes(problem)),
        tensors_(problem, band_bytes, memory_.data()),
        reference_(reference_elements(problem)),
        findings_(1) {
    memory_.fill_bytes(gemm_check::poison);
  }

  void prepare(GemmValues values, std::uint64_t seed) {
    values_ = values;
    seed_ = seed;
    kernels_.fill(tensors_, seed, values);
    if (!problem_.has_output()) return;
    const int tiles = problem_.batches * ceil_div(problem_.m, gemm_check::reference_tile) *
                      ceil_div(problem_.n, gemm_check::reference_tile);
    const gemm::Arguments& arguments = tensors_.arguments();
    double* const sums = reference_.data() + (problem_.fusion.gated ? 2 * size_of(tensors_.d()) : 0);
    kernels_.reference_.launch({.grid = {tiles}, .block = {gemm_check::block_threads}}, sums,
                               summed_tensors_of(problem_, Operand::a, arguments),
                               summed_tensors_of(problem_, Operand::b, arguments), formula_of(problem_, arguments));
    if (!problem_.fusion.gated) return;
    kernels_.gate_.launch(kernels_.sweep(size_of(tensors_.d())), reference_.data(), gains(), sums, tensors_.d(),
                          curve_of(problem_.fusion.activation));
  }

  GemmVerdict judge(const GemmCandidate& candidate) {
    const runtime::Buffer<> room(candidate.preparation.bytes);
    const gemm::Arguments& given = tensors_.arguments();
    const gemm::Arguments arguments = room.size() == 0 ? given : candidate.preparation.make(given, room.data());
    const auto [verdict, checksum] = run_once(candidate, arguments, values_ != GemmValues::integers);
    if (!verdict.passed() || values_ != GemmValues::normal || !candidate.deterministic) return verdict;
    const auto [again, second_checksum] = run_once(candidate, arguments, false);
    if (again.passed() && second_checksum != checksum) return {"Two runs on the same inputs gave different bits."};
    return again.passed() ? verdict : again;
  }

 private:
  [[nodiscard]] double* gains() const {
    return problem_.fusion.gated ? reference_.data() + size_of(tensors_.d()) : nullptr;
  }

  [[nodiscard]] GemmErrorBound bound_for(const GemmCandidate& candidate) const {
    if (candidate.rounds_sums)
      return bound_after(problem_, summing_error(problem_) + std::ldexp(largest_sum(problem_), -7));
    return values_ == GemmValues::integers ? integer_bound(problem_) : gemm_error_bound(problem_);
  }

  std::pair<GemmVerdict, DoubleWord> run_once(const GemmCandidate& candidate, gemm::Arguments arguments,
                                              bool predicts) {
    runtime::Buffer<> workspace(candidate.workspace_bytes + 2 * band_bytes);
    workspace.fill_bytes(gemm_check::poison);
    std::byte* const around_d = static_cast<std::byte*>(tensors_.d().data) - band_bytes;
    const auto around_bytes = static_cast<std::size_t>(memory_.data() + memory_.size() - around_d);
    runtime::fill_bytes(around_d, gemm_check::poison, around_bytes);
    findings_.fill_bytes(0);
    arguments.workspace = workspace.data() + band_bytes;
    candidate.run(arguments, nullptr);
    const BitCheck bits =
        predicts && candidate.plan ? check_bits(*candidate.plan, tensors_.arguments(), seed_) : BitCheck{};

    kernels_.compare_.launch(kernels_.sweep(size_of(tensors_.d())), findings_.data(), tensors_.d(), reference_.data(),
                             gains(), bound_for(candidate));
    const Findings findings = with_strays_in(around_d, around_bytes);
    GemmVerdict verdict{.failure = bits.failure, .worst_error = findings.worst, .predicted_outputs = bits.compared};
    if (findings.wrong > 0) {
      verdict.failure = describe_wrong(findings, problem_, values_);
    } else if (findings.stray_bytes > 0) {
      verdict.failure = fmt::format("It wrote {} bytes outside D, one of them {} bytes from D's start.",
                                    findings.stray_bytes, findings.stray_offset - static_cast<long long>(band_bytes));
    } else {
      runtime::fill_bytes(arguments.workspace, gemm_check::poison, candidate.workspace_bytes);
      if (with_strays_in(workspace.data(), workspace.size()).stray_bytes > 0) {
        verdict.failure = "It wrote outside its workspace.";
      }
    }
    return {verdict, findings.checksum};
  }

  Findings with_strays_in(const std::byte* first, std::size_t bytes) {
    kernels_.find_strays_.launch(kernels_.sweep(bytes), findings_.data(), first, static_cast<long long>(bytes));
    return findings_.download().front();
  }

  const GemmVerifier& kernels_;
  gemm::Problem problem_;
  runtime::Buffer<> memory_;
  GemmTensors tensors_;
  runtime::Buffer<double> reference_;
  runtime::Buffer<Findings> findings_;
  GemmValues values_ = GemmValues::normal;
  std::uint64_t seed_ = 0;
};

GemmCandidate candidate_of(const gemm::Plan& plan) {
  const auto kept = std::make_shared<const gemm::Plan>(plan);
  GemmCandidate candidate{
      .run = [kept](const gemm::Arguments& arguments, runtime::StreamHandle stream) { kept->run(arguments, stream); },
      .workspace_bytes = plan.workspace_bytes(),
      .deterministic = plan.is_deterministic(),
      .plan = kept};
  if (!plan.config().sparse) return candidate;
  candidate.preparation = {"lanewise", gemm::compressed_bytes(plan.problem()),
                           [kept](gemm::Arguments arguments, void* room) {
                             gemm::compress(kept->kernel().device(), kept->problem(), arguments.b, room);
                             arguments.b = room;
                             return arguments;
                           }};
  return candidate;
}

runtime::Source gemm_verifier_source(Arch target) {
  return {.text = "#include <lanewise/validators/gemm/kernels.cuh>\n", .target = target, .name = "gemm_check.cu"};
}

GemmVerifier::GemmVerifier(const runtime::Device& device)
    : GemmVerifier({device, runtime::compile(gemm_verifier_source(device.compile_target))},
                   // Starting a block is what costs the emulator most, so it sweeps with few.
                   device.is_emulated ? 1 : device.sm_count) {}

GemmVerifier::GemmVerifier(const runtime::Module& module, int sm_count)
    : fill_(module.kernel("gemm_fill")),
      reference_(module.kernel("gemm_reference")),
      gate_(module.kernel("gemm_gate")),
      compare_(module.kernel("gemm_compare")),
      find_strays_(module.kernel("gemm_find_strays")),
      sm_count_(sm_count) {}

std::vector<GemmVerdict> GemmVerifier::verify(const gemm::Problem& problem, std::span<const GemmCandidate> candidates,
                                              std::uint64_t seed) const {
  gemm::validate(problem);
  require_known_functors(problem.fusion);
  Trial trial(*this, problem);
  std::vector<GemmVerdict> verdicts(candidates.size());
  for (const GemmValues values : {GemmValues::integers, GemmValues::normal, GemmValues::wide}) {
    if (values == GemmValues::wide && !problem.f32tc) break;
    trial.prepare(values, seed);
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (!verdicts[i].passed()) continue;
      const int earlier = verdicts[i].predicted_outputs;
      const double worst = verdicts[i].worst_error;
      verdicts[i] = trial.judge(candidates[i]);
      verdicts[i].predicted_outputs += earlier;
      if (values == GemmValues::wide) verdicts[i].worst_error = std::max(verdicts[i].worst_error, worst);
    }
  }
  return verdicts;
}

void GemmVerifier::fill(const GemmTensors& tensors, std::uint64_t seed, GemmValues values) const {
  const gemm::Problem& problem = tensors.problem();
  const bool has_line_scales = problem.scaling != gemm::Scaling::tensor;
  // The least spreads leave the work to the tensor cores, and the greatest makes subnormals.
  const int spread = values == GemmValues::wide ? std::array{4, 124, 8, 20, 0, 60}.at(seed % 6) : 0;
  const bool plants = values == GemmValues::wide && spread == 0 && problem.fusion.epilogue.empty() &&
                      problem.fusion.activation == gemm::Activation::none;
  std::uint64_t stream = seed << 8;
  for (const Tensor& tensor : tensors.read()) {
    const auto place = &tensor - tensors.read().data();
    gemm_check::Filling filling{.deviation = values == GemmValues::integers ? 0 : deviation_of(tensor.type),
                                .is_scale = has_line_scales && place + 2 >= std::ssize(tensors.read())};
    if (place < 2) {
      const bool is_a = place == 0;
      filling.k_is_row = is_a ? problem.a_order == Order::col : problem.b_order == Order::row;
      filling.is_sparse = problem.sparse && !is_a;
      filling.spread = is_a ? spread : -spread;
      if (plants) filling.planted = is_a ? INFINITY : NAN;
    }
    fill_.launch(sweep(size_of(tensor)), tensor, filling, stream++);
  }
  if (const float* to = tensors.arguments().scale_a; to != nullptr && !has_line_scales)
    runtime::copy_bytes(const_cast<float*>(to), scales.data(), sizeof scales);
}

runtime::Launch GemmVerifier::sweep(std::size_t elements) const {
  const std::size_t blocks =
      std::clamp<std::size_t>(ceil_div<std::size_t>(elements, gemm_check::block_threads), 1, 16 * sm_count_);
  return {.grid = {static_cast<int>(blocks)}, .block = {gemm_check::block_threads}};
}

}  // namespace lw::validators
