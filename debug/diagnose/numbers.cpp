#include <lanewise/debug/diagnose/numbers.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cmath>

#include <lanewise/arrays/array.hpp>
#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/reference/images.hpp>
#include <lanewise/reference/numbers.hpp>

namespace lw::debug::diagnose {
namespace {

/// The type whose bits an array holds, or none if it holds values. `type` is what the form says, if there is one. A
/// kernel often stores its sums as `stored`, the type of its inputs.
Type type_of_bits(const arrays::Array& array, Type type, Type stored) {
  using Kind = arrays::Array::Kind;
  // PyTorch long had no uint16, so people view a bfloat16 as int16.
  const bool is_viewed = array.kind == Kind::signed_integer && array.item_bytes == 2 && is_float(type);
  if (!is_viewed && (array.kind != Kind::unsigned_integer || (array.hex_digits == 0 && !is_float(type))))
    return Type::none;
  const int width = arrays::pattern_bits(array);
  for (const Type known : {type, stored}) {
    const bool is_short = known == Type::s32 && width < 32;
    if (known != Type::none && (round_up(bits(known), 8) == width || is_short)) return known;
  }
  if (is_viewed) return Type::none;
  if (width == 64) return Type::f64;
  if (width == 32) {
    // Read as f32, small integers would all be subnormal or NaN.
    const auto is_small = [](std::uint64_t item) { return is_one_of(item >> 23, 0U, 0x1ffU); };
    const bool is_padded = bits(type) < 32 && std::ranges::max(array.items) <= reference::low_bits(bits(type));
    return is_padded && type != Type::none ? type : std::ranges::all_of(array.items, is_small) ? Type::s32 : Type::f32;
  }
  throw BadInput(fmt::format(
      "it holds {}-bit patterns of an unknown type; give a --form that has such a type, or print the values.", width));
}

/// Registers that each hold two 16-bit values, as those values.
arrays::Array unpacked(arrays::Array pairs) {
  std::vector<std::uint64_t> halves;
  for (const std::uint64_t pair : pairs.items) halves.insert(halves.end(), {pair & 0xffff, pair >> 16});
  pairs.shape.back() *= 2;
  return {pairs.kind, 2, pairs.shape, halves};
}

Matrix read_matrix(const std::filesystem::path& path, Type type, Type stored = Type::none,
                   const arrays::ExpectedShape& expected = {}) {
  auto [array, is_printed] = arrays::read_array_file(path, expected);
  if (array.items.empty()) throw BadInput(fmt::format("{} holds no numbers.", path.string()));
  if (array.hex_digits > 4 && 2 * array.items.size() == expected.rows * expected.cols &&
      (is_half(type) || is_half(stored))) {
    array = unpacked(std::move(array));
  }
  const std::size_t cols = array.shape.empty() ? 1 : array.shape.back();
  Matrix matrix{static_cast<int>(array.items.size() / cols), static_cast<int>(cols)};
  Type bits_of = Type::none;
  try {
    bits_of = type_of_bits(array, type, stored);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("cannot read a matrix from {}: {}", path.string(), error.what()));
  }
  for (std::size_t i = 0; i < array.items.size(); ++i) {
    matrix.values.push_back(bits_of == Type::none ? array.value(i) : reference::decode(bits_of, array.items[i]));
  }
  if (bits_of == Type::none && is_printed) matrix.precision = arrays::printed_precision(matrix.values);
  if (array.mantissa_digits > 0 && !matrix.precision.decimals) matrix.precision = {0, array.mantissa_digits};
  return matrix;
}

std::string shape_of(const Matrix& matrix) { return fmt::format("{}x{}", matrix.rows, matrix.cols); }

using Side = arrays::ExpectedShape::Side;

/// A D that may be of this shape. With a `layout`, the file may have a row for each lane.
Matrix read_result(const std::filesystem::path& path, const UserNumbers& numbers, int rows, int cols,
                   const std::optional<Layout>& layout, Side side) {
  const Form form = numbers.form.value_or(Form{});
  Matrix lanes = read_matrix(
      path, form.d, form.a,
      {static_cast<std::size_t>(rows), static_cast<std::size_t>(cols), layout ? layout->lane.size : 0, side});
  if (!layout) return lanes;
  const reference::ImageOrder order = reference::ImageOrder::of(*layout);
  if (lanes.rows != layout->lane.size || lanes.cols != order.per_lane()) return lanes;

  Matrix d{rows, cols, lanes.values, lanes.precision};
  layout->each([&](Place place, Coord at) {
    d.values[d.index(at.matrix * form.shape.m + at.row, at.col)] = lanes.values[order.index(place)];
  });
  return d;
}

Matrix read_expected(const std::filesystem::path& path, const UserNumbers& numbers) {
  if (!numbers.form) return read_result(path, numbers, 0, 0, std::nullopt, Side::reference);
  const Geometry d = geometry(*numbers.form, Operand::d);
  return read_result(path, numbers, d.rows * d.matrices, d.cols, layout_of(d), Side::reference);
}

void read_intent(const Paths& paths, UserNumbers& numbers) {
  const Form form = numbers.form.value_or(Form{});
  if (paths.a.empty() != paths.b.empty() || (paths.a.empty() && paths.expected.empty())) {
    throw BadInput("say what the result should be: give --expected, or both --a and --b.");
  }
  if (!paths.expected.empty()) numbers.expected = read_expected(paths.expected, numbers);
  if (!paths.c.empty()) numbers.c = read_matrix(paths.c, form.c, form.a);
  if (!paths.a.empty()) {
    numbers.a = read_matrix(paths.a, form.a);
    numbers.b = read_matrix(paths.b, form.b);
    if (numbers.a->cols != numbers.b->rows) {
      throw BadInput(
          fmt::format("A is {} and B is {}; give A as MxK and B as KxN.", shape_of(*numbers.a), shape_of(*numbers.b)));
    }
  }
  const Matrix d = numbers.a && numbers.b ? Matrix{numbers.a->rows, numbers.b->cols} : numbers.expected;
  const auto require_shape = [&](const char* what, const Matrix& matrix) {
    if (shape_of(matrix) != shape_of(d))
      throw BadInput(fmt::format("{} is {}, but D is {}.", what, shape_of(matrix), shape_of(d)));
  };
  if (numbers.c) require_shape("C", *numbers.c);
  if (!paths.expected.empty()) {
    require_shape("the expected result", numbers.expected);
  } else if (numbers.a && numbers.b) {
    expect_product(numbers, *numbers.a, *numbers.b);
  }
}

/// The form's layout of D if it has the expected shape, or without a form, that of any accumulator of that shape.
std::optional<Layout> layout_for(const UserNumbers& numbers) {
  const Matrix& d = numbers.expected;
  if (numbers.form) {
    const Geometry g = geometry(*numbers.form, Operand::d);
    return g.rows * g.matrices == d.rows && g.cols == d.cols ? std::optional(layout_of(g)) : std::nullopt;
  }
  const bool fits = std::ranges::any_of(catalogue(), [&](const Form& form) {
    // Kernels often pair two mma side by side.
    const bool is_pair = form.family == Family::mma && 2 * form.shape.n == d.cols;
    return is_multiply(form) && form.shape.m == d.rows && (form.shape.n == d.cols || is_pair);
  });
  return fits ? std::optional(layout_of({Role::accumulator, d.rows, d.cols, 32})) : std::nullopt;
}

}  // namespace

