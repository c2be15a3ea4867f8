// The arithmetic of tcgen05.mma. No GPU of ours has run it: docs/evidence.md says what it rests on.
#pragma once

#include <lanewise/ptx_atoms/tcgen05/form.cuh>
#include <lanewise/reference/multiply.hpp>

namespace lw::reference {

/// An mma's product as a `Form`, for everything that works on logical matrices. It has no registers or spelling.
Form logical_form(const tcgen05::Form& mma);

/// Throws Unavailable for a depth of 96, whose arithmetic no source describes.
Numerics numerics_for(const tcgen05::Form& mma);
Basis basis_for(const tcgen05::Form& mma, Arch arch);

/// C times 2^-`shift`, as `scale-input-d` asks. No source says how a subnormal result is rounded: here, toward zero.
Bits scaled_down(Type type, Bits c, int shift);

}  // namespace lw::reference
