// What the forms of an instruction family have in common. Code asks for the trait that it depends on, so that a new
// family is a row here and not a new case everywhere.
#pragma once

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw {

enum class Family : unsigned char { mma, wgmma, ldmatrix, stmatrix, movmatrix, cp_async, bulk_copy, mbarrier };

enum class Purpose : unsigned char { multiply, matrix_move, copy, synchronise };

/// The threads that run one instruction together.
enum class Issuer : unsigned char { thread, warp, warpgroup };

/// Where a multiply's operand lives.
enum class Storage : unsigned char { none, registers, shared, registers_or_shared };

struct FamilyTraits {
  Purpose purpose = Purpose::multiply;
  Issuer issuer = Issuer::warp;
  Storage a = Storage::none;
  Storage b = Storage::none;
  bool is_asynchronous = false;       ///< Its result may be used only after a wait.
  bool sums_in_place = false;         ///< It adds to D, or overwrites it, and has no separate C.
  bool has_any_width = false;         ///< Its forms differ in n, in steps of 8 or 16.
  bool is_bound_to_one_arch = false;  ///< Only its first architecture has it, under a target such as sm_90a.
};

LW_HD constexpr FamilyTraits traits(Family family) {
  switch (family) {
    case Family::mma:
      return {.a = Storage::registers, .b = Storage::registers};
    case Family::wgmma:
      return {.issuer = Issuer::warpgroup,
              .a = Storage::registers_or_shared,
              .b = Storage::shared,
              .is_asynchronous = true,
              .sums_in_place = true,
              .has_any_width = true,
              .is_bound_to_one_arch = true};
    case Family::ldmatrix:
    case Family::stmatrix:
    case Family::movmatrix:
      return {.purpose = Purpose::matrix_move};
    case Family::cp_async:
    case Family::bulk_copy:
      return {.purpose = Purpose::copy, .issuer = Issuer::thread, .is_asynchronous = true};
    case Family::mbarrier:
      return {.purpose = Purpose::synchronise, .issuer = Issuer::thread};
  }
  return {};
}

}  // namespace lw
