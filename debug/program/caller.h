// What `check --call` adds to a user's file, to pass its buffers as whatever the launcher takes.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <initializer_list>
#include <type_traits>

// NOLINTBEGIN(misc-use-internal-linkage): this is a header, which clang-tidy takes for a source.
namespace lanewise_call {

struct AnyPointer {
  void* address;
  template <class Element>
  operator Element*() const {
    return static_cast<Element*>(address);
  }
};

template <class Element>
struct Buffer {
  using Untyped = AnyPointer;
  const char* address;
  std::initializer_list<int64_t> sizes;
  std::initializer_list<int64_t> strides;

  Element* pointer() const { return reinterpret_cast<Element*>(std::strtoull(address, nullptr, 10)); }
#ifdef LANEWISE_HAS_TENSORS
  c10::Tensor& tensor() const {
    c10::ScalarType type = c10::kByte;
#define LANEWISE_MATCH(NAME, ALIAS, T) \
  if (std::is_same_v<T, Element> || std::is_same_v<T, c10::NarrowFloat<Element>>) type = c10::ScalarType::NAME;
    LANEWISE_EACH_TYPE(LANEWISE_MATCH)
    return *new c10::Tensor(pointer(), sizes, type, strides);
  }
#endif
};

/// `probe` and `call` hold the same code, but only `probe` can be asked whether it compiles.
template <class Probe, class Call, class... Elements>
int make(Probe, Call call, const Buffer<Elements>&... buffers) try {
  constexpr bool takes_pointers = std::is_invocable_v<Probe, Elements*...>;
  if constexpr (!takes_pointers && std::is_invocable_v<Probe, typename Buffer<Elements>::Untyped...>) {
    call(AnyPointer{buffers.pointer()}...);
#ifdef LANEWISE_HAS_TENSORS
  } else if constexpr (!takes_pointers) {
    call(buffers.tensor()...);
#endif
  } else {
    call(buffers.pointer()...);
  }
  return 0;
} catch (const std::exception& error) {
  std::printf("The call threw: %s\n", error.what());
  return 1;
}

}  // namespace lanewise_call
// NOLINTEND(misc-use-internal-linkage)
