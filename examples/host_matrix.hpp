// What the GEMM examples share: a bf16 matrix on the GPU, with its values on the host to check against.
#pragma once

#include <cstdint>
#include <cstdio>
#include <random>
#include <vector>

#include <lanewise/reference/numbers.hpp>
#include <lanewise/runtime/buffer.hpp>

class HostMatrix {
 public:
  /// Small random integers, whose sums are exact.
  HostMatrix(int rows, int cols, unsigned seed) : cols_(cols), codes_(static_cast<std::size_t>(rows) * cols) {
    std::mt19937 random(seed);
    for (std::uint16_t& code : codes_) code = encode(static_cast<double>(random() % 5) - 2);
    device_.upload(codes_);
  }

  [[nodiscard]] void* data() const { return device_.data(); }
  double operator()(int row, int col) const {
    return lw::reference::decode(lw::Type::bf16, codes_[static_cast<std::size_t>(row) * cols_ + col]);
  }

  /// Compares the GPU's copy with `expected(row, col)`, rounded to bf16, and returns an exit status.
  template <class Expected>
  int check(const Expected& expected) {
    device_.download(codes_);
    int wrong = 0;
    for (int i = 0; i < static_cast<int>(codes_.size()); ++i) {
      const double wanted = lw::reference::decode(lw::Type::bf16, encode(expected(i / cols_, i % cols_)));
      wrong += (*this)(i / cols_, i % cols_) != wanted ? 1 : 0;
    }
    std::printf("%d of %zu elements are wrong\n", wrong, codes_.size());
    return wrong == 0 ? 0 : 1;
  }

 private:
  static std::uint16_t encode(double value) {
    return static_cast<std::uint16_t>(lw::reference::encode(lw::Type::bf16, value));
  }

  int cols_;
  std::vector<std::uint16_t> codes_;
  lw::runtime::Buffer<std::uint16_t> device_{codes_.size()};
};
