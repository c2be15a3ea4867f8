// Whether a timed loop's SASS holds what its probe names.
#pragma once

#include <span>
#include <string>

#include <lanewise/microbench/listing.hpp>

namespace lw::microbench {

/// One iteration of the timed loop runs `count` instructions that `mnemonic` matches.
struct Claim {
  std::string mnemonic;  ///< Such as "LDSM" or "LDS.128".
  int count = 1;
  bool or_more = false;  ///< For an emulation's ordinary instructions, which the loop's own may join.
};

struct Proof {
  std::string refusal;        ///< Why a figure from this kernel would mislead. Empty if every claim holds.
  std::string sass;           ///< The mnemonics that the exact claims found.
  bool calls_driver = false;  ///< The refusal is only that part of the loop cannot be read.
};

/// The timed code lies between a Stopwatch's readings.
Proof prove(Listing kernel, std::span<const Claim> claims);

}  // namespace lw::microbench
