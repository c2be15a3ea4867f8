// Tensors as DLPack describes them, for lanewise/_tensor.py.
#include <nanobind/ndarray.h>
#include <algorithm>
#include <cstdint>
#include <utility>

#include <lanewise/gemm/config/config.cuh>
#include <lanewise/ptx_atoms/types.cuh>

#include "bindings.hpp"

namespace lw::python {
namespace {

using Code = nb::dlpack::dtype_code;
constexpr std::pair<Code, Type> known[] = {{Code::Bfloat, Type::bf16}, {Code::Float, Type::f16},
                                           {Code::Float, Type::f32},   {Code::Float, Type::f64},
                                           {Code::Int, Type::s8},      {Code::Int, Type::s32}};

/// fp8 comes as bytes, and is named in Python: PyTorch up to 2.9 cannot export it.
constexpr bool is_known(Type type) {
  return is_fp8(type) || std::ranges::count(known, gemm::held_type(type), &std::pair<Code, Type>::second) == 1;
}
static_assert(std::ranges::all_of(gemm::input_types, is_known) && std::ranges::all_of(gemm::output_types, is_known));

Type type_of(nb::dlpack::dtype dtype) {
  for (const auto& [code, type] : known) {
    if (dtype.code == static_cast<int>(code) && dtype.bits == bits(type) && dtype.lanes == 1) return type;
  }
  return Type::none;
}

nb::dict read_dlpack(const nb::ndarray<nb::ro>& tensor) {
  nb::list shape;
  nb::list strides;
  for (std::size_t axis = 0; axis < tensor.ndim(); ++axis) {
    shape.append(tensor.shape(axis));
    strides.append(tensor.stride(axis));
  }
  const bool on_gpu = is_one_of(tensor.device_type(), nb::device::cuda::value, nb::device::cuda_managed::value);
  nb::dict fields;
  fields["address"] = reinterpret_cast<std::uintptr_t>(tensor.data());
  fields["shape"] = nb::tuple(shape);
  fields["strides"] = nb::tuple(strides);
  fields["dtype"] = name(type_of(tensor.dtype()));
  fields["item_bytes"] = tensor.itemsize();
  fields["gpu"] = on_gpu ? tensor.device_id() : -1;
  return fields;
}

}  // namespace

void define_dlpack(nb::module_& module) { module.def("read_dlpack", read_dlpack, nb::arg().noconvert()); }

}  // namespace lw::python
