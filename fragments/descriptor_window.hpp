#pragma once

#include <lanewise/fragments/descriptor.cuh>

namespace lw {

/// The shared memory that a descriptor's fields can address.
inline constexpr int descriptor_window_bytes = Descriptor::decode(~DoubleWord{0}).start + chunk_bytes;

}  // namespace lw
