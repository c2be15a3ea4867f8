#include <lanewise/reference/tcgen05.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/tcgen05/rules.cuh>

namespace lw::reference {
namespace {

Kind logical_kind(tcgen05::Kind kind) {
  if (kind == tcgen05::Kind::f8f6f4) return Kind::f8f6f4;
  if (kind == tcgen05::Kind::mxf8f6f4) return Kind::mxf8f6f4;
  if (kind == tcgen05::Kind::mxf4) return Kind::mxf4;
  return kind == tcgen05::Kind::mxf4nvf4 ? Kind::mxf4nvf4 : Kind::none;
}

}  // namespace

Form logical_form(const tcgen05::Form& mma) {
  const tcgen05::Product& product = mma.product;
  return {.shape = product.shape,
          .d = product.d,
          .a = product.a,
          .b = product.b,
          .c = product.d,
          .sparsity = mma.sparse ? Sparsity::ordered : Sparsity::dense,
          .satfinite = product.saturates,
          .kind = logical_kind(mma.kind),
          .scale = product.scale,
          .scale_vec = scales_per_row(mma)};
}

Numerics numerics_for(const tcgen05::Form& mma) {
  if (mma.product.shape.k == tcgen05::deep_k)
    throw Unavailable("no source describes how tcgen05 adds 96 products, so lanewise has no model of it; use k = 64.");
  // The published models give every kind the parameters of sm_120's mma.sync, which is one block for each instruction.
  return numerics_for(logical_form(mma), Arch{120});
}

Basis basis_for(const tcgen05::Form& mma, Arch arch) {
  if (!is_float(mma.product.d)) return Basis::paper;
  if (arch.sm != 100) return Basis::inferred;
  // The few public results are too plain to tell models of the others apart.
  const bool is_recorded = !mma.sparse && !is_packed_fp4(mma.kind) && mma.product.d == Type::f32;
  return is_recorded ? Basis::public_recordings : Basis::paper;
}

void apply_negations(const tcgen05::Form& mma, const tcgen05::Options& options, Matrices& operands) {
  if (options.negate_a == options.negate_b) return;
  for (Bits& element : operands.a) element ^= sign_bit(mma.product.a);
}

Word reduced(const tcgen05::Form& load, std::span<const Word> registers) {
  const auto value = [&](Word bits) -> double {
    if (load.reduced == tcgen05::Reduced::f32) return std::bit_cast<float>(bits);
    return load.reduced == tcgen05::Reduced::u32 ? static_cast<double>(bits) : static_cast<std::int32_t>(bits);
  };
  constexpr Word nan = 0x7fffffff;
  std::optional<Word> best;
  for (Word bits : registers) {
    if (load.absolute) bits &= nan;
    if (std::isnan(value(bits))) {
      if (load.passes_nan) return nan;
    } else if (!best ||
               (load.reduction == tcgen05::Reduction::min ? value(bits) < value(*best) : value(bits) > value(*best))) {
      best = bits;
    }
  }
  return best.value_or(nan);
}

std::array<Word, 4> widened_chunk(Packing packing, std::span<const Word, 4> chunk) {
  std::array<Word, 4> words{};
  const std::size_t width = packing == Packing::none ? 8 : packing == Packing::b6x16_p32 ? 6 : 4;
  for (std::size_t bit = 0; bit < 16 * width; ++bit)
    set_bits(words, bit / width * 8 + bit % width + (width == 4 ? 2 : 0), 1, get_bits(chunk, bit, 1));
  return words;
}

Bits get_straddling(std::span<const Word> words, std::size_t bit, int width) {
  const int low = std::min<int>(width, 32 - bit % 32);
  return get_bits(words, bit, low) | (low == width ? 0 : get_bits(words, bit + low, width - low) << low);
}

void set_straddling(std::span<Word> words, std::size_t bit, int width, Bits value) {
  const int low = std::min<int>(width, 32 - bit % 32);
  set_bits(words, bit, low, value);
  if (low < width) set_bits(words, bit + low, width - low, value >> low);
}

Bits scaled_down(Type type, Bits c, int shift) {
  const double value = decode(type, c);
  if (!std::isfinite(value)) return c;
  return round_to(type, scaled(std::ldexp(value, -shift)), Rounding::rz, info(type).fraction_bits);
}

}  // namespace lw::reference
