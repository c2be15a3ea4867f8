// The probes of mma and wgmma: cycles on one SM, and rates of the whole GPU.
#include <fmt/core.h>
#include <algorithm>
#include <bit>

#include <lanewise/microbench/probe.hpp>
#include <lanewise/microbench/result.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/validators/harness/multiply.hpp>

namespace lw::microbench {
namespace {

constexpr int multiply_check_iterations = 2;
constexpr int mma_threads = 512;

/// One timed loop of a form.
struct Loop {
  int chains = 1;
  int depth = 1;
  bool waits = false;  ///< wgmma: for each result, before the next multiply.

  [[nodiscard]] int instances() const { return chains * depth; }
};

/// A form, and how it is issued.
struct Subject {
  Form form;
  bool shared_a = false;
  bool featured = false;

  [[nodiscard]] bool is_wgmma() const { return runs_on_warpgroup(form); }

  [[nodiscard]] bool is_tied(const Translation* translation) const {
    return !is_wgmma() && (form.c != form.d || (translation != nullptr && !translation->native));
  }

  /// The first gives the latency. An emulation is long, so its loops hold few instances.
  [[nodiscard]] std::vector<Loop> loops(const Translation* translation) const {
    if (!is_wgmma()) {
      if (is_tied(translation)) return {{1, 2}, {2, 1}, {4, 1}};
      return {{1, 32}, {2, 16}, {4, 8}, {8, 4}};
    }
    if (featured && registers(form, Operand::d) <= 64) return {{1, 1, true}, {2, 4}, {1, 8}};
    return {{1, 1, true}, {1, 8}};
  }

  /// As many warps as leave each thread the registers that it needs.
  [[nodiscard]] int most_threads(const Loop& loop) const {
    if (!is_wgmma()) return mma_threads;
    return loop.chains * registers(form, Operand::d) <= 96 ? 4 * warpgroup_lanes : 3 * warpgroup_lanes;
  }

  [[nodiscard]] ProbeKernel kernel(const Loop& loop, const Translation* translation) const {
    std::vector<Claim> claims = translation != nullptr ? translation->claims : std::vector<Claim>{{opcode_of(form)}};
    for (Claim& claim : claims) claim.count *= loop.instances();
    const std::string call = is_wgmma() ? fmt::format("time_wgmma<{}, {}, {}, {}, {}>", form_expression(form), shared_a,
                                                      loop.chains, loop.depth, loop.waits ? 0 : 1)
                                        : fmt::format("time_mma<{}, {}, {}, {}>", form_expression(form), loop.chains,
                                                      loop.depth, is_tied(translation));
    return {"multiply_kernels.cuh", call, most_threads(loop), claims};
  }

  /// Tiles are K-major under the 128-byte swizzle, as a GEMM's are.
  [[nodiscard]] reference::Issue issue() const {
    reference::Issue issue;
    if (!is_wgmma()) return issue;
    const SharedTile b = shared_tile(form.shape.k, form.shape.n, form.b, Order::col).swizzled(widest_swizzle_bytes);
    const SharedTile a = shared_tile(form.shape.m, stored_k(form), form.a).swizzled(widest_swizzle_bytes);
    issue.b = {descriptor_of(b, Operand::b)};
    if (shared_a) issue.a = {descriptor_of(a, Operand::a, b.bytes())};
    return issue;
  }
};

/// A subject's data, on the GPU.
class Session {
 public:
  Session(ProbeRunner& runner, const Subject& subject)
      : rig_(&runner),
        form_(subject.form),
        harness_(reference::model_for(form_, runner.device().arch), subject.issue()),
        exact_(exact_operands(form_)),
        product_(product_of(harness_.evaluator(), exact_)) {
    use(exact_);
  }

  void use(const reference::Matrices& operands) {
    launch_ = rig_->with_input(harness_.pack({&operands, 1}));
    launch_.choice = harness_.setup().choice;
  }

  [[nodiscard]] Run run(const runtime::Kernel& kernel, int threads) const {
    return {.kernel = kernel, .threads = threads, .shared_bytes = harness_.setup().shared_bytes, .launch = launch_};
  }

  /// On the exact operands. Where C and D differ in type, results cannot accumulate.
  void check(const runtime::Kernel& kernel, const Loop& loop) const {
    Run checked = run(kernel, lanes(form_));
    checked.launch.iterations = multiply_check_iterations;
    const int times = form_.c == form_.d ? multiply_check_iterations * loop.depth : 1;
    std::vector<double> expected(product_.size());
    for (std::size_t i = 0; i < expected.size(); ++i) {
      expected[i] = reference::decode(form_.c, exact_.c[i]) + times * product_[i];
    }
    const auto words = static_cast<std::size_t>(loop.chains) * harness_.setup().output_words;
    require_values(harness_.evaluator(), rig_->output_of(checked, words), expected);
  }

