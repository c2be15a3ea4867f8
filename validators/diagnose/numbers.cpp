#include <lanewise/validators/diagnose/numbers.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/formats/array.hpp>
#include <lanewise/formats/elements.hpp>
#include <lanewise/formats/files.hpp>
#include <lanewise/formats/lane_dump.hpp>
#include <lanewise/formats/printed_precision.hpp>
#include <lanewise/formats/text.hpp>
#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/reference/numbers.hpp>
#include <lanewise/validators/image_order.hpp>

namespace lw::validators::diagnose {
namespace {

Matrix read_matrix(const std::filesystem::path& path, Type type = Type::none) {
  const auto [array, is_printed] = formats::read_array_file(path);
  if (array.items.empty()) throw BadInput(fmt::format("{} holds no numbers.", path.string()));
  const std::size_t cols = array.shape.empty() ? 1 : array.shape.back();
  Matrix matrix{static_cast<int>(array.items.size() / cols), static_cast<int>(cols)};
  const bool patterns = formats::holds_bit_patterns(array, type);
  for (std::size_t i = 0; i < array.items.size(); ++i) {
    matrix.values.push_back(patterns ? reference::decode(type, array.items[i]) : array.value(i));
  }
  if (!patterns && is_printed) matrix.precision = formats::printed_precision(matrix.values);
  return matrix;
}

std::string shape_of(const Matrix& matrix) { return fmt::format("{}x{}", matrix.rows, matrix.cols); }

Matrix product(const Numbers& numbers, const Matrix& a, const Matrix& b) {
  Matrix d{a.rows, b.cols, numbers.c ? numbers.c->values : std::vector<double>(std::size_t{1} * a.rows * b.cols)};
  for (int row = 0; row < a.rows; ++row) {
    for (int k = 0; k < a.cols; ++k) {
      for (int col = 0; col < b.cols; ++col) d.values[d.index(row, col)] += a(row, k) * b(k, col);
    }
  }
  return d;
}

void read_intent(const Paths& paths, Numbers& numbers) {
  const Form form = numbers.form.value_or(Form{});
  if (paths.a.empty() != paths.b.empty() || (paths.a.empty() && paths.expected.empty())) {
    throw BadInput("say what the result should be: give --expected, or both --a and --b.");
  }
  if (!paths.expected.empty()) numbers.expected = read_matrix(paths.expected, form.d);
  if (!paths.c.empty()) numbers.c = read_matrix(paths.c, form.c);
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
    numbers.expected = product(numbers, *numbers.a, *numbers.b);
  }
}

/// The form's layout of D if it has the expected shape, or without a form, that of any accumulator of that shape.
std::optional<Layout> layout_for(const Numbers& numbers) {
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

Matrix read_actual(const std::filesystem::path& path, const Numbers& numbers) {
  const Matrix& d = numbers.expected;
  const Type type = numbers.form ? numbers.form->d : Type::none;
  if (!numbers.layout) return read_matrix(path, type);
  const Layout& layout = *numbers.layout;
  const ImageOrder order = ImageOrder::of(layout);
  const int per_lane = order.per_lane();
  const std::string bytes = formats::read_file(path);
  const auto dump = formats::is_npy(bytes)
                        ? std::nullopt
                        : formats::parse_lane_dump(formats::plain_text(bytes), layout.lane.size, per_lane);
  Matrix lanes = dump ? Matrix{layout.lane.size, per_lane, *dump} : read_matrix(path, type);
  if (dump) lanes.precision = formats::printed_precision(lanes.values);
  if (lanes.rows != layout.lane.size || lanes.cols != per_lane) return lanes;

  Matrix actual{d.rows, d.cols, lanes.values, lanes.precision};
  const int matrix_rows = numbers.form ? numbers.form->shape.m : 0;
  layout.each([&](Place place, Coord at) {
    actual.values[actual.index(at.matrix * matrix_rows + at.row, at.col)] = lanes.values[order.index(place)];
  });
  return actual;
}

}  // namespace

Numbers read_numbers(const Paths& paths, const std::optional<Form>& form) {
  if (form && !is_multiply(*form)) throw BadInput("--form takes an mma or wgmma form, such as m16n8k16.f16.");
  Numbers numbers{.form = form};
  read_intent(paths, numbers);
  numbers.layout = layout_for(numbers);
  numbers.actual = read_actual(paths.actual, numbers);
  if (numbers.actual.values.size() != numbers.expected.values.size()) {
    throw BadInput(fmt::format("{} is {}, but D is {}. Give all of D; for a per-lane dump, every lane, and --form.",
                               paths.actual.string(), shape_of(numbers.actual), shape_of(numbers.expected)));
  }
  // Another shape of the same size is the same memory, printed in rows of another length.
  numbers.actual.rows = numbers.expected.rows;
  numbers.actual.cols = numbers.expected.cols;
  return numbers;
}

}  // namespace lw::validators::diagnose
