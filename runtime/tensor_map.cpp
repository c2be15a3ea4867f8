#include <lanewise/runtime/tensor_map.hpp>

#include <fmt/core.h>
#include <bit>
#include <cstdint>

#include <lanewise/fragments/shared_tile.cuh>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/driver.hpp>

namespace lw::runtime {
namespace {

/// Only the size matters to a copy, but NaN fill, reductions and rounding to tf32 need the real type.
CUtensorMapDataType data_type(const TensorMap2d& tensor) {
  const Type type = tensor.type;
  if (tensor.is_integer && bits(type) == 64)
    return tensor.is_signed ? CU_TENSOR_MAP_DATA_TYPE_INT64 : CU_TENSOR_MAP_DATA_TYPE_UINT64;
  if (tensor.is_integer && bits(type) == 32)
    return tensor.is_signed ? CU_TENSOR_MAP_DATA_TYPE_INT32 : CU_TENSOR_MAP_DATA_TYPE_UINT32;
  if (type == Type::f16) return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
  if (type == Type::bf16) return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
  if (type == Type::tf32) return CU_TENSOR_MAP_DATA_TYPE_TFLOAT32;
  if (type == Type::f64) return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
  if (bits(type) == 32) return is_float(type) ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32 : CU_TENSOR_MAP_DATA_TYPE_UINT32;
  return bits(type) == 16 ? CU_TENSOR_MAP_DATA_TYPE_UINT16 : CU_TENSOR_MAP_DATA_TYPE_UINT8;
}

CUtensorMapSwizzle swizzle(int bytes) {
  if (bytes == 128) return CU_TENSOR_MAP_SWIZZLE_128B;
  if (bytes == 64) return CU_TENSOR_MAP_SWIZZLE_64B;
  return bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B : CU_TENSOR_MAP_SWIZZLE_NONE;
}

CUtensorMapL2promotion promotion(int bytes) {
  if (bytes == 256) return CU_TENSOR_MAP_L2_PROMOTION_L2_256B;
  if (bytes == 128) return CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
  return bytes == 64 ? CU_TENSOR_MAP_L2_PROMOTION_L2_64B : CU_TENSOR_MAP_L2_PROMOTION_NONE;
}

void ensure_context_of(const void* memory) {
  if (detail::current_context() != nullptr) return;
  cudaPointerAttributes attributes{};
  detail::check(cudaPointerGetAttributes(&attributes, memory), "cudaPointerGetAttributes");
  detail::ensure_context(attributes.device);
}

}  // namespace

TensorMap encode(const TensorMap2d& tensor) {
  check_rules(tensor);
  ensure_context_of(tensor.base);
  const cuuint64_t extents[] = {tensor.cols, tensor.rows};
  const cuuint64_t pitch = tensor.pitch_bytes;
  const cuuint32_t box[] = {static_cast<cuuint32_t>(tensor.box_cols), static_cast<cuuint32_t>(tensor.box_rows)};
  const cuuint32_t steps[] = {1, 1};
  const auto fill =
      tensor.fill_nan ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA : CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
  CUtensorMap map{};
  detail::check(
      detail::driver().encode_tensor_map(&map, data_type(tensor), 2, const_cast<void*>(tensor.base), extents, &pitch,
                                         box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle(tensor.swizzle_bytes),
                                         promotion(tensor.l2_promotion_bytes), fill),
      "cuTensorMapEncodeTiled");
  return std::bit_cast<TensorMap>(map);
}

namespace {

// Which tensors and boxes TMA takes. It needs no GPU.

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