void expect_product(UserNumbers& numbers, const Matrix& a, const Matrix& b) {
  Matrix d{a.rows, b.cols, numbers.c ? numbers.c->values : std::vector<double>(std::size_t{1} * a.rows * b.cols)};
  numbers.term_sizes = d.values;
  for (double& size : numbers.term_sizes) size *= size;
  for (int row = 0; row < a.rows; ++row) {
    double* sums = &d.values[d.index(row, 0)];
    double* squares = &numbers.term_sizes[d.index(row, 0)];
    for (int k = 0; k < a.cols; ++k) {
      const double factor = a(row, k);
      const double* line = &b.values[b.index(k, 0)];
      for (int col = 0; col < b.cols; ++col) {
        const double term = factor * line[col];
        sums[col] += term;
        squares[col] += term * term;
      }
    }
  }
  for (double& size : numbers.term_sizes) size = std::isfinite(size) ? std::sqrt(size) : 0;
  numbers.expected = std::move(d);
}

UserNumbers read_numbers(const Paths& paths, const std::optional<Form>& form) {
  if (form && !is_multiply(*form)) throw BadInput("--form takes an mma or wgmma form, such as m16n8k16.f16.");
  UserNumbers numbers{.form = form};
  read_intent(paths, numbers);
  numbers.layout = layout_for(numbers);
  numbers.actual =
      read_result(paths.actual, numbers, numbers.expected.rows, numbers.expected.cols, numbers.layout, Side::actual);
  if (numbers.actual.values.size() != numbers.expected.values.size()) {
    throw BadInput(fmt::format("{} is {}, but D is {}{}. Give all of D; for a per-lane dump, every lane, and --form.",
                               paths.actual.string(), shape_of(numbers.actual), shape_of(numbers.expected),
                               paths.expected.empty() ? "" : " in " + paths.expected.string()));
  }
  // Another shape of the same size is the same memory, printed in rows of another length.
  numbers.actual.rows = numbers.expected.rows;
  numbers.actual.cols = numbers.expected.cols;
  return numbers;
}

}  // namespace lw::debug::diagnose
