// Internal to this layer.
#pragma once

#include <span>
#include <stdexcept>

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw::microbench {

/// A probe's kernel did not give the reference's answer.
struct WrongAnswer : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws WrongAnswer, naming the first word that differs, unless `got` is `expected` over and over.
void require_words(std::span<const Word> got, std::span<const Word> expected);

}  // namespace lw::microbench
