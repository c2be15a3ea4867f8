// What a run can find, and show.
#pragma once

#include <string>
#include <vector>

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw::emulator {

enum class FindingKind : unsigned char {
  dtype_mismatch,
  lane_mapping,
  out_of_bounds,
  misaligned,
  uninitialized,
  missing_wait,
  race,
  divergence,
  illegal_form,
  tensor_memory,  ///< It is allocated, reached or freed against the rules.
  wrong_result,
  bank_conflict,
  emulated_form,
  missing_sync,      ///< The ISA asks for a fence or a barrier that kernels are known to work without.
  uncleared_output,  ///< The result is right only if the output starts as zeros.
  rounding,          ///< The numbers differ only as the types' precision allows.
};

/// Only errors fail a command.
enum class Severity : unsigned char { error, warning, note };

constexpr Severity severity_of(FindingKind kind) {
  if (kind == FindingKind::rounding) return Severity::note;
  return is_one_of(kind, FindingKind::bank_conflict, FindingKind::emulated_form, FindingKind::missing_sync,
                   FindingKind::uncleared_output)
             ? Severity::warning
             : Severity::error;
}

/// Cells of text that show registers or shared memory.
struct Dump {
  std::string title;
  std::vector<std::string> columns;
  std::vector<std::vector<std::string>> rows;
};

}  // namespace lw::emulator
