// The probes of global memory: how fast each kind of copy feeds all SMs, from L2 and from DRAM.
#include <fmt/core.h>
#include <algorithm>
#include <bit>

#include <lanewise/microbench/probe.hpp>
#include <lanewise/microbench/result.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/copy_sizes.hpp>
#include <lanewise/runtime/tensor_map.hpp>

namespace lw::microbench {
namespace {

constexpr int word_bytes = sizeof(Word);
/// For each launch, so that starting it is lost in the time.
constexpr double launch_bytes = 4e9;
constexpr int bytes_in_flight = 64 * 1024;
constexpr int most_stages = 16;
/// TMA reads a matrix of 16-bit elements with rows this long.
constexpr int pitch_bytes = 4096;
constexpr Type tma_element = Type::bf16;
constexpr int tma_element_bytes = bits(tma_element) / 8;
constexpr const char* header = "copy_kernels.cuh";

struct Box {
  int rows = 0;
  int cols = 0;

  [[nodiscard]] int row_bytes() const { return cols * tma_element_bytes; }
  [[nodiscard]] int swizzle_bytes() const { return row_bytes() == widest_swizzle_bytes ? row_bytes() : 0; }
};

struct Copy {
  std::optional<Form> form;  ///< Empty for plain loads.
  int bytes = 0;             ///< Of one instruction.
  int stages = 1;
  int cluster = 1;
  Box box;

  [[nodiscard]] bool is_bulk() const { return form && form->family == Family::bulk_copy; }
  [[nodiscard]] std::string method() const {
    if (!is_bulk()) return form ? "cp.async" : "load";
    return box.rows > 0 ? "tma" : "bulk";
  }
  [[nodiscard]] int threads() const {
    return is_bulk() ? bulk_copy_threads : form ? cp_async_threads : plain_load_threads;
  }
  [[nodiscard]] int chunk_size() const {
    return is_bulk() ? bytes * cluster : form ? cp_async_stage_bytes : plain_load_threads * plain_loads * bytes;
  }

