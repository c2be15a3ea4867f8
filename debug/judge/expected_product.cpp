// The numbers that a product should give, computed on the host.
#include <algorithm>
#include <cmath>

#include <lanewise/debug/judge/judge.hpp>
#include <lanewise/reference/numbers.hpp>
#include <lanewise/support/parallel.hpp>

namespace lw::debug {
namespace {

std::uint64_t addend_bits(const DeclaredProduct& p, int row, int col) {
  const Element own = p.addend_of(row, col);
  return p.initial_c(p.buffer(p.c).index(own.row, own.col));
}

/// An integer product wraps around, as the instructions do. Where the sum is beyond D's range and the kernel
/// saturates, the bound is as right as the wrapped value.
std::uint64_t integer_product(const DeclaredProduct& p, int row, int col, double exact) {
  const auto whole = [](const Matrix& of, std::uint64_t bits) -> std::uint64_t {
    return of.type.is_signed ? reference::sign_extended(bits, of.type.bits) : bits;
  };
  const auto factor = [](std::optional<double> scale) {
    return static_cast<std::uint64_t>(std::llround(scale.value_or(1)));
  };
  const Matrix& a = p.buffer(p.a);
  const Matrix& b = p.buffer(p.b);
  const Matrix& d = p.buffer(p.d);
  const std::uint64_t most = reference::low_bits(d.type.bits - (d.type.is_signed ? 1 : 0));
  const std::uint64_t least = d.type.is_signed ? most + 1 : 0;
  const std::uint64_t got = d.get(d.index(row, col));
  if ((got == most && exact > d.type.decode(most)) || (got == least && exact < d.type.decode(least))) return got;
  // Narrow factors cannot take a sum beyond what a double holds exactly.
  if (a.type.bits + b.type.bits <= 16 && std::abs(exact) < 0x1p53)
    return static_cast<std::int64_t>(exact) & reference::low_bits(d.type.bits);
  std::uint64_t sum = 0;
  for (int k = 0; k < a.cols; ++k) sum += whole(a, a.get(a.index(row, k))) * whole(b, b.get(b.index(k, col)));
  sum = factor(p.alpha) * sum + (p.c < 0 ? 0 : factor(p.beta) * whole(p.buffer(p.c), addend_bits(p, row, col)));
  return sum & reference::low_bits(d.type.bits);
}

/// A sum of products, and that of their squares.
std::pair<double, double> dot_product(const std::vector<double>& x, const std::vector<double>& y) {
  constexpr std::size_t ways = 4;  // Independent sums, which the compiler keeps in vectors.
  std::array<double, ways> sums{};
  std::array<double, ways> squares{};
  for (std::size_t k = 0; k < x.size(); k += ways) {
    for (std::size_t i = 0; i < ways; ++i) {
      const double term = x[k + i] * y[k + i];
      sums[i] += term;
      squares[i] += term * term;
    }
  }
  return {sums[0] + sums[1] + sums[2] + sums[3], squares[0] + squares[1] + squares[2] + squares[3]};
}

}  // namespace

Expected expected_product(const DeclaredProduct& p, std::vector<std::size_t> places) {
  const Matrix& d = p.buffer(p.d);
  const int depth = p.buffer(p.a).cols;
  const double alpha = p.alpha.value_or(1);
  const double beta = p.beta.value_or(1);
  const auto holds_integers = [&](int matrix) { return matrix < 0 || !is_float(p.buffer(matrix).type.format); };
  const bool is_of_integers = std::ranges::all_of(std::array{p.a, p.b, p.c, p.d}, holds_integers) &&
                              alpha == std::trunc(alpha) && beta == std::trunc(beta);
  const std::size_t count = places.size();
  Expected expected{.places = std::move(places),
                    .values = std::vector<double>(count),
                    .integers = std::vector<std::uint64_t>(is_of_integers ? count : 0),
                    .sum_errors = std::vector<double>(count)};
  // A strip of B's columns stays in the cache while the rows of A pass it.
  constexpr int strip = 64;
  std::vector<std::vector<std::size_t>> strips(ceil_div(d.cols, strip));
  for (std::size_t at = 0; at < count; ++at) strips[expected.places[at] % d.cols / strip].push_back(at);
  std::vector<std::vector<double>> rows(d.rows);
  const auto decoded = [&](std::vector<double>& line, const auto& value_at) -> const std::vector<double>& {
    if (!line.empty()) return line;
    line.resize(round_up(depth, 4));
    for (int k = 0; k < depth; ++k) line[k] = value_at(k);
    return line;
  };
  for (const std::size_t place : expected.places) {
    const auto row = static_cast<int>(place / d.cols);
    decoded(rows[row], [&](int k) { return p.buffer(p.a).value(row, k); });
  }
  support::parallel_for(strips.size(), [&](std::size_t own) {
    std::array<std::vector<double>, strip> columns;
    for (const std::size_t at : strips[own]) {
      const auto row = static_cast<int>(expected.places[at] / d.cols);
      const auto col = static_cast<int>(expected.places[at] % d.cols);
      const auto [sum, squares] =
          dot_product(rows[row], decoded(columns[col % strip], [&](int k) { return p.buffer(p.b).value(k, col); }));
      const double added = p.c < 0 ? 0 : beta * p.buffer(p.c).type.decode(addend_bits(p, row, col));
      const double size = std::abs(alpha) * std::sqrt(squares + sum * sum) + std::abs(added);
      expected.sum_errors[at] = emulator::slack_share(d.type.format) * std::sqrt(depth) * size;
      expected.values[at] = alpha * sum + added;
      if (is_of_integers) expected.integers[at] = integer_product(p, row, col, expected.values[at]);
    }
  });
  return expected;
}

}  // namespace lw::debug
