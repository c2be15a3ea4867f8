#include <lanewise/reference/trace.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>
#include <tuple>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/reference/multiply.hpp>
#include <lanewise/reference/numbers.hpp>
#include <lanewise/reference/sparsity.hpp>

namespace lw::reference {
namespace {

using Operation = Step::Operation;
using Source = Term::Source;

/// What the f64 FMA a x b + c gives where its result is NaN.
Bits fma_nan(const Numerics& numerics, Bits a, Bits b, Bits c) {
  if (numerics.nan_payload == NanPayload::none) return numerics.nan;
  const Bits quiet = numerics.quiets_nan ? Bits{1} << 51 : 0;
  for (const char which : std::string_view(name(numerics.nan_payload))) {
    const Bits operand = which == 'a' ? a : which == 'b' ? b : c;
    if (std::isnan(std::bit_cast<double>(operand))) return operand | quiet;
  }
  return numerics.nan;
}

double cut(double value, Cut how) {
  if (how == Cut::toward_zero) return std::trunc(value);
  return how == Cut::down ? std::floor(value) : std::nearbyint(value);
}

bool is_subnormal(Type type, double value) { return value != 0 && std::ilogb(value) < least_exponent(type); }

/// The running sum of one element. Each step reads it as a term, and replaces it.
class Accumulation {
 public:
  Accumulation(const Form& form, const Numerics& numerics, const DotProduct& dot, std::vector<Step>* steps)
      : form_(form), numerics_(numerics), dot_(dot), steps_(steps), schedule_(numerics, size()) {}

  Bits aligned_blocks() {
    std::optional<Term> carried;
    if (numerics_.c_joins == Join::first_block) carried = c_term();
    for (int block = 0; block < schedule_.blocks; ++block) {
      start(Operation::aligned_sum, {});
      if (carried) step_.terms.push_back(*carried);
      const int end = schedule_.ends[block];
      for (int i = schedule_.begin(block); i < end; i += numerics_.group_size) {
        step_.terms.push_back(numerics_.group_size == 1 ? product_term(schedule_.order[i])
                                                        : group_term(i, std::min(numerics_.group_size, end - i)));
      }
      carried = finish(form_.d, aligned_sum());
    }
    if (numerics_.c_joins == Join::after && carried) add(form_.d, *carried, c_term(), Rounding::rn);
    return step_.result;
  }

  Bits fma_chain() {
    Term sum = c_term();
    Bits sum_bits = dot_.c;
    for (int i = 0; i < size(); ++i) {
      const Product& product = dot_.products[i];
      start(Operation::fma, {sum, product_term(i)});
      const double result = detail::host_fma(input(form_.a, product.a).value, input(form_.b, product.b).value,
                                             sum.value, numerics_.rounding);
      sum_bits = std::isnan(result) ? fma_nan(numerics_, product.a, product.b, sum_bits)
                                    : tidied(Type::f64, std::bit_cast<Bits>(result));
      sum = finish(Type::f64, sum_bits);
    }
    return sum_bits;
  }

  Bits fma_blocks() {
    Term sum = c_term();
    for (int block = 0; block < schedule_.blocks; ++block) {
      // A product of two f16 is exact in f32, so an FMA is a plain add, and one onto -0 is a multiply.
      Term chain = product_term(schedule_.begin(block));
      if (!numerics_.keeps_negative_zero) chain.value += 0.0;
      for (int i = schedule_.begin(block) + 1; i < schedule_.ends[block]; ++i) {
        chain = add(Type::f32, chain, product_term(i), numerics_.rounding);
      }
      sum = add(Type::f32, sum, chain, numerics_.rounding);
    }
    if (form_.d == Type::f32) return step_.result;
    start(Operation::convert, {sum});
    finish(form_.d, rounded(form_.d, sum.value, numerics_.rounding));
    return step_.result;
  }