 private:
  ProbeRunner* rig_;
  Form form_;
  validators::MultiplyHarness harness_;
  reference::Matrices exact_;
  std::vector<double> product_;
  ProbeLaunch launch_{};
};

double multiply_adds_of(const Form& form, const Loop& loop, int threads) {
  const int issuers = threads / lanes(form);
  return 1.0 * multiply_adds(form) * loop.instances() * issuers;
}

Measurement measure_cycles(const Subject& subject, ProbeRunner& runner, Kernels kernels,
                           const Translation* translation) {
  const Form& form = subject.form;
  const Session session(runner, subject);
  const std::vector<Loop> loops = subject.loops(translation);
  Measurement result;
  Sweep sweep;
  support::Samples interval;
  for (std::size_t i = 0; i < loops.size(); ++i) {
    const Loop& loop = loops[i];
    session.check(kernels[i], loop);
    for (const int warps : {1, 2, 4, 8, 12, 16}) {
      const int threads = warps * warp_lanes;
      const bool alone = threads == lanes(form);
      if (threads % lanes(form) != 0 || threads > subject.most_threads(loop) || (loop.waits && !alone)) continue;
      const support::Samples cycles = runner.cycles_per_iteration(session.run(kernels[i], threads));
      const support::Samples each = support::scaled(cycles, 1.0 / loop.instances());
      if (alone && i == 0) result.metrics.push_back(cost(metric::latency, output::unit::cycles, each));
      if (alone && (interval.empty() || support::median(each) < support::median(interval))) interval = each;
      if (!loop.waits) sweep.add(warps, loop.chains, support::rates(multiply_adds_of(form, loop, threads), cycles));
    }
  }
  result.metrics.push_back(cost(metric::issue_interval, output::unit::cycles, interval));
  sweep.report(result, output::unit::multiply_adds, peak_multiply_adds(form, runner.device()));
  return result;
}

Measurement measure_gpu(const Subject& subject, bool zeros, bool rested, ProbeRunner& runner, Kernels kernels,
                        const Translation* translation) {
  const runtime::Kernel& kernel = kernels.front();
  const Loop loop = subject.loops(translation).back();
  const Form& form = subject.form;
  Session session(runner, subject);
  session.check(kernel, loop);
  support::Random random(1);
  const auto inputs = is_float(form.a) ? validators::InputClass::normal : validators::InputClass::random_bits;
  session.use(zeros ? reference::zero_matrices(form) : validators::generate(form, inputs, random));
  const int threads = subject.most_threads(loop);
  Run run = session.run(kernel, threads);
  const runtime::Device& device = runner.device();
  // More than half of an SM's shared memory, so that no two blocks share one.
  run.shared_bytes = std::max(run.shared_bytes, device.shared_bytes_per_sm / 2);
  const Load load = rested ? runner.bursts(run) : runner.sustain(run);

  const double tflop_per_multiply_add = 2e-12 * device.sm_count;
  std::optional<double> peak = peak_multiply_adds(form, device);
  if (peak) *peak *= tflop_per_multiply_add * device.sm_clock_mhz * 1e6;
  const double tflop = tflop_per_multiply_add * multiply_adds_of(form, loop, threads);
  const support::Samples tflops = support::scaled(load.iterations_per_second, tflop);
  if (rested)
    return {.metrics = {gain(metric::rate, output::unit::tflops, tflops, peak),
                        gain(metric::clock, output::unit::megahertz, load.clock_mhz)}};

  Measurement result{.throttle_reasons = load.last.throttle_reasons};
  if (runner.settles()) result.metrics.push_back(gain(metric::sustained_rate, output::unit::tflops, tflops, peak));
  result.metrics.push_back(gain(metric::sustained_clock, output::unit::megahertz, load.clock_mhz));
  if (const auto watts = load.last.instant_watts)
    result.metrics.push_back(cost(metric::power, output::unit::watts, {*watts}));
  return result;
}

/// Without a second type or any optional qualifier. Of mma's two sparse spellings, the one that the ISA recommends.
bool is_plain(const Form& form) {
  return form.a == form.b && form.c == default_accumulator(form.a) && form.d == form.c && !form.satfinite &&
         form.a_order == Order::row && form.b_order == Order::col &&
         (traits(form).is_asynchronous || form.sparsity != Sparsity::sparse);
}

/// One form for each family and type: the plain one with the deepest k, and for wgmma two widths.
bool is_featured(const Form& form, const std::vector<Form>& forms) {
  if (!is_plain(form) || (traits(form).has_any_width && !is_one_of(form.shape.n, 64, widest_wgmma_n))) return false;
  return std::ranges::none_of(forms, [&](Form other) {
    const bool deeper = other.shape.k > form.shape.k && uses_quad_pairs(other) == uses_quad_pairs(form);
    other.shape = form.shape;
    return deeper && other == form;
  });
}

ProbeSet set_of(const Subject& subject) {
  const Form& form = subject.form;
  const auto n = static_cast<unsigned>(form.shape.n);
  if (is_sparse(form)) return subject.featured ? ProbeSet::standard : ProbeSet::all;
  if (!subject.is_wgmma()) {
    if (is_half(form.a) || form.a == Type::tf32) return ProbeSet::quick;
    return is_plain(form) ? ProbeSet::standard : ProbeSet::all;
  }
  if (form.a == Type::bf16 && form.shape.n == widest_wgmma_n && subject.shared_a) return ProbeSet::quick;
  const bool across_n = form.a == Type::bf16 && std::has_single_bit(n % 3 == 0 ? n / 3 : n);
  return subject.featured || across_n ? ProbeSet::standard : ProbeSet::all;
}

std::string label_of(const Subject& subject) {
  const Form& form = subject.form;
  std::string label = fmt::format("m{}n{}k{} {}", form.shape.m, form.shape.n, form.shape.k, name(form.a));
  if (form.b != form.a) label += fmt::format(" x {}", name(form.b));
  if (form.c != form.d) label += fmt::format(" + {}", name(form.c));
  if (form.d != default_accumulator(form.a) || form.c != form.d) label += fmt::format(" to {}", name(form.d));
  if (form.a_order == Order::col || form.b_order == Order::row) {
    label += fmt::format(" {}.{}", name(form.a_order), name(form.b_order));
  }
  if (form.bit_op != BitOp::none) label += fmt::format(" {}", name(form.bit_op));
  if (form.satfinite) label += " satfinite";
  if (form.kind != Kind::none) label += fmt::format(" {}", name(form.kind));
  if (is_block_scaled(form)) label += fmt::format(" {}X {}", scales_per_row(form), name(form.scale));
  if (is_sparse(form)) label += form.sparsity == Sparsity::ordered ? " sparse ordered" : " sparse";
  return label;
}

Probe cycle_probe(const Subject& subject) {
  const Form& form = subject.form;
  Probe probe{.group = name(form.family),
              .name = spelling(form),
              .label = label_of(subject),
              .parameters = {{"type", name(form.a)},
                             {"accumulator", name(form.d)},
                             {"m", form.shape.m},
                             {"n", form.shape.n},
                             {"k", form.shape.k},
                             {"sparse", is_sparse(form)}},
              .set = set_of(subject),
              .form = form,
              .translated = !subject.is_wgmma()};
  if (subject.is_wgmma()) {
    const std::string place = subject.shared_a ? "shared" : "registers";
    probe.variant = "/a=" + place;
    probe.label += ", A in " + place;
    probe.parameters.emplace_back("a", place);
  }
  probe.kernels = [subject](const Translation* translation) {
    std::vector<ProbeKernel> kernels;
    for (const Loop& loop : subject.loops(translation)) kernels.push_back(subject.kernel(loop, translation));
    return kernels;
  };
  probe.measure = std::bind_front(measure_cycles, subject);
  return probe;
}

/// It runs the last of the cycle probe's loops.
Probe gpu_probe(const Subject& subject, bool zeros) {
  const std::string data = zeros ? "zeros" : "random";
  Probe probe = cycle_probe(subject);
  probe.group = "gpu";
  probe.variant += "/data=" + data;
  probe.pair_label = label_of(subject);
  probe.label = probe.pair_label + ", " + data;
  probe.parameters.emplace_back("data", data);
  probe.set = ProbeSet::standard;
  probe.draw = zeros ? Draw::all_sms_on_zeros : Draw::all_sms_on_data;
  probe.kernels = [subject](const Translation* translation) {
    return std::vector{subject.kernel(subject.loops(translation).back(), translation)};
  };
  probe.measure_rested = std::bind_front(measure_gpu, subject, zeros, true);
  probe.measure = std::bind_front(measure_gpu, subject, zeros, false);
  return probe;
}

}  // namespace

void add_multiply_probes(Probes& probes, Arch arch) {
  std::vector<Form> forms;
  std::ranges::copy_if(catalogue(), std::back_inserter(forms),
                       [&](const Form& form) { return is_multiply(form) && supports(arch, form); });
  for (const Form& form : forms) {
    const Subject subject{form, may_read_a_from_shared(form), is_featured(form, forms)};
    probes.push_back(cycle_probe(subject));
    if (subject.shared_a) probes.push_back(cycle_probe({form, false, subject.featured}));
    if (!subject.featured) continue;
    for (const bool zeros : {true, false}) probes.push_back(gpu_probe(subject, zeros));
  }
}

}  // namespace lw::microbench