  [[nodiscard]] ProbeKernel kernel() const {
    if (!form) return {header, "time_plain_loads", threads(), {{"LDG.E.128", plain_loads}}};
    if (is_bulk()) {
      return {header, fmt::format("time_bulk_copies<{}>", form_expression(*form)), threads(), {{opcode_of(*form)}}};
    }
    return {header,
            fmt::format("time_cp_async<{}, {}, {}>", form_expression(*form), bytes, stages),
            threads(),
            {{opcode_of(*form), cp_async_stage_bytes / cp_async_threads / bytes}}};
  }
};

Run run_of(const Copy& copy, bool from_l2, ProbeRunner& runner, const runtime::Kernel& kernel) {
  const runtime::Device& device = runner.device();
  const std::span<Word> source = runner.source();
  // Each half of a partitioned L2 may keep its own copy, so the source is well under half of it.
  const std::size_t bytes = from_l2 ? std::bit_floor<std::size_t>(device.l2_bytes / 4) : source.size_bytes();
  Run run{.kernel = kernel, .threads = copy.threads(), .blocks = device.sm_count, .cluster = copy.cluster};
  run.launch.in = source.data();
  run.launch.copy = {.chunk_bytes = copy.chunk_size(),
                     .chunks = static_cast<int>(bytes / copy.chunk_size()),
                     .stages = copy.stages,
                     .box_cols = copy.box.cols,
                     .box_rows = copy.box.rows,
                     .cluster = copy.cluster};
  if (copy.form) run.shared_bytes = copy.stages * copy.chunk_size();
  // All of an SM's shared memory, so that no two blocks share one. It leaves room for the barriers too.
  if (copy.is_bulk()) run.shared_bytes = device.shared_bytes_per_block - validators::launch_shared_bytes(0);
  if (copy.cluster > 1) {
    run.blocks = copy.cluster * kernel.resident_clusters({.grid = {copy.cluster},
                                                          .block = {run.threads},
                                                          .shared_bytes = device.shared_bytes_per_block,
                                                          .cluster = {copy.cluster}});
  }
  if (copy.box.rows > 0) {
    run.launch.copy.boxes_across_log2 = std::countr_zero<unsigned>(pitch_bytes / copy.box.row_bytes());
    run.launch.maps[0] = runtime::encode({.base = source.data(),
                                          .type = tma_element,
                                          .rows = bytes / pitch_bytes,
                                          .cols = pitch_bytes / tma_element_bytes,
                                          .pitch_bytes = pitch_bytes,
                                          .box_rows = copy.box.rows,
                                          .box_cols = copy.box.cols,
                                          .swizzle_bytes = copy.box.swizzle_bytes(),
                                          .l2_promotion_bytes = 128});
  }
  run.launch.iterations = static_cast<int>(launch_bytes / std::max(run.blocks, 1) / copy.chunk_size());
  return run;
}

/// Where byte `offset` of a chunk's stage comes from.
std::size_t source_offset(const Copy& copy, std::size_t chunk, int offset) {
  if (copy.box.rows == 0) return chunk * copy.chunk_size() + offset;
  const std::size_t row_bytes = copy.box.row_bytes();
  const std::size_t box = chunk * copy.cluster + offset / copy.bytes;
  const std::size_t in_box = hardware_swizzle(copy.box.swizzle_bytes())(offset % copy.bytes);
  const std::size_t across = pitch_bytes / row_bytes;
  return (box / across * copy.box.rows + in_box / row_bytes) * pitch_bytes + box % across * row_bytes +
         in_box % row_bytes;
}

/// The last block's last stage, or its threads' sums.
std::vector<Word> expected_output(const Copy& copy, const Run& run, const std::vector<Word>& pattern) {
  const int readers = run.blocks / copy.cluster;
  std::vector<Word> words(copy.form ? copy.chunk_size() / word_bytes : run.threads);
  for (int iteration = copy.form ? run.launch.iterations - 1 : 0; iteration < run.launch.iterations; ++iteration) {
    const int chunk = run.launch.copy.chunk(iteration, readers - 1, readers);
    for (int offset = 0; offset < copy.chunk_size(); offset += word_bytes) {
      const int index = copy.form ? offset / word_bytes : offset / copy.bytes % run.threads;
      words[index] += pattern[source_offset(copy, chunk, offset) / word_bytes % pattern.size()];
    }
  }
  return words;
}

Measurement measure_copy(const Copy& copy, bool from_l2, ProbeRunner& runner, Kernels kernels,
                         const Translation* /*unused*/) {
  const Run run = run_of(copy, from_l2, runner, kernels.front());
  const std::vector<Word> expected = expected_output(copy, run, runner.pattern());
  require_words(runner.output_of(run, expected.size()), expected);
  const double gigabytes = 1e-9 * run.blocks * run.launch.iterations * copy.chunk_size();
  const auto peak = from_l2 || copy.cluster > 1 ? std::nullopt : dram_peak(runner.device());
  return {.metrics = {gain(metric::rate, output::unit::gigabytes,
                           support::rates(gigabytes, runner.seconds([&] { runner.enqueue(run); })), peak)}};
}

/// Copies the source's first half over its second, which holds the same words but for a gap that shows the copy.
Measurement measure_memcpy(ProbeRunner& runner, Kernels /*kernels*/, const Translation* /*unused*/) {
  constexpr int copies = 4;
  const std::span<Word> from = runner.source().first(runner.source().size() / 2);
  const std::span<Word> to = runner.source().last(from.size());
  std::vector<Word> gap(runner.pattern().size());
  runtime::fill_bytes(to.last(gap.size()).data(), 0, gap.size() * word_bytes);
  const support::Samples seconds = runner.seconds([&] {
    for (int i = 0; i < copies; ++i) runtime::copy_bytes_async(to.data(), from.data(), from.size_bytes(), nullptr);
  });
  runtime::copy_bytes(gap.data(), to.last(gap.size()).data(), gap.size() * word_bytes);
  require_words(gap, runner.pattern());
  const double gigabytes = 2e-9 * copies * static_cast<double>(from.size_bytes());
  return {.metrics = {gain(metric::rate, output::unit::gigabytes, support::rates(gigabytes, seconds),
                           dram_peak(runner.device()))}};
}

Probe copy_probe(const Copy& copy, bool from_l2, ProbeSet set) {
  Probe probe{.group = "copy",
              .name = copy.form ? spelling(*copy.form) : "ld.global.cg.b128",
              .label = copy.method(),
              .parameters = {{"method", copy.method()}, {"bytes", copy.bytes}},
              .set = set,
              .form = copy.form,
              .kernels = [copy](const Translation*) { return std::vector{copy.kernel()}; },
              .measure = std::bind_front(measure_copy, copy, from_l2)};
  const auto add = [&](const char* key, const auto& value, const std::string& words) {
    probe.parameters.emplace_back(key, value);
    probe.variant += fmt::format("/{}={}", key, value);
    probe.label += words;
  };
  if (copy.form && !copy.is_bulk()) {
    const std::string cache = name(copy.form->cache);
    probe.parameters.emplace_back("cache", cache);
    probe.label += '.' + cache;
    if (copy.form->prefetch_bytes != 0) probe.label += fmt::format(".L2::{}B", copy.form->prefetch_bytes);
  }
  if (copy.form && copy.form->to_own_block) probe.label += " (.shared::cta)";
  probe.variant = fmt::format("/bytes={}", copy.bytes);
  probe.label += fmt::format(" {} B", copy.bytes);
  const std::string box = fmt::format("{}x{}", copy.box.rows, copy.box.cols);
  if (copy.box.rows > 0) add("box", box, ", box " + box);
  if (copy.form) add("stages", copy.stages, fmt::format(", {} stage{}", copy.stages, copy.stages == 1 ? "" : "s"));
  if (copy.is_bulk()) add("multicast", copy.cluster, copy.cluster > 1 ? fmt::format(", to {} SMs", copy.cluster) : "");
  probe.pair_label = probe.label;
  add("source", std::string(from_l2 ? "l2" : "dram"), from_l2 ? ", L2" : ", DRAM");
  return probe;
}

void add_both_sources(Probes& probes, const Copy& copy, ProbeSet set) {
  for (const bool from_l2 : {true, false}) probes.push_back(copy_probe(copy, from_l2, set));
}

void add_cp_async(Probes& probes, const Form& form) {
  for (const int bytes : copy_sizes) {
    if (!copies(form, bytes)) continue;
    for (const int stages : {1, 2, 4, 8}) {
      const Copy copy{form, bytes, stages};
      if (form.prefetch_bytes == 0) add_both_sources(probes, copy, stages == 4 ? ProbeSet::quick : ProbeSet::standard);
      if (form.prefetch_bytes != 0 && stages == 4) add_both_sources(probes, copy, ProbeSet::all);
    }
  }
}

void add_bulk(Probes& probes, const Form& form, Arch arch) {
  // From sm_110 a load into .shared::cluster calls into the driver, so kernels there use .shared::cta.
  const bool is_usual = form.to_own_block == (arch.sm >= 110);
  const auto add = [&](Box box, int cluster) {
    const int bytes = box.rows * box.row_bytes();
    const int stages = std::min(most_stages, bytes_in_flight / (bytes * cluster));
    const bool quick = form.tensor_rank != 0 && box.rows == 128;
    const ProbeSet usual_set = quick ? ProbeSet::quick : ProbeSet::standard;
    add_both_sources(probes, {form, bytes, stages, cluster, form.tensor_rank == 0 ? Box{} : box},
                     is_usual ? usual_set : ProbeSet::all);
  };
  if (form.multicast) {
    for (const int cluster : {2, 4}) add({64 / cluster * 2, 64}, cluster);
    return;
  }
  for (const int rows : {8, 32, 64, 128, 256}) add({rows, 64}, 1);
  if (form.tensor_rank != 0) add({32, 256}, 1);
}

}  // namespace

void add_copy_probes(Probes& probes, Arch arch) {
  probes.push_back({.group = "copy",
                    .name = "memcpy",
                    .variant = "/source=dram",
                    .label = "device-to-device copy",
                    .pair_label = "device-to-device copy",
                    .parameters = {{"method", "memcpy"}, {"source", "dram"}},
                    .set = ProbeSet::quick,
                    .kernels = [](const Translation*) { return std::vector<ProbeKernel>(); },
                    .measure = measure_memcpy});
  add_both_sources(probes, {.bytes = chunk_bytes}, ProbeSet::standard);
  for (const Form& form : catalogue()) {
    if (!supports(arch, form) || form.cache_hint || form.direction != Direction::load) continue;
    if (form.family == Family::cp_async) add_cp_async(probes, form);
    if (form.family == Family::bulk_copy) add_bulk(probes, form, arch);
  }
}

}  // namespace lw::microbench
