#include <lanewise/microbench/gemm/suites.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::microbench {
namespace {

using gemm::Problem;

struct Row {
  Shape shape;
  std::function<void(Problem&)> change;
  const char* flags = nullptr;
  const char* step = "";
};

struct Suite {
  const char* name;
  SuiteTarget target;
  std::vector<Row> rows;
  enum { whole, bursts, none } in_all = whole;  ///< Sustained runs would say nothing new for some.
  bool bursts_only = false;
  const char* group = nullptr;  ///< Suites of one name differ in this.
};

constexpr Shape cube{4096, 4096, 4096};
constexpr Shape large_cube{8192, 8192, 8192};

std::vector<Row> plain(const std::vector<Shape>& shapes) {
  std::vector<Row> rows;
  rows.reserve(shapes.size());
  for (const Shape shape : shapes) rows.push_back({shape});
  return rows;
}

Row typed(Shape shape, Type type) {
  return {shape, [type](Problem& problem) { problem.type = type; }};
}

Row laid_out(const char* layout, Shape shape = cube, int batches = 1) {
  return {shape, [=](Problem& problem) {
            gemm::set_layout(problem, layout);
            problem.batches = batches;
          }};
}

std::vector<Row> other_types() {
  std::vector<Row> rows;
  for (const Type type : {Type::e4m3, Type::s8, Type::tf32, Type::f64}) {
    for (const Shape shape : {cube, large_cube}) rows.push_back(typed(shape, type));
  }
  return rows;
}

/// Sides from 64 to 16384 in eights. Drawn evenly they are nearly all large, so half are drawn by their logarithm.
std::vector<Row> random_shapes(std::uint64_t seed) {
  std::mt19937_64 engine(seed);
  std::vector<Row> rows(40);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (int* side : {&rows[i].shape.m, &rows[i].shape.n, &rows[i].shape.k}) {
      const double unit = std::ldexp(static_cast<double>(engine() >> 11), -53);
      const double drawn = i < rows.size() / 2 ? 64 * std::exp2(8 * unit) : 64 + (16384 - 64) * unit;
      *side = 8 * static_cast<int>(std::lround(drawn / 8));
    }
  }
  return rows;
}

/// A transformer's sizes. Each function gives the shape of one linear layer on `m` tokens.
struct Transformer {
  int hidden;
  int heads;
  int key_value_heads;
  int head_size;
  int intermediate;

  [[nodiscard]] Shape qkv(int m) const { return {m, (heads + 2 * key_value_heads) * head_size, hidden}; }
  [[nodiscard]] Shape output(int m) const { return {m, hidden, heads * head_size}; }
  [[nodiscard]] Shape gate_up(int m) const { return {m, 2 * intermediate, hidden}; }
  [[nodiscard]] Shape down(int m) const { return {m, hidden, intermediate}; }
};

constexpr Transformer llama_3_8b{4096, 32, 8, 128, 14336};
constexpr Transformer llama_3_70b{8192, 64, 8, 128, 28672};
constexpr Transformer llama_3_2_1b{2048, 32, 8, 64, 8192};
constexpr Transformer qwen_2_5_7b{3584, 28, 4, 128, 18944};
constexpr Transformer gemma_2_9b{3584, 16, 8, 256, 14336};
constexpr Transformer phi_3_mini{3072, 32, 32, 96, 8192};
constexpr Transformer vit_large{1024, 16, 16, 64, 4096};
constexpr Transformer gpt_2{768, 12, 12, 64, 3072};

// clang-format off
std::vector<Row> layers_of_few_tokens() {
  return plain({llama_3_8b.qkv(1), llama_3_8b.output(8), llama_3_8b.gate_up(32), llama_3_8b.down(50),
                llama_3_70b.qkv(16), llama_3_70b.output(72), llama_3_70b.down(4),
                llama_3_2_1b.qkv(24), llama_3_2_1b.gate_up(3),
                qwen_2_5_7b.qkv(64), qwen_2_5_7b.output(13), qwen_2_5_7b.gate_up(7), qwen_2_5_7b.down(2),
                gemma_2_9b.output(37), gemma_2_9b.gate_up(80),
                phi_3_mini.qkv(48), phi_3_mini.gate_up(1), phi_3_mini.down(21)});
}

