// As much of PyTorch's C++ interface as the launchers in extension files commonly use. `check` compiles users' files
// against it. Every tensor lies in device memory, and bindings to Python compile to nothing.
#pragma once

#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>
#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <iostream>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <vector>

// The names and signatures are PyTorch's, and users may compile them as C++17.
// NOLINTBEGIN(misc-unused-*, misc-use-internal-linkage, modernize-use-constraints, modernize-use-ranges)
// NOLINTBEGIN(performance-unnecessary-value-param, readability-convert-member-functions-to-static)
// NOLINTBEGIN(readability-identifier-naming)

#define LANEWISE_HAS_TENSORS

namespace c10 {

using std::nullopt;
using std::optional;

/// A narrow float that computes as a float, as PyTorch's do.
template <class Native>
struct alignas(sizeof(Native)) NarrowFloat {
  Native x;
  NarrowFloat() = default;
  template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  __host__ __device__ NarrowFloat(Number value) : x(static_cast<float>(value)) {}
  __host__ __device__ NarrowFloat(Native value) : x(value) {}
  __host__ __device__ operator float() const { return static_cast<float>(x); }
  template <class Same, std::enable_if_t<std::is_same_v<Same, Native>, int> = 0>
  __host__ __device__ operator Same() const {
    return x;
  }
  __host__ __device__ NarrowFloat& operator+=(float other) { return *this = static_cast<float>(x) + other; }
  __host__ __device__ NarrowFloat& operator-=(float other) { return *this = static_cast<float>(x) - other; }
  __host__ __device__ NarrowFloat& operator*=(float other) { return *this = static_cast<float>(x) * other; }
  __host__ __device__ NarrowFloat& operator/=(float other) { return *this = static_cast<float>(x) / other; }
};
using Half = NarrowFloat<__half>;
using BFloat16 = NarrowFloat<__nv_bfloat16>;
using Float8_e4m3fn = NarrowFloat<__nv_fp8_e4m3>;
using Float8_e5m2 = NarrowFloat<__nv_fp8_e5m2>;

// clang-format off
#define LANEWISE_EACH_TYPE(X) \
  X(Byte, kUInt8, uint8_t) X(Char, kInt8, int8_t) \
  X(Short, kInt16, int16_t) X(Int, kInt32, int32_t) \
  X(Long, kInt64, int64_t) X(Half, kFloat16, c10::Half) \
  X(Float, kFloat32, float) X(Double, kFloat64, double) \
  X(Bool, kBoolean, bool) X(BFloat16, kBF16, c10::BFloat16) \
  X(Float8_e4m3fn, kE4M3, c10::Float8_e4m3fn) X(Float8_e5m2, kE5M2, c10::Float8_e5m2) \
  X(UInt16, kU16, uint16_t) X(UInt32, kU32, uint32_t) \
  X(UInt64, kU64, uint64_t)
// clang-format on

#define LANEWISE_NAME(NAME, ALIAS, T) NAME,
enum class ScalarType { LANEWISE_EACH_TYPE(LANEWISE_NAME) };
template <ScalarType>
struct TypeOf;
#define LANEWISE_DECLARE(NAME, ALIAS, T)                                     \
  constexpr ScalarType k##NAME = ScalarType::NAME, ALIAS = ScalarType::NAME; \
  template <>                                                                \
  struct TypeOf<ScalarType::NAME> {                                          \
    using type = T;                                                          \
  };
LANEWISE_EACH_TYPE(LANEWISE_DECLARE)

/// Calls `visit` with a value of the C++ type.
template <class Visit>
auto with_type(ScalarType type, Visit visit) {
#define LANEWISE_CASE(NAME, ALIAS, T) \
  if (type == ScalarType::NAME) return visit(T{}, #NAME);
  LANEWISE_EACH_TYPE(LANEWISE_CASE)
  throw std::logic_error("no such type");
}
inline size_t elementSize(ScalarType type) {
  return with_type(type, [](auto value, const char*) { return sizeof value; });
}
inline const char* toString(ScalarType type) {
  return with_type(type, [](auto, const char* name) { return name; });
}
inline std::ostream& operator<<(std::ostream& out, ScalarType type) { return out << toString(type); }

enum class DeviceType { CPU, CUDA };
constexpr DeviceType kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA;
using DeviceIndex = int8_t;

struct Device {
  DeviceType kind;
  Device(DeviceType type, int = 0) : kind(type) {}
  Device(const char* name) : kind(std::strcmp(name, "cpu") == 0 ? kCPU : kCUDA) {}
  DeviceType type() const { return kind; }
  DeviceIndex index() const { return 0; }
  bool is_cuda() const { return kind == kCUDA; }
  bool is_cpu() const { return kind == kCPU; }
  friend bool operator==(Device x, Device y) { return x.kind == y.kind; }
  friend bool operator!=(Device x, Device y) { return x.kind != y.kind; }
  friend std::ostream& operator<<(std::ostream& out, Device one) { return out << (one.is_cuda() ? "cuda:0" : "cpu"); }
};

struct TensorOptions {
  ScalarType element = kFloat;
  TensorOptions(ScalarType type = kFloat) : element(type) {}
  TensorOptions(Device) {}
  TensorOptions(DeviceType) {}
  ScalarType dtype() const { return element; }
  ScalarType scalarType() const { return element; }
  bool is_cuda() const { return true; }
  Device device() const { return kCUDA; }
  TensorOptions dtype(ScalarType type) const { return type; }
  TensorOptions device(Device, int = 0) const { return *this; }
  TensorOptions requires_grad(bool) const { return *this; }
  friend std::ostream& operator<<(std::ostream& out, TensorOptions one) { return out << one.element; }
};
inline TensorOptions dtype(ScalarType type) { return type; }
inline TensorOptions device(Device) { return {}; }

struct IntArrayRef : std::vector<int64_t> {
  using vector::vector;
  IntArrayRef(int64_t only) : vector(1, only) {}
  IntArrayRef(const std::vector<int64_t>& values) : vector(values) {}
  std::vector<int64_t> vec() const { return *this; }
  bool equals(const IntArrayRef& other) const { return vec() == other.vec(); }
  friend std::ostream& operator<<(std::ostream& out, const IntArrayRef& values) {
    for (size_t i = 0; i < values.size(); ++i) out << (i == 0 ? "[" : ", ") << values[i];
    return out << "]";
  }
};

using Error = std::runtime_error;
template <class... Parts>
std::string str(const Parts&... parts) {
  std::ostringstream text;
  static_cast<void>((text << ... << parts));
  return text.str();
}

struct DeviceGuard {
  template <class... Anything>
  DeviceGuard(const Anything&...) {}
};
using OptionalDeviceGuard = DeviceGuard;

namespace cuda {
using CUDAGuard = DeviceGuard;
using OptionalCUDAGuard = DeviceGuard;
struct CUDAStream {
  cudaStream_t stream() const { return nullptr; }
  operator cudaStream_t() const { return nullptr; }
  void synchronize() const { cudaDeviceSynchronize(); }
};
inline CUDAStream getCurrentCUDAStream(int = 0) { return {}; }
inline CUDAStream getDefaultCUDAStream(int = 0) { return {}; }
inline DeviceIndex current_device() { return 0; }
inline void synchronize() { cudaDeviceSynchronize(); }
inline cudaDeviceProp* getCurrentDeviceProperties() {
  static cudaDeviceProp properties;
  cudaGetDeviceProperties(&properties, 0);
  return &properties;
}
inline cudaDeviceProp* getDeviceProperties(int) { return getCurrentDeviceProperties(); }
inline cublasHandle_t getCurrentCUDABlasHandle() {
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  return handle;
}
}  // namespace cuda

extern "C" void lanewise_lack(const char* what);

class Tensor {
 public:
  Tensor() = default;
  Tensor(void* start, IntArrayRef sizes, ScalarType type, IntArrayRef strides = {})
      : start_(static_cast<char*>(start)), sizes_(sizes), strides_(strides), type_(type) {
    if (!strides.empty()) return;
    strides_.assign(sizes.size(), 1);
    for (int64_t i = dim() - 1; i > 0; --i) strides_[i - 1] = strides_[i] * sizes[i];
  }
  static Tensor allocated(IntArrayRef sizes, ScalarType type) {
    Tensor made(nullptr, sizes, type);
    cudaMalloc(&made.start_, made.nbytes());
    return made;
  }

  bool defined() const { return start_ != nullptr; }
  int64_t dim() const { return sizes_.size(); }
  int64_t ndimension() const { return dim(); }
  int64_t size(int64_t axis) const { return sizes_.at(wrapped(axis)); }
  int64_t stride(int64_t axis) const { return strides_.at(wrapped(axis)); }
  const IntArrayRef& sizes() const { return sizes_; }
  const IntArrayRef& strides() const { return strides_; }
  int64_t numel() const {
    int64_t count = 1;
    for (const int64_t side : sizes_) count *= side;
    return count;
  }
  int64_t element_size() const { return elementSize(type_); }
  int64_t itemsize() const { return element_size(); }
  size_t nbytes() const { return numel() * element_size(); }
  ScalarType scalar_type() const { return type_; }
  ScalarType dtype() const { return type_; }
  TensorOptions options() const { return type_; }
  TensorOptions type() const { return type_; }
  Device device() const { return kCUDA; }
  DeviceIndex get_device() const { return 0; }
  bool is_cuda() const { return true; }
  bool is_contiguous() const {
    const Tensor dense(start_, sizes_, type_);
    for (int64_t i = 0; i < dim(); ++i) {
      if (size(i) > 1 && stride(i) != dense.stride(i)) return false;
    }
    return true;
  }

  template <class T = void>
  T* data_ptr() const {
    return reinterpret_cast<T*>(start_);
  }
  template <class T = void>
  T* mutable_data_ptr() const {
    return data_ptr<T>();
  }
  template <class T = void>
  const T* const_data_ptr() const {
    return data_ptr<T>();
  }
  template <class T>
  T* data() const {
    return data_ptr<T>();
  }
  template <class T>
  T item() const {
    return static_cast<T>(values().at(0));
  }

  Tensor view(IntArrayRef sizes) const {
    const int64_t known = Tensor(start_, sizes, type_).numel();
    std::replace(sizes.begin(), sizes.end(), int64_t{-1}, numel() / std::abs(known));
    return {start_, sizes, type_};
  }
  Tensor reshape(IntArrayRef sizes) const { return contiguous().view(sizes); }
  Tensor flatten() const { return reshape(-1); }
  Tensor transpose(int64_t x, int64_t y) const {
    Tensor turned = *this;
    std::swap(turned.sizes_[wrapped(x)], turned.sizes_[wrapped(y)]);
    std::swap(turned.strides_[wrapped(x)], turned.strides_[wrapped(y)]);
    return turned;
  }
  Tensor t() const { return transpose(0, 1); }
  Tensor cuda() const { return *this; }
  Tensor detach() const { return *this; }
  Tensor to(Device) const { return *this; }
  Tensor to(DeviceType) const { return *this; }
  Tensor to(ScalarType type) const { return type == type_ ? *this : allocated(sizes_, type).copy_(*this); }
  Tensor clone() const { return allocated(sizes_, type_).copy_(*this); }
  Tensor contiguous() const { return is_contiguous() ? *this : clone(); }
  Tensor new_empty(IntArrayRef sizes) const { return allocated(sizes, type_); }
  Tensor new_zeros(IntArrayRef sizes) const { return new_empty(sizes).zero_(); }
  const Tensor& copy_(const Tensor& from) const { return assign(from.values()); }
  const Tensor& fill_(double value) const { return assign(std::vector<double>(numel(), value)); }
  const Tensor& zero_() const { return fill_(0); }

 private:
  int64_t wrapped(int64_t axis) const { return axis < 0 ? axis + dim() : axis; }

  /// In row-major order.
  std::vector<double> values() const {
    int64_t span = 1;
    for (int64_t i = 0; i < dim(); ++i) span += (size(i) - 1) * stride(i);
    std::vector<double> all(numel());
    with_type(type_, [&](auto zero, const char*) {
      using Element = decltype(zero);
      const auto held = std::make_unique<Element[]>(span);
      cudaMemcpy(held.get(), start_, span * sizeof zero, cudaMemcpyDefault);
      for (int64_t at = 0; at < numel(); ++at) {
        int64_t offset = 0;
        for (int64_t i = dim(), rest = at; i-- > 0; rest /= size(i)) offset += rest % size(i) * stride(i);
        all[at] = static_cast<std::conditional_t<std::is_class_v<Element>, float, double>>(held[offset]);
      }
    });
    return all;
  }

  const Tensor& assign(const std::vector<double>& all) const {
    if (!is_contiguous() || static_cast<int64_t>(all.size()) != numel())
      lanewise_lack("PyTorch's writes to a tensor that is not contiguous, and its broadcasts");
    with_type(type_, [&](auto zero, const char*) {
      const auto held = std::make_unique<decltype(zero)[]>(all.size());
      std::copy(all.begin(), all.end(), held.get());
      cudaMemcpy(start_, held.get(), nbytes(), cudaMemcpyDefault);
    });
    return *this;
  }

  char* start_ = nullptr;
  IntArrayRef sizes_;
  IntArrayRef strides_;
  ScalarType type_ = kFloat;
};

inline std::optional<Device> device_of(const Tensor&) { return kCUDA; }
inline Tensor empty(IntArrayRef sizes, TensorOptions options = {}) { return Tensor::allocated(sizes, options.element); }
inline Tensor full(IntArrayRef sizes, double value, TensorOptions options = {}) {
  return empty(sizes, options).fill_(value);
}
inline Tensor zeros(IntArrayRef sizes, TensorOptions options = {}) { return full(sizes, 0, options); }
inline Tensor ones(IntArrayRef sizes, TensorOptions options = {}) { return full(sizes, 1, options); }
inline Tensor empty_like(const Tensor& other, std::optional<TensorOptions> options = {}) {
  return empty(other.sizes(), options.value_or(other.options()));
}
inline Tensor zeros_like(const Tensor& other, std::optional<TensorOptions> options = {}) {
  return empty_like(other, options).zero_();
}
inline Tensor ones_like(const Tensor& other) { return empty_like(other).fill_(1); }
inline Tensor from_blob(void* start, IntArrayRef sizes, TensorOptions options = {}) {
  return {start, sizes, options.element};
}

template <class T, bool = true>
using acc_type = std::conditional_t<std::is_class_v<T>, float, std::conditional_t<std::is_integral_v<T>, int64_t, T>>;

/// What bindings are added to. It takes anything.
struct Bindings {
  template <class... Anything>
  Bindings(const Anything&...) {}
  template <class... Anything>
  Bindings& def(const Anything&...) {
    return *this;
  }
  template <class... Anything>
  Bindings& impl(const Anything&...) {
    return *this;
  }
  Bindings doc() { return *this; }
};

}  // namespace c10

namespace at = c10;
namespace torch = c10;
namespace pybind11 {
using module = c10::Bindings;
using module_ = c10::Bindings;
using arg = c10::Bindings;
}  // namespace pybind11
namespace py = pybind11;

#define LANEWISE_JOINED(X, Y) X##Y
#define LANEWISE_BINDINGS(ID, M) [[maybe_unused]] static void LANEWISE_JOINED(lanewise_bindings_, ID)(c10::Bindings & M)
#define PYBIND11_MODULE(NAME, M) LANEWISE_BINDINGS(__COUNTER__, M)
#define TORCH_LIBRARY(NAME, M) LANEWISE_BINDINGS(__COUNTER__, M)
#define TORCH_LIBRARY_FRAGMENT(NAME, M) LANEWISE_BINDINGS(__COUNTER__, M)
#define TORCH_LIBRARY_IMPL(NAME, KEY, M) LANEWISE_BINDINGS(__COUNTER__, M)
#define TORCH_FN(...) 0

#define AT_ERROR(...) throw c10::Error(c10::str(__VA_ARGS__))
#define TORCH_CHECK(CONDITION, ...)                               \
  if (!(CONDITION)) {                                             \
    AT_ERROR("the check " #CONDITION " failed. ", ##__VA_ARGS__); \
  }
#define TORCH_CHECK_EQ(X, Y) TORCH_CHECK((X) == (Y))
#define TORCH_INTERNAL_ASSERT TORCH_CHECK
#define AT_ASSERTM TORCH_CHECK
#define AT_ASSERT TORCH_CHECK
#define C10_CUDA_CHECK(CALL) TORCH_CHECK((CALL) == cudaSuccess)
#define AT_CUDA_CHECK C10_CUDA_CHECK
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())

#define AT_DISPATCH_CASE(TYPE, ...)                    \
  case TYPE: {                                         \
    using scalar_t = typename c10::TypeOf<TYPE>::type; \
    return __VA_ARGS__();                              \
  }
#define AT_DISPATCH_SWITCH(TYPE, NAME, ...)                                   \
  [&] {                                                                       \
    switch (c10::TensorOptions(TYPE).element) {                               \
      __VA_ARGS__                                                             \
      default:                                                                \
        AT_ERROR(NAME, " is not implemented for ", c10::TensorOptions(TYPE)); \
    }                                                                         \
  }()
#define AT_DISPATCH_CASE_FLOATING_TYPES(...) \
  AT_DISPATCH_CASE(c10::kDouble, __VA_ARGS__) AT_DISPATCH_CASE(c10::kFloat, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES(TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND(X, TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(X, __VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND2(X, Y, TYPE, NAME, ...)                                     \
  AT_DISPATCH_SWITCH(TYPE, NAME,                                                                   \
                     AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(X, __VA_ARGS__) \
                         AT_DISPATCH_CASE(Y, __VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(TYPE, NAME, ...) \
  AT_DISPATCH_FLOATING_TYPES_AND(c10::kHalf, TYPE, NAME, __VA_ARGS__)
#define AT_DISPATCH_REDUCED_FLOATING_TYPES(TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME,                            \
                     AT_DISPATCH_CASE(c10::kHalf, __VA_ARGS__) AT_DISPATCH_CASE(c10::kBFloat16, __VA_ARGS__))

// NOLINTEND(readability-identifier-naming)
// NOLINTEND(performance-unnecessary-value-param, readability-convert-member-functions-to-static)
// NOLINTEND(misc-unused-*, misc-use-internal-linkage, modernize-use-constraints, modernize-use-ranges)