  Bits integer() {
    const bool clamps = form_.satfinite && numerics_.clamp != Clamp::never;
    const int block_size = clamps && numerics_.clamp == Clamp::each_block ? numerics_.block_size : size();
    Term carried = c_term();
    for (int i = 0; i < size();) {
      start(Operation::integer_sum, {carried});
      for (int used = 0; used < block_size && i < size(); ++used) step_.terms.push_back(product_term(i++));
      for (const Term& term : step_.terms) step_.sum += term.value;
      const double sum = clamps ? std::clamp(step_.sum, -0x1p31, 0x1p31 - 1) : step_.sum;
      carried = finish(form_.d, static_cast<Bits>(static_cast<std::int64_t>(sum)) & low_bits(32));
    }
    return step_.result;
  }

 private:
  [[nodiscard]] int size() const { return static_cast<int>(dot_.products.size()); }

  /// A subnormal is not normalised: it has its format's least exponent.
  static Term number(Type type, double value) {
    const bool has_exponent = is_float(type) && value != 0 && std::isfinite(value);
    return {.value = value, .exponent = has_exponent ? std::max(std::ilogb(value), least_exponent(type)) : 0};
  }

  [[nodiscard]] Term input(Type type, Bits bits) const {
    double value = decode(type, bits);
    if (numerics_.flushes_inputs && is_float(type) && !std::isnan(value) && is_subnormal(type, value)) value *= 0;
    return number(numerics_.widens_to_f16 && lw::bits(type) <= 8 ? Type::f16 : type, value);
  }

  [[nodiscard]] Term c_term() const {
    Term term = input(form_.c, dot_.c);
    term.source = Source::c;
    return term;
  }

  static Term times(Term x, Term y) { return {.value = x.value * y.value, .exponent = x.exponent + y.exponent}; }

  [[nodiscard]] Term scale(const Product& product) const {
    if (!is_block_scaled(form_)) return {.value = 1};
    return times(number(form_.scale, decode(form_.scale, product.scale_a)),
                 number(form_.scale, decode(form_.scale, product.scale_b)));
  }

  [[nodiscard]] Term unscaled(const Product& product) const {
    if (form_.bit_op == BitOp::xor_popc) return {.value = static_cast<double>((product.a ^ product.b) & 1)};
    return times(input(form_.a, product.a), input(form_.b, product.b));
  }

  [[nodiscard]] Term product_term(int index) const {
    Term term = times(unscaled(dot_.products[index]), scale(dot_.products[index]));
    term.index = index;
    return term;
  }

  /// A group offers only its scale factors' exponents to the alignment.
  [[nodiscard]] Term group_term(int first, int count) const {
    Term term{.index = first, .count = count, .exponent = scale(dot_.products[first]).exponent};
    term.aligns_at_zero = numerics_.aligning_groups == AligningGroups::all;
    for (int i = first; i < first + count; ++i) {
      const double product = product_term(i).value;
      term.value += product;
      if (product != 0 && numerics_.aligning_groups == AligningGroups::nonzero_product) term.aligns_at_zero = true;
    }
    return term;
  }

  void start(Operation operation, std::initializer_list<Term> terms) {
    step_.operation = operation;
    step_.terms = terms;
    step_.exponent = 0;
    step_.sum = 0;
  }

  Term finish(Type type, Bits result) {
    step_.type = type;
    step_.result = result;
    Term term = number(type, decode(type, result));
    term.source = Source::earlier_step;
    if (steps_ == nullptr) return term;
    if (step_.operation != Operation::aligned_sum) {
      for (Term& addend : step_.terms) addend.kept = addend.value;
    }
    term.index = static_cast<int>(steps_->size());
    steps_->push_back(step_);
    return term;
  }

  /// Applies the rules for subnormal results and for -0 to a result that is not NaN.
  [[nodiscard]] Bits tidied(Type type, Bits result) const {
    if (numerics_.flushes_results && is_subnormal(type, decode(type, result))) result &= sign_bit(type);
    return result == sign_bit(type) && !numerics_.keeps_negative_zero ? 0 : result;
  }

  [[nodiscard]] Bits special(Type type, double value) const {
    if (!std::isnan(value)) return encode(type, value);
    return type == form_.d ? numerics_.nan & low_bits(bits(type)) : canonical_nan(type);
  }

  [[nodiscard]] Bits rounded(Type type, double value, Rounding rounding) const {
    if (!std::isfinite(value)) return special(type, value);
    return tidied(type, round_to(type, scaled(value), rounding, info(type).fraction_bits));
  }

