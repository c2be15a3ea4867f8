// The arithmetic of tcgen05.mma. No GPU of ours has run it: docs/evidence.md says what it rests on.
#pragma once

#include <array>
#include <span>

#include <lanewise/ptx_atoms/tcgen05/form.cuh>
#include <lanewise/reference/multiply.hpp>

namespace lw::reference {

/// An mma's product as a `Form`, for everything that works on logical matrices. It has no registers or spelling.
Form logical_form(const tcgen05::Form& mma);

/// Throws Unavailable for a depth of 96, whose arithmetic no source describes.
Numerics numerics_for(const tcgen05::Form& mma);
Basis basis_for(const tcgen05::Form& mma, Arch arch);

/// Changes A's signs where `options` change those of the products.
void apply_negations(const tcgen05::Form& mma, const tcgen05::Options& options, Matrices& operands);

/// What `ld.red` gives for one thread's registers.
Word reduced(const tcgen05::Form& load, std::span<const Word> registers);

/// What a cp makes of 16 bytes of its source.
std::array<Word, 4> widened_chunk(Packing packing, std::span<const Word, 4> chunk);

/// As `get_bits` and `set_bits`, for packed fp6 too, which may lie across two words.
Bits get_straddling(std::span<const Word> words, std::size_t bit, int width);
void set_straddling(std::span<Word> words, std::size_t bit, int width, Bits value);

/// C times 2^-`shift`, as `scale-input-d` asks. No source says how a subnormal result is rounded: here, toward zero.
Bits scaled_down(Type type, Bits c, int shift);

}  // namespace lw::reference
