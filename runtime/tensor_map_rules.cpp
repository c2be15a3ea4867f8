// Which tensors and boxes TMA takes. It needs no GPU.
#include <fmt/core.h>

#include <cstdint>

#include <lanewise/fragments/shared_tile.cuh>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/tensor_map.hpp>

namespace lw::runtime {
namespace {

/// `limits` fill the braces in `rule`.
template <class Value, class... Limits>
void require(bool holds, std::string_view rule, const Value& value, const Limits&... limits) {
  if (!holds)
    throw BadInput(fmt::format("TMA needs {}, but it is {}.", fmt::format(fmt::runtime(rule), limits...), value));
}

}  // namespace

void check_rules(const TensorMap2d& tensor) {
  const int box_bytes = tensor.box_cols * bits(tensor.type) / 8;
  require(is_one_of(bits(tensor.type), 8, 16, 32, 64), "an element of 8, 16, 32 or 64 bits", name(tensor.type));
  require(reinterpret_cast<std::uintptr_t>(tensor.base) % tensor_unit_bytes == 0, "a base aligned to {} bytes",
          tensor.base, tensor_unit_bytes);
  require(tensor.pitch_bytes % tensor_unit_bytes == 0, "a pitch that is a multiple of {} bytes", tensor.pitch_bytes,
          tensor_unit_bytes);
  require(tensor.pitch_bytes < std::size_t{1} << 40, "a pitch below 2^40 bytes", tensor.pitch_bytes);
  for (const std::size_t extent : {tensor.rows, tensor.cols}) {
    require(extent >= 1 && extent <= std::size_t{1} << 32, "each side of the matrix between 1 and 2^32", extent);
  }
  for (const int extent : {tensor.box_rows, tensor.box_cols}) {
    require(is_box_side(extent), "each side of the box between 1 and {}", extent, largest_box_side);
  }
  require(is_box_width(box_bytes), "a box whose width in bytes is a multiple of {}", box_bytes, tensor_unit_bytes);
  require(tensor.swizzle_bytes == 0 || is_swizzle_width(tensor.swizzle_bytes), "a swizzle of 32, 64 or 128 bytes",
          tensor.swizzle_bytes);
  require(tensor.swizzle_bytes <= chunk_bytes || box_bytes <= tensor.swizzle_bytes,
          "a box whose width in bytes is within the swizzle's span", box_bytes);
  require(is_one_of(tensor.l2_promotion_bytes, 0, 64, 128, 256), "an L2 promotion of 0, 64, 128 or 256 bytes",
          tensor.l2_promotion_bytes);
  require(!tensor.fill_nan || (is_float(tensor.type) && bits(tensor.type) >= 16),
          "a floating-point type of 16 bits or more to fill with NaN", name(tensor.type));
}

}  // namespace lw::runtime
