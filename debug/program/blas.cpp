#include <lanewise/debug/program/blas.hpp>

#include <fmt/core.h>
#include <cmath>
#include <cstring>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/reference/numbers.hpp>
#include <lanewise/support/parallel.hpp>

namespace lw::debug {
namespace {

using protocol::GemmOperand;
using protocol::GemmRequest;

/// In multiply-adds. A larger call is for a problem whose kernels are sampled, so that nothing is compared with it.
constexpr double largest_host_gemm = 0x1p32;
constexpr double most_host_gemm_work = 0x1p35;
constexpr std::int64_t sampled_addends = 1 << 14;

/// One batch of an operand, in device memory.
class BlasMatrix {
 public:
  BlasMatrix(const GemmOperand& operand, std::int64_t rows, std::int64_t cols, std::int64_t batch)
      : of_(operand),
        size_(emulator::storage_bits(operand.type) / 8),
        start_(operand.address + batch * operand.batch_stride * size_),
        bytes_(((rows - 1) * operand.row_stride + (cols - 1) * operand.col_stride + 1) * size_) {
    const std::int64_t ld = std::max(operand.row_stride, operand.col_stride);
    if (std::min(operand.row_stride, operand.col_stride) != 0 &&
        ld < (operand.row_stride == 1 ? (operand.col_stride == 1 ? std::min(rows, cols) : rows) : cols))
      throw BadInput(fmt::format("a leading dimension of {} is too small for a {}x{} matrix.", ld, rows, cols));
  }

  void open(emulator::Device& device) { data_ = const_cast<std::uint8_t*>(device.read(start_, bytes_).data()); }
  void open_to_write(ProgramMemory& memory) { data_ = memory.write(start_, bytes_).data(); }

  [[nodiscard]] double get(std::int64_t row, std::int64_t col) const {
    std::uint64_t bits = 0;
    std::memcpy(&bits, at(row, col), size_);
    return reference::decode(of_.type, bits);
  }
  void set(std::int64_t row, std::int64_t col, double value) const {
    const std::uint64_t bits = is_float(of_.type) ? reference::encode(of_.type, value) : std::llrint(value);
    std::memcpy(at(row, col), &bits, size_);
  }

 private:
  [[nodiscard]] std::uint8_t* at(std::int64_t row, std::int64_t col) const {
    return data_ + (row * of_.row_stride + col * of_.col_stride) * size_;
  }

  GemmOperand of_;
  std::int64_t size_;
  Address start_;
  std::size_t bytes_;
  std::uint8_t* data_ = nullptr;
};

/// Each sum takes its terms in order of k. `finish` gets a row, a column and their sum.
template <class Number, class Finish>
void multiply_on_host(const GemmRequest& r, const BlasMatrix& a, const BlasMatrix& b, Finish finish) {
  constexpr std::int64_t strip = 32;
  std::vector<Number> rows(r.m * r.k);
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) rows[i] = static_cast<Number>(a.get(i / r.k, i % r.k));
  support::parallel_for(ceil_div(r.n, strip), [&](std::size_t job) {
    const std::int64_t left = static_cast<std::int64_t>(job) * strip;
    const std::int64_t width = std::min(strip, r.n - left);
    std::vector<std::array<Number, strip>> lines(r.k);
    for (std::int64_t i = 0; i < r.k * width; ++i)
      lines[i / width][i % width] = static_cast<Number>(b.get(i / width, left + i % width));
    for (std::int64_t row = 0; row < r.m; ++row) {
      std::array<Number, strip> sums{};
      for (std::int64_t k = 0; k < r.k; ++k) {
        const Number x = rows[row * r.k + k];
#pragma GCC unroll 32
        for (std::int64_t j = 0; j < strip; ++j) sums[j] += x * lines[k][j];
      }
      for (std::int64_t j = 0; j < width; ++j) finish(row, left + j, sums[j]);
    }
  });
}

Matrix matrix_of(const GemmOperand& operand, const char* name, std::int64_t rows, std::int64_t cols) {
  const bool by_rows = operand.col_stride == 1 && (operand.row_stride > 1 || cols == 1);
  return {{.name = name,
           .type = emulator::ElementType::named(lw::name(operand.type)).value_or(emulator::ElementType{}),
           .rows = static_cast<int>(rows),
           .cols = static_cast<int>(cols),
           .order = by_rows ? Order::row : Order::col,
           .pitch = static_cast<int>(by_rows ? operand.row_stride : operand.col_stride),
           .address = operand.address}};
}

}  // namespace

