#include <lanewise/runtime/tensor_map.hpp>

#include <bit>

#include <lanewise/runtime/context.hpp>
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

}  // namespace lw::runtime
