#include <lanewise/gemm/predict.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <climits>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include <lanewise/gemm/dispatch/cost.hpp>
#include <lanewise/gemm/dispatch/dispatch.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/parallel.hpp>

namespace lw::gemm {
namespace {

using reference::Bits;

Bits rounded_to(Type out, double value) {
  if (out != Type::s32) return std::isnan(value) ? reference::canonical_nan(out) : reference::encode(out, value);
  if (std::isnan(value)) return Word{1} << 31;
  return static_cast<Word>(static_cast<int>(std::clamp<double>(std::nearbyint(value), INT_MIN, INT_MAX)));
}

}  // namespace

void copy_host_rows(void* to, const void* from, std::size_t row_bytes, std::size_t rows, std::size_t pitch_bytes) {
  for (std::size_t row = 0; row < rows; ++row)
    std::memcpy(static_cast<char*>(to) + row * row_bytes, static_cast<const char*>(from) + row * pitch_bytes,
                row_bytes);
}

std::optional<std::string> why_unpredictable(const Config& config, const Problem& problem) {
  const Fusion& fusion = problem.fusion;
  if (!is_deterministic(config)) return "Atomic parts are added in any order, so their bits cannot be predicted.";
  if (!fusion.epilogue.empty() || fusion.combines())
    return "The host cannot run a functor, so its bits cannot be predicted.";
  if (!is_one_of(fusion.activation, Activation::none, Activation::relu)) {
    return fmt::format("{} uses approximate instructions, so its bits cannot be predicted; apply it to the result.",
                       name(fusion.activation));
  }
  return std::nullopt;
}

void predict(const runtime::Device& device, const Problem& problem, const Arguments& arguments, bool with_tcgen05) {
  const bool takes_it = with_tcgen05 && suits(PipelineKind::tcgen05, as_multiplied(problem));
  const auto [config, splits, cycles] =
      select(device, problem, takes_it ? Choice{.pipeline = PipelineKind::tcgen05} : Choice{});
  const Schedule schedule = schedule_of(config, as_multiplied(problem), expected_resident(device, config), splits);
  Predictor predictor(device.compile_target, config, problem, schedule, arguments);
  predictor.follow_split();
  predictor.write_all();
}

Predictor::Predictor(Arch arch, const Config& config, const Problem& problem, const Schedule& schedule,
                     const Arguments& arguments, CopyRows copy)
    : arch_(arch),
      config_(config),
      problem_(problem),
      schedule_(schedule),
      arguments_(arguments),
      copy_(std::move(copy)) {
  if (const auto reason = why_unpredictable(config, problem)) throw BadInput(*reason);
}

std::vector<Bits> Predictor::read(const GlobalMatrix& matrix, Type type, const Patch& where) const {
  const std::size_t width = bytes(type);
  std::vector<Bits> elements(std::size_t{1} * where.size.row * where.size.col);
  if (elements.empty()) return elements;
  std::vector<char> raw(elements.size() * width);
  copy_(raw.data(),
        static_cast<const char*>(matrix.data) + where.batch * matrix.batch_bytes +
            where.origin.row * matrix.pitch_bytes + where.origin.col * width,
        where.size.col * width, where.size.row, matrix.pitch_bytes);
  for (std::size_t i = 0; i < elements.size(); ++i) std::memcpy(&elements[i], &raw[i * width], width);
  return elements;
}

std::vector<Bits> Predictor::lines(Operand operand, int batch, int first, int count) const {
  const bool is_a = operand == Operand::a;
  const GlobalMatrix matrix = matrix_of(problem_, operand, is_a ? arguments_.a : arguments_.b);
  const Factor factor = problem_.factor(operand);
  const std::size_t k = problem_.k;
  if (factor.order == (is_a ? Order::row : Order::col))
    return read(matrix, factor.type, {batch, row(first), {count, problem_.k}});
  const std::vector<Bits> across = read(matrix, factor.type, {batch, col(first), {problem_.k, count}});
  std::vector<Bits> along(across.size());
  for (std::size_t i = 0; i < along.size(); ++i) along[i] = across[i % k * count + i / k];
  return along;
}

Coord Predictor::patch_size() const {
  if (config_.pipeline == PipelineKind::simt)
    return {std::gcd(config_.tile.block.m, 16), std::gcd(config_.tile.block.n, 16)};
  const Shape shape = issued_form(config_).shape;
  return {shape.m, uses_tma(config_.pipeline) ? std::gcd(config_.tile.block.n, 32) : shape.n};
}

Patch Predictor::patch_at(int batch, Coord in_d) const {
  const Coord most = oriented(config_.operands, patch_size());
  const Coord origin{in_d.row - in_d.row % most.row, in_d.col - in_d.col % most.col};
  return {
      batch, origin, {std::min(most.row, problem_.m - origin.row), std::min(most.col, problem_.d_cols() - origin.col)}};
}

/// What `Finish` gives before any activation.
template <class Value>
std::vector<Value> Predictor::finished(const Patch& patch) const {
  const PatchSums sums = sums_of(patch);
  const Type out = problem_.output();
  auto factor = static_cast<Value>(problem_.alpha);
  for (const float* scale : {arguments_.scale_a, arguments_.scale_b}) {
    if (scale != nullptr && config_.scaling == Scaling::tensor)
      factor *= static_cast<float>(reference::decode(
          Type::f32, read({const_cast<float*>(scale), sizeof(float)}, Type::f32, {.size = {1, 1}}).front()));
  }
  const std::vector<Bits> c =
      problem_.adds_c() ? read(matrix_of(problem_, Operand::c, arguments_.c), out, patch) : std::vector<Bits>{};
  const std::vector<Bits> bias = problem_.fusion.bias
                                     ? read(matrix_of(problem_, inputs_of(problem_).front(), arguments_.bias), out,
                                            {0, col(patch.origin.col), {1, patch.size.col}})
                                     : std::vector<Bits>{};
  std::vector<Value> values;
  for (int row = 0; row < patch.size.row; ++row) {
    for (int col = 0; col < patch.size.col; ++col) {
      // Each step is a statement of its own, through memory, so that the host's compiler fuses none of them.
      volatile auto x = static_cast<Value>(sums.values[values.size()]);
      if (is_one_of(config_.scaling, Scaling::row, Scaling::split)) {
        x = x * sums.b_scales[col];
        x = x * sums.a_scales[row];
      }
      x = factor * x;
      if (!c.empty())
        x = std::fma(static_cast<Value>(problem_.beta), static_cast<Value>(reference::decode(out, c[values.size()])),
                     Value{x});
      if (!bias.empty()) x = x + static_cast<Value>(reference::decode(out, bias[col]));
      values.push_back(Value{x});
    }
  }
  return values;
}

std::vector<Bits> Predictor::predict(const Patch& patch) const {
  const Type out = problem_.output();
  const Fusion& fusion = problem_.fusion;
  const auto activated = [&]<class Value>(Value) {
    const std::vector<Value> values = finished<Value>(patch);
    const std::vector<Value> up =
        fusion.gated ? finished<Value>({patch.batch, patch.origin + col(problem_.d_cols()), patch.size})
                     : std::vector<Value>{};
    const std::vector<Bits> residual =
        fusion.residual ? read(matrix_of(problem_, inputs_of(problem_).back(), arguments_.residual), out, patch)
                        : std::vector<Bits>{};
    std::vector<Bits> bits;
    for (std::size_t i = 0; i < values.size(); ++i) {
      Value x = fusion.activation == Activation::relu && values[i] < 0 ? 0 : values[i];
      if (fusion.gated) x *= up[i];
      if (fusion.residual) x += static_cast<Value>(reference::decode(out, residual[i]));
      bits.push_back(rounded_to(out, x));
    }
    return bits;
  };
  return finish_type(out) == Type::f64 ? activated(0.0) : activated(0.0F);
}

std::vector<Bits> Predictor::stored(const Patch& patch) const {
  return read(matrix_of(problem_, Operand::d, arguments_.d), problem_.output(), patch);
}

void Predictor::write_all() const {
  const Coord most = oriented(config_.operands, patch_size());
  const std::size_t down = ceil_div(problem_.m, most.row);
  const std::size_t across = ceil_div(problem_.d_cols(), most.col);
  const GlobalMatrix d = matrix_of(problem_, Operand::d, arguments_.d);
  const std::size_t width = bytes(problem_.output());
  support::parallel_for(down * across * problem_.batches, [&](std::size_t index) {
    const Patch patch =
        patch_at(static_cast<int>(index / across / down),
                 {static_cast<int>(index / across % down) * most.row, static_cast<int>(index % across) * most.col});
    const std::vector<Bits> bits = predict(patch);
    for (int i = 0; i < std::ssize(bits); ++i) {
      const Coord at = patch.origin + Coord{i / patch.size.col, i % patch.size.col};
      std::memcpy(static_cast<char*>(d.data) + patch.batch * d.batch_bytes + at.row * d.pitch_bytes + at.col * width,
                  &bits[i], width);
    }
  });
}

}  // namespace lw::gemm