  /// An IEEE add in f32 or f16. A double has over twice their bits, so that rounding twice the same way is harmless.
  Term add(Type type, Term x, Term y, Rounding rounding) {
    start(Operation::add, {x, y});
    return finish(type, rounded(type, detail::host_fma(x.value, 1, y.value, rounding), rounding));
  }

  Bits aligned_sum() {
    double plain_sum = 0;  // Tells only whether the sum is infinite or NaN.
    step_.exponent = numerics_.exponent_floor;
    for (Term& term : step_.terms) {
      plain_sum += term.kept = term.value;
      if (term.aligns()) step_.exponent = std::max(step_.exponent, term.exponent);
    }
    if (!std::isfinite(plain_sum)) return special(form_.d, step_.sum = plain_sum);

    const int unit_exponent = step_.exponent - numerics_.alignment_bits;
    const double unit = std::ldexp(1.0, unit_exponent);
    std::int64_t units = 0;
    bool all_negative = true;
    for (Term& term : step_.terms) {
      const double whole = cut(term.value / unit, numerics_.cut);
      term.kept = whole * unit;
      units += static_cast<std::int64_t>(whole);
      all_negative = all_negative && std::signbit(term.value);
    }
    step_.sum = static_cast<double>(units) * unit;
    return block_result({units < 0 || all_negative, static_cast<Bits>(std::abs(units)), unit_exponent});
  }

  /// Unlike IEEE 754, a tensor core overflows to infinity even though it rounds toward zero.
  [[nodiscard]] Bits block_result(Scaled sum) const {
    const Type type = form_.d;
    const Bits result = round_to(type, sum, numerics_.rounding, numerics_.result_bits);
    const bool too_large = sum.magnitude != 0 &&
                           static_cast<int>(std::bit_width(sum.magnitude)) - 1 + sum.exponent > greatest_exponent(type);
    if (!too_large && (result & ~sign_bit(type)) != infinity(type)) return tidied(type, result);
    const Bits finite = largest(type) & ~low_bits(info(type).fraction_bits - numerics_.result_bits);
    return (result & sign_bit(type)) | (numerics_.overflow == Overflow::infinity ? infinity(type) : finite);
  }

  const Form& form_;
  const Numerics& numerics_;
  const DotProduct& dot_;
  std::vector<Step>* steps_;
  detail::SumSchedule schedule_;
  Step step_;
};

}  // namespace

DotProduct dot_product(const Form& form, const Matrices& operands, Coord element, const Immediates& immediates) {
  require_sizes(form, operands);
  const auto [row, col, matrix] = element;
  const Extent d = extent(form, Operand::d);
  if (row < 0 || row >= d.rows || col < 0 || col >= d.cols || matrix < 0 || matrix >= d.matrices) {
    throw BadInput(fmt::format("D has no element {},{}: its rows run from 0 to {} and its columns from 0 to {}.", row,
                               col, d.rows - 1, d.cols - 1));
  }
  const Extent a = extent(form, Operand::a);
  const Extent b = extent(form, Operand::b);
  std::array<int, detail::most_products> columns{};
  dense_columns(form, operands.metadata, row, columns);
  const Bits negate_a = immediates.negate_a ? sign_bit(form.a) : 0;
  const Bits negate_b = immediates.negate_b ? sign_bit(form.b) : 0;
  const int scales = scales_per_row(form);

  DotProduct dot{std::vector<Product>(a.cols), operands.c.empty() ? 0 : operands.c[d.index(row, col, matrix)]};
  for (int i = 0; i < a.cols; ++i) {
    const int k = columns[i];
    Product& product = dot.products[i];
    product = {k, operands.a[a.index(row, i, matrix)] ^ negate_a, operands.b[b.index(k, col, matrix)] ^ negate_b};
    if (scales == 0) continue;
    const int which = k * scales / b.rows;
    product.scale_a = operands.scale_a[row * scales + which];
    product.scale_b = operands.scale_b[b.index(which, col)];
  }
  return dot;
}

Bits accumulate(const Form& form, const Numerics& numerics, const DotProduct& dot, std::vector<Step>* steps) {
  require_usable(form, numerics);
  if (dot.products.empty() || dot.products.size() > detail::most_products) {
    throw BadInput(fmt::format("a dot product has from 1 to {} products.", detail::most_products));
  }
  Accumulation accumulation(form, numerics, dot, steps);
  switch (numerics.scheme) {
    case Scheme::aligned_blocks:
      return accumulation.aligned_blocks();
    case Scheme::fma_chain:
      return accumulation.fma_chain();
    case Scheme::fma_blocks:
      return accumulation.fma_blocks();
    case Scheme::integer:
      break;
  }
  return accumulation.integer();
}

Trace trace(const Form& form, const Numerics& numerics, const DotProduct& dot) {
  Trace traced{.dot = dot, .exact = exact_sum(form, dot)};
  traced.result = accumulate(form, numerics, dot, &traced.steps);
  return traced;
}

namespace {

/// A fixed-point number wide enough for any sum of products of doubles.
class WideSum {
 public:
  void add(double x, double y) {
    const Scaled p = scaled(x);
    const Scaled q = scaled(y);
    const int position = p.exponent + q.exponent - lowest_bit;
    const int sign = p.negative == q.negative ? 1 : -1;
    for (int bit = 0; bit < 53; ++bit) {
      if ((p.magnitude >> bit & 1) != 0) digits_[position + bit] += sign * static_cast<std::int64_t>(q.magnitude);
    }
    carry();
  }