std::vector<Row> layers_of_many_tokens() {
  return plain({llama_3_8b.qkv(777), llama_3_8b.output(2048), llama_3_8b.gate_up(300), llama_3_8b.down(1024),
                llama_3_70b.qkv(144), llama_3_70b.output(1333), llama_3_70b.down(512),
                llama_3_2_1b.qkv(5000), llama_3_2_1b.gate_up(1100),
                qwen_2_5_7b.qkv(777), qwen_2_5_7b.output(4096), qwen_2_5_7b.gate_up(100), qwen_2_5_7b.down(2500),
                gemma_2_9b.output(450), gemma_2_9b.gate_up(256),
                phi_3_mini.qkv(3001), phi_3_mini.gate_up(1536), phi_3_mini.down(197)});
}

/// Their lines are aligned, but few fit the tiles or fill the GPU evenly.
std::vector<Row> odd_shapes() {
  return plain({{1500, 512, 2816}, {384, 384, 32768}, {720, 664, 5488}, {1536, 1536, 1536},
                {584, 184, 1752}, {200, 1000, 3000}, {333, 2048, 1024}, {1111, 1112, 1112},
                {96, 2560, 2560}, {2500, 328, 1800}, {3000, 1200, 520}, {640, 640, 8200},
                {168, 264, 12000}, {4100, 136, 2056}, {900, 3400, 904}, {1792, 1280, 3336}});
}

/// Attention's two products, and then mixtures of experts.
std::vector<Row> batched_shapes() {
  return {laid_out("tn", {577, 576, 64}, 64), laid_out("tt", {577, 64, 576}, 64),
          laid_out("tn", {256, 256, 128}, 128), laid_out("tt", {256, 128, 256}, 128),
          laid_out("tn", {1000, 1000, 128}, 32), laid_out("tt", {1000, 128, 1000}, 32),
          laid_out("tn", {4, 2048, 128}, 256), laid_out("tt", {4, 128, 2048}, 256),
          laid_out("tn", {200, 3072, 2048}, 16), laid_out("tn", {48, 1536, 4096}, 32),
          laid_out("tn", {1000, 4096, 1792}, 8), laid_out("tt", {90, 2048, 768}, 64)};
}
// clang-format on

std::vector<Row> gradients() {
  std::vector<Row> rows;
  for (const Shape layer :
       {llama_3_8b.qkv(1500), llama_3_8b.down(2560), llama_3_2_1b.output(8192), llama_3_2_1b.gate_up(613),
        qwen_2_5_7b.qkv(3001), phi_3_mini.down(250), vit_large.qkv(16 * 257), gpt_2.down(8192)}) {
    for (const char* layout : {"tt", "nt"}) rows.push_back(laid_out(layout, product_of_layer(layer, layout)));
  }
  return rows;
}

std::vector<Row> token_counts() {
  std::vector<Row> rows;
  for (const int m : {1, 4, 8, 16, 40, 64, 100, 160, 256, 512, 777, 1300, 2048, 4096})
    rows.push_back({llama_3_8b.qkv(m)});
  return rows;
}

