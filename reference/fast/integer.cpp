#include <limits>

#include <lanewise/reference/fast/kernels.hpp>
#include <lanewise/reference/fast/lanes.hpp>
#include <lanewise/reference/multiply.hpp>
#include <lanewise/reference/sparsity.hpp>

namespace lw::reference::fast {
namespace {

LW_INLINE void decode_all(Type type, std::span<const Bits> elements, int* values) {
  const auto mask = static_cast<Word>(low_bits(bits(type)));
  const auto sign = static_cast<Word>(sign_bit(type));
  for (std::size_t i = 0; i < elements.size(); i += width) {
    store(values + i, ((load_bits(&elements[i]) & mask) ^ sign) - sign);
  }
}

LW_INLINE Words add(const Words& c, const Words& sum, bool clamps) {
  const Words wrapped = c + sum;
  if (!clamps) return wrapped;
  const Words limit = (c >> 31) + Word{std::numeric_limits<int>::max()};
  return reinterpret<Ints>((c ^ wrapped) & (sum ^ wrapped)) < 0 ? limit : wrapped;
}

/// The products of one instruction cannot overflow an int by themselves.
LW_CLONED("avx2") void multiply_integers(const FastMultiply& problem, std::span<int> scratch) {
  const Form& form = problem.form;
  int* a = scratch.data();
  int* b = a + problem.operands.a.size();
  decode_all(form.a, problem.operands.a, a);
  decode_all(form.b, problem.operands.b, b);
  const int n = form.shape.n;
  const int products = stored_k(form);
  const bool clamps = form.satfinite && problem.numerics.clamp != Clamp::never;
  std::array<int, detail::most_products> columns{};
  for (int row = 0; row < form.shape.m; ++row) {
    if (row == 0 || is_sparse(form)) dense_columns(form, problem.operands.metadata, row, columns);
    const int* a_row = &a[static_cast<std::size_t>(row) * products];
    for (int col = 0; col < n; col += width) {
      Ints sum{};
      if (form.bit_op == BitOp::xor_popc) {
        for (int i = 0; i < products; ++i) sum += load<Ints>(&b[i * n + col]) ^ a_row[i];
      } else {
        for (int i = 0; i < products; ++i) sum += load<Ints>(&b[columns[i] * n + col]) * a_row[i];
      }
      Bits* d = &problem.d[row * n + col];
      store_bits(d, add(load_bits(d), reinterpret<Words>(sum), clamps));
    }
  }
}

}  // namespace

bool try_integer(const FastMultiply& problem) {
  if (problem.form.satfinite && problem.numerics.clamp == Clamp::each_block) return false;
  std::vector<int> scratch(problem.operands.a.size() + problem.operands.b.size());
  multiply_integers(problem, scratch);
  return true;
}

}  // namespace lw::reference::fast