  /// The leading 62 bits, with any that follow folded into the last, so that rounding them rounds the whole sum.
  [[nodiscard]] Scaled leading_bits() const {
    const bool negative = digits_.back() < 0;
    WideSum magnitude = *this;
    if (negative) {
      for (std::int64_t& digit : magnitude.digits_) digit = -digit;
      magnitude.carry();
    }
    Scaled result{.negative = negative};
    for (int position = width - 1; position >= 0; --position) {
      const auto digit = static_cast<Bits>(magnitude.digits_[position]);
      if (result.magnitude >> 61 == 0) {
        result.magnitude <<= 1;
        result.exponent = position + lowest_bit;
      }
      result.magnitude |= digit;
    }
    return result;
  }

 private:
  static constexpr int lowest_bit = -2 * 1074;
  static constexpr int width = 2 * 1024 - lowest_bit + 16;

  /// Leaves every digit 0 or 1, but for the last, which is the sign.
  void carry() {
    for (int position = 0; position + 1 < width; ++position) {
      digits_[position + 1] += digits_[position] >> 1;
      digits_[position] &= 1;
    }
  }

  std::array<std::int64_t, width> digits_{};  ///< One for each bit.
};

/// A product's two factors, the scale factors folded exactly into the first.
std::pair<double, double> factors(const Form& form, const Product& product) {
  if (form.bit_op == BitOp::xor_popc) return {static_cast<double>((product.a ^ product.b) & 1), 1};
  const double scale =
      is_block_scaled(form) ? decode(form.scale, product.scale_a) * decode(form.scale, product.scale_b) : 1;
  return {decode(form.a, product.a) * scale, decode(form.b, product.b)};
}

}  // namespace

ExactSum exact_sum(const Form& form, const DotProduct& dot) {
  WideSum sum;
  double special = 0;
  bool all_negative = true;
  const auto add = [&](double x, double y) {
    all_negative = all_negative && std::signbit(x) != std::signbit(y);
    if (std::isfinite(x) && std::isfinite(y)) {
      sum.add(x, y);
    } else {
      special += x * y;
    }
  };
  add(decode(form.c, dot.c), 1);
  for (const Product& product : dot.products) std::apply(add, factors(form, product));
  if (special != 0) return {special, encode(form.d, special)};

  Scaled leading = sum.leading_bits();
  leading.negative = leading.negative || (all_negative && is_float(form.d));
  const auto nearest = [&](Type type) { return round_to(type, leading, Rounding::rn, info(type).fraction_bits); };
  const double value = decode(Type::f64, nearest(Type::f64));
  return {value, is_float(form.d) ? nearest(form.d) : encode(form.d, std::clamp(value, -0x1p31, 0x1p31 - 1))};
}

}  // namespace lw::reference