/// Each shape is one on which its techniques matter.
std::vector<Row> techniques() {
  constexpr Shape short_k{8192, 8192, 512};
  constexpr Shape awkward_pitch{8192, 8192, 4104};
  constexpr Shape odd_wave{2304, 2048, 16384};
  constexpr Shape deep_k{256, 256, 65536};
  // clang-format off
  return {
      {cube, {}, "--pipeline mma --block 64x64x64 --stages 2 --partition plain --store direct", "mma.sync, 64x64 tiles, 2 stages"},
      {cube, {}, "--pipeline mma --block 128x256x64 --stages 3 --partition grouped --store staged", "128x256 tiles, 3 stages, staged store"},
      {cube, {}, "--pipeline wgmma --block 128x256x64 --cluster 1x1 --partition grouped --store direct", "TMA loads and wgmma"},
      {cube, {}, "--pipeline wgmma --block 128x256x64 --cluster 1x1 --partition persistent --store direct", "persistent blocks"},
      {cube, {}, "--pipeline wgmma --block 128x256x64 --cluster 1x1 --partition persistent --store tma", "TMA stores, during the next tile"},
      {short_k, {}, "--pipeline wgmma --block 128x256x64 --cluster 1x1 --partition persistent --band 16", "short k"},
      {short_k, {}, "--pipeline wgmma --block 128x256x64 --cluster 1x1 --partition persistent --band 4", "square patches in each GPC"},
      {short_k, {}, "--pipeline pingpong --block 128x192x64 --cluster 1x1", "ping-pong, 128x192 tiles"},
      {awkward_pitch, {}, "--pipeline wgmma --block 128x256x64 --cluster 1x1 --partition persistent", "lines aligned to only 16 bytes"},
      {awkward_pitch, {}, "--pipeline wgmma --block 128x256x64 --cluster 2x1 --partition persistent", "multicast in pairs"},
      {odd_wave, {}, "--pipeline wgmma --block 128x256x64 --cluster 2x1 --partition persistent", "a wave and a tenth"},
      {odd_wave, {}, "--pipeline wgmma --block 128x256x64 --cluster 2x1 --partition stream_k", "stream-K"},
      {odd_wave, {}, "", "a tile that fills the GPU"},
      {deep_k, {}, "--pipeline wgmma --block 64x64x64 --cluster 1x1 --partition persistent", "16 tiles"},
      {deep_k, {}, "--pipeline wgmma --block 64x64x64 --cluster 1x1 --partition split_k", "split-K"},
  };
  // clang-format on
}

std::vector<Suite> suites(std::uint64_t seed) {
  const auto fuse = [](Problem& problem) {
    problem.fusion = {.bias = true, .activation = gemm::Activation::gelu_tanh};
  };
  // clang-format off
  return {
      {"large", {1.015, 0.95}, plain({{2048, 2048, 2048}, cube, large_cube, {16384, 16384, 16384}, {4096, 14336, 4096},
                                      {4096, 4096, 14336}, {8192, 6144, 4096}, {8192, 8192, 512}, {3000, 5000, 2000}})},
      {"small", {1.00, 0.90}, plain({{512, 512, 512}, {1024, 1024, 1024}, {256, 256, 65536}}), Suite::bursts},
      {"skinny", {1.00, 0.95}, plain({{1, 8192, 8192}, {16, 14336, 4096}, {64, 4096, 14336}, {128, 8192, 8192}}), Suite::bursts},
      {"unaligned", {4.0, {}}, plain({{4095, 4097, 4099}, {2048, 50257, 768}, {8191, 8191, 8191}, {5000, 3001, 1023}})},
      {"layouts", {{}, 0.98}, {laid_out("nn"), laid_out("nt"), laid_out("tt"), typed(cube, Type::f16)}, Suite::bursts},
      {"types", {{}, 0.95}, other_types()},
      {"f32", {{}, 0.90}, {typed(cube, Type::f32)}},
      {"fused", {{}, 1.00}, {{cube, fuse}}},
      {"mma", {{}, 0.72}, {{cube, {}, "--pipeline mma"}}},
      {"layers", {1.15, 0.95}, layers_of_few_tokens(), Suite::none, true, "M up to 80"},
      {"layers", {1.02, 0.95}, layers_of_many_tokens(), Suite::none, true, "M from 100"},
      {"odd", {1.07, 0.95}, odd_shapes(), Suite::none, true},
      {"gradients", {}, gradients(), Suite::none, true},
      {"batched", {}, batched_shapes(), Suite::none, true},
      {"tokens", {}, token_counts(), Suite::none, true},
      {"random", {1.03, 0.95}, random_shapes(seed), Suite::none},
      {"techniques", {}, techniques(), Suite::none},
  };
  // clang-format on
}

