// The probes of a GEMM's main loops: ldmatrix with mma, and TMA with wgmma.
#include <fmt/core.h>
#include <cstring>

#include <lanewise/microbench/probe.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/runtime/tensor_map.hpp>

namespace lw::microbench {
namespace {

constexpr int mix_check_iterations = 2 * mix_stages + 1;
constexpr int most_mma_threads = 256;
constexpr Form tma_load{.family = Family::bulk_copy, .tensor_rank = 2};

struct Mix {
  Form form;
  int m = 0;
  int n = 0;

  [[nodiscard]] bool is_wgmma() const { return runs_on_warpgroup(form); }
  [[nodiscard]] int down() const { return m / form.shape.m; }
  [[nodiscard]] int across() const { return n / form.shape.n; }
  [[nodiscard]] int steps() const { return mix_depth / form.shape.k; }
  [[nodiscard]] SharedTile a() const { return mix_tile_a(m, form.a); }
  [[nodiscard]] SharedTile b() const { return mix_tile_b(n, form.b); }
  [[nodiscard]] int tile_bytes() const { return a().bytes() + b().bytes(); }
  [[nodiscard]] int most_threads() const { return is_wgmma() ? mix_threads(m) : most_mma_threads; }

  [[nodiscard]] ProbeKernel kernel() const {
    if (is_wgmma()) {
      return {"mix_kernels.cuh",
              fmt::format("time_tma_wgmma<{}, {}, {}>", form_expression(form), form_expression(tma_load), m),
              most_threads(),
              {{opcode_of(tma_load), 2}, {opcode_of(form), steps()}}};
    }
    constexpr Form ldmatrix = form_named<"ldmatrix.x4">();
    constexpr int x4_bytes = registers(ldmatrix, Operand::d) * warp_lanes * sizeof(Word);
    return {"mix_kernels.cuh",
            fmt::format("time_ldmatrix_mma<{}, {}, {}>", form_expression(form), m, n),
            most_threads(),
            {{opcode_of(ldmatrix), tile_bytes() / x4_bytes}, {opcode_of(form), down() * across() * steps()}}};
  }
};

/// A's rows and then B's columns, as TMA reads them or as ldmatrix does, and each instruction-sized block of D.
struct Tiles {
  std::vector<Word> image;
  std::vector<std::vector<double>> d;
};

Tiles tiles_of(const Mix& mix, const reference::Evaluator& evaluator) {
  const Shape shape = mix.form.shape;
  Tiles tiles{std::vector<Word>(mix.tile_bytes() / sizeof(Word))};
  const auto put = [&](const SharedTile& tile, int start, Coord at, reference::Bits value) {
    const auto bytes = std::as_writable_bytes(std::span(tiles.image));
    const int offset = mix.is_wgmma() ? tile.unswizzled_offset(at) : tile.offset(at);
    std::memcpy(&bytes[start + offset], &value, bits(tile.type) / 8);
  };
  for (int block = 0; block < mix.down() * mix.across(); ++block) {
    const int row = block / mix.across() * shape.m;
    const int col = block % mix.across() * shape.n;
    std::vector<double>& d = tiles.d.emplace_back(shape.m * shape.n);
    for (int k = 0; k < mix_depth; k += shape.k) {
      reference::Matrices operands = exact_operands(mix.form, row * mix_depth + k);
      operands.b = exact_operands(mix.form, (mix.m + col) * mix_depth + k).b;
      for (int i = 0; i < shape.m * shape.k; ++i) put(mix.a(), 0, {row + i / shape.k, k + i % shape.k}, operands.a[i]);
      for (int i = 0; i < shape.k * shape.n; ++i)
        put(mix.b(), mix.a().bytes(), {k + i / shape.n, col + i % shape.n}, operands.b[i]);
      const std::vector<double> product = product_of(evaluator, operands);
      for (std::size_t i = 0; i < d.size(); ++i) d[i] += mix_check_iterations * product[i];
    }
  }
  return tiles;
}

TensorMap map_of(const Word* base, const SharedTile& tile) {
  return runtime::encode({.base = base,
                          .type = tile.type,
                          .rows = static_cast<std::size_t>(tile.lines()),
                          .cols = mix_depth,
                          .pitch_bytes = static_cast<std::size_t>(tile.line_bytes()),
                          .box_rows = tile.lines(),
                          .box_cols = mix_depth,
                          .swizzle_bytes = tile.slab_bytes});
}

Measurement measure_mix(const Mix& mix, ProbeRunner& runner, Kernels kernels, const Translation* /*unused*/) {
  const Form& form = mix.form;
  const reference::Evaluator evaluator(reference::model_for(form, runner.device().arch), reference::plain_issue(form));
  const Tiles tiles = tiles_of(mix, evaluator);
  Run run{.kernel = kernels.front(), .shared_bytes = mix.tile_bytes(), .launch = runner.with_input(tiles.image)};
  if (mix.is_wgmma()) {
    run.threads = mix.most_threads();
    run.shared_bytes = ring_bytes(mix_stages, mix.tile_bytes());
    const std::size_t a_words = mix.a().bytes() / sizeof(Word);
    run.launch.maps[0] = map_of(run.launch.in, mix.a());
    run.launch.maps[1] = map_of(run.launch.in + a_words, mix.b());
  }
  run.launch.iterations = mix_check_iterations;
  const std::size_t words = validators::image_words(form, Operand::d);
  const std::vector<Word> got = runner.output_of(run, words * tiles.d.size());
  for (std::size_t i = 0; i < tiles.d.size(); ++i) {
    require_values(evaluator, std::span(got).subspan(i * words, words), tiles.d[i]);
  }

  Sweep sweep;
  const double work = 1.0 * mix.m * mix.n * mix_depth;
  if (mix.is_wgmma()) {
    sweep.add(mix_warpgroups(mix.m) * warpgroup_warps, 1, support::rates(work, runner.cycles_per_iteration(run)));
  } else {
    for (int warps = 1; warps * warp_lanes <= most_mma_threads; warps *= 2) {
      run.threads = warps * warp_lanes;
      sweep.add(warps, mix.down() * mix.across(), support::rates(work * warps, runner.cycles_per_iteration(run)));
    }
  }
  Measurement result;
  sweep.report(result, output::unit::multiply_adds, peak_multiply_adds(form, runner.device()));
  return result;
}

Probe mix_probe(const Mix& mix) {
  const std::string kind = mix.is_wgmma() ? "tma+wgmma" : "ldmatrix+mma";
  const std::string tile = fmt::format("{}x{}x{}", mix.m, mix.n, mix_depth);
  return {.group = "mix",
          .name = spelling(mix.form),
          .variant = "/tile=" + tile,
          .label = fmt::format("{} {} {}", kind, name(mix.form.a), tile),
          .parameters = {{"type", name(mix.form.a)}, {"mix", kind}, {"tile", tile}},
          .form = mix.form,
          .kernels = [mix](const Translation*) { return std::vector{mix.kernel()}; },
          .measure = std::bind_front(measure_mix, mix)};
}

}  // namespace

void add_mix_probes(Probes& probes, Arch arch) {
  const auto add = [&](const Form& form, int m, int n) {
    if (supports(arch, form)) probes.push_back(mix_probe({form, m, n}));
  };
  for (const auto& [m, n] : {std::pair{16, 16}, {32, 32}, {64, 32}, {64, 64}}) add(parse_form("m16n8k16.bf16"), m, n);
  for (const auto& [m, n] : {std::pair{64, 128}, {128, 128}, {128, 256}}) {
    add(parse_form(fmt::format("m64n{}k16.bf16", n)), m, n);
  }
}

}  // namespace lw::microbench
