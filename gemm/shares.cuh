#pragma once

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw::gemm {

/// `total` steps dealt into `parts` runs, none empty, whose lengths differ by at most one.
class Shares {
 public:
  LW_HD constexpr Shares(int total, int parts) : least_(total / parts), longer_(total % parts) {}

  [[nodiscard]] LW_HD constexpr int begin(int part) const { return part * least_ + (part < longer_ ? part : longer_); }
  [[nodiscard]] LW_HD constexpr int owner(int step) const {
    return step < longer_ * (least_ + 1) ? step / (least_ + 1) : (step - longer_) / least_;
  }

 private:
  int least_;
  int longer_;
};

}  // namespace lw::gemm