/// A call that it `skips` is still checked.
void HostBlas::compute_batch(const GemmRequest& r, std::int64_t batch, bool skips) {
  BlasMatrix a(r.a, r.m, r.k, batch);
  BlasMatrix b(r.b, r.k, r.n, batch);
  BlasMatrix c(r.c, r.m, r.n, batch);
  BlasMatrix d(r.d, r.m, r.n, batch);
  std::optional<BlasMatrix> bias;
  if (r.k > 0) a.open(device_);
  if (r.k > 0) b.open(device_);
  if (r.beta != 0) c.open(device_);
  if (r.bias.address != 0) bias.emplace(r.bias, r.m, 1, 0).open(device_);
  d.open_to_write(memory_);
  const auto finish = [&](std::int64_t row, std::int64_t col, double sum) {
    const double value = r.alpha * sum + (r.beta == 0 ? 0 : r.beta * c.get(row, col)) + (bias ? bias->get(row, 0) : 0);
    d.set(row, col, r.relu ? std::max(value, 0.0) : value);
  };
  if (skips) return;
  if (r.a.type == Type::f64 || !is_float(r.a.type)) {
    multiply_on_host<double>(r, a, b, finish);
  } else {
    multiply_on_host<float>(r, a, b, finish);
  }
}

void HostBlas::compute(const GemmRequest& r) {
  if (std::min({r.m, r.n, r.k, r.batches}) < 0) throw BadInput("a size is negative.");
  if (r.m == 0 || r.n == 0) return;
  const std::vector<Address> touched{r.a.address, r.b.address, r.c.address, r.d.address, r.bias.address};
  std::string key = fmt::format("{} {} {} {} {} {} {}", r.m, r.n, r.k, r.batches, r.alpha, r.beta, r.relu);
  for (const GemmOperand* one : {&r.a, &r.b, &r.c, &r.d, &r.bias})
    key += fmt::format(" {} {} {} {} {}", one->address, one->row_stride, one->col_stride, one->batch_stride,
                       name(one->type));
  const bool adds_to_itself = r.beta != 0 && device_.find(r.c.address) == device_.find(r.d.address);
  if (!adds_to_itself && done_.contains(key) && memory_.matches(done_[key])) return;
  const double work = 1.0 * r.m * r.n * r.k * r.batches;
  const bool skips = !is_whole_ && (work > largest_host_gemm || spent_ + work > most_host_gemm_work);
  for (std::int64_t batch = 0; batch < r.batches; ++batch) compute_batch(r, batch, skips);
  if (skips) {
    ++skipped;
    memory_.incomplete.insert(device_.find(r.d.address)->address);
    return;
  }
  spent_ += work;
  if (!adds_to_itself) done_[key] = memory_.snapshot(touched);
}

bool HostBlas::adds_c(const GemmRequest& r) {
  if (r.beta == 0 || std::min({r.m, r.n, r.batches}) <= 0) return false;
  BlasMatrix c(r.c, r.m, r.n, 0);
  c.open(device_);
  const std::int64_t step = (r.m * r.n / sampled_addends) | 1;
  for (std::int64_t i = 0; i < r.m * r.n; i += step) {
    if (c.get(i % r.m, i / r.m) != 0) return true;
  }
  return false;
}

Product product_of(const GemmRequest& r, Address a) {
  const bool is_turned = r.a.address != a;
  const auto turned = [&](const Matrix& one) { return is_turned ? one.transposed() : one; };
  Product product{.a = turned(is_turned ? matrix_of(r.b, "A", r.k, r.n) : matrix_of(r.a, "A", r.m, r.k)),
                  .b = turned(is_turned ? matrix_of(r.a, "B", r.m, r.k) : matrix_of(r.b, "B", r.k, r.n)),
                  .d = turned(matrix_of(r.d, "D", r.m, r.n)),
                  .alpha = r.alpha,
                  .beta = r.beta,
                  .batches = static_cast<int>(r.batches)};
  if (r.beta != 0) product.c = turned(matrix_of(r.c, "C", r.m, r.n));
  return product;
}

bool has_same_terms(const Product& x, const Product& y) {
  const auto is_same = [&](const Matrix& one, const Matrix& other) {
    const bool has_sizes = x.is_partial ? one.rows <= other.rows && one.cols <= other.cols
                                        : one.rows == other.rows && one.cols == other.cols;
    return has_sizes && one.index(one.rows - 1, 0) == other.index(one.rows - 1, 0) &&
           one.index(0, one.cols - 1) == other.index(0, one.cols - 1);
  };
  // A scale that passed through f16 on one side has been rounded.
  const auto is_near = [](double one, double other) { return std::abs(one - other) <= 1e-3 * std::abs(other); };
  const bool has_scales = !x.knows_scales || (is_near(x.alpha.value_or(1), y.alpha.value_or(1)) &&
                                              (!x.c || !y.c || is_near(x.beta.value_or(1), y.beta.value_or(1))));
  return is_same(x.a, y.a) && is_same(x.b, y.b) && x.a.cols == y.a.cols && has_scales;
}

}  // namespace lw::debug
