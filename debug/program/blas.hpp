// A program's calls of cuBLAS, computed on the host.
#pragma once

#include <lanewise/debug/judge/product.hpp>
#include <lanewise/debug/program/memory.hpp>

namespace lw::debug {

class HostBlas {
 public:
  HostBlas(emulator::Device& device, ProgramMemory& memory, bool is_whole)
      : device_(device), memory_(memory), is_whole_(is_whole) {}

  /// Sums are in f32, or in f64 for f64 and integers. Throws BadInput for what cuBLAS refuses, or would overrun.
  void compute(const protocol::GemmRequest& request);
  /// Whether the call's beta would show in its result, as it does not on a C of zeros. A sample of C decides.
  bool adds_c(const protocol::GemmRequest& request);

  std::int64_t skipped = 0;  ///< Calls that would have taken too long.

 private:
  void compute_batch(const protocol::GemmRequest& r, std::int64_t batch, bool skips);

  emulator::Device& device_;
  ProgramMemory& memory_;
  bool is_whole_;
  double spent_ = 0;
  std::map<std::string, ProgramMemory::Snapshot> done_;  ///< The memory as each distinct call left it.
};

/// What a call asks for, turned so that its A is the one at `a`. The matrices have no bytes.
Product product_of(const protocol::GemmRequest& request, Address a);

/// Whether two products take the same elements of A and B, with the same scales.
bool has_same_terms(const Product& x, const Product& y);

}  // namespace lw::debug