Problem shaped(Problem problem, Shape shape) {
  problem.m = shape.m;
  problem.n = shape.n;
  problem.k = shape.k;
  return problem;
}

bool is_default(const Problem& base) {
  return shaped(base, {}) == Problem{} || shaped(base, {}) == Problem{.out = Problem{}.output()};
}

SuiteCase case_of(const Suite& suite, const Row& row, const Problem& base) {
  SuiteCase one{.problem = shaped(base, row.shape), .suite = suite.name, .step = row.step};
  if (suite.group != nullptr) one.group = suite.group;
  if (row.change) row.change(one.problem);
  if (row.flags != nullptr) one.choice = gemm::parse_choice(row.flags);
  if (is_default(base)) one.target = suite.target;
  return one;
}

}  // namespace

Shape product_of_layer(Shape layer, std::string_view layout) {
  if (layout == "tt") return {layer.m, layer.k, layer.n};
  return layout == "nt" ? Shape{layer.n, layer.k, layer.m} : layer;
}

std::vector<std::string> gemm_suite_names() {
  std::vector<std::string> names;
  for (const Suite& suite : suites(1)) {
    if (names.empty() || names.back() != suite.name) names.emplace_back(suite.name);
  }
  names.emplace_back("all");
  return names;
}

std::vector<SuiteCase> gemm_suite_cases(std::string_view name, const Problem& base, std::uint64_t seed) {
  std::vector<SuiteCase> cases;
  for (const Suite& suite : suites(seed)) {
    const bool only_shapes = !suite.rows.front().change && suite.rows.front().flags == nullptr;
    if (name != suite.name && (name != "all" || suite.in_all == Suite::none || (!only_shapes && !is_default(base))))
      continue;
    const bool sustained = !suite.bursts_only && (name != "all" || suite.in_all == Suite::whole);
    for (const Row& row : suite.rows) cases.emplace_back(case_of(suite, row, base)).sustained = sustained;
  }
  if (cases.empty()) throw BadInput("'" + std::string(name) + "' is not a suite; `lanewise gemm --help` lists them.");
  return cases;
}

std::vector<SuiteCase> gemm_cases(std::span<const Shape> shapes, std::span<const std::string> suite_names,
                                  const Problem& base, std::uint64_t seed) {
  std::vector<SuiteCase> cases;
  for (const Shape shape : shapes) cases.push_back({shaped(base, shape)});
  for (const std::string& name : suite_names) {
    std::vector<SuiteCase> more = gemm_suite_cases(name, base, seed);
    std::erase_if(more,
                  [&](const SuiteCase& one) { return std::ranges::count(cases, one.suite, &SuiteCase::suite) > 0; });
    std::ranges::move(more, std::back_inserter(cases));
  }
  if (cases.empty())
    cases.push_back({shaped(base, runtime::emulated_device() != nullptr ? Shape{136, 200, 144} : cube)});
  for (const SuiteCase& one : cases) gemm::validate(one.problem);
  return cases;
}

std::vector<Problem> open_problems(std::span<const SuiteCase> cases) {
  std::vector<Problem> problems;
  for (const SuiteCase& one : cases) {
    if (!one.choice) problems.push_back(one.problem);
  }
  if (problems.empty()) throw BadInput("That suite fixes its kernels, so give shapes or another suite.");
  return problems;
}

std::vector<Shape> gemm_suite(std::string_view name) {
  std::vector<Shape> shapes;
  for (const SuiteCase& one : gemm_suite_cases(name)) {
    const Shape shape{one.problem.m, one.problem.n, one.problem.k};
    if (std::ranges::find(shapes, shape) == shapes.end()) shapes.push_back(shape);
  }
  return shapes;
}

}  // namespace lw::microbench
