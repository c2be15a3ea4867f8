// Memory on the calling thread's current device, and pinned memory on the host.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include <lanewise/runtime/stream.hpp>

namespace lw::runtime {
namespace detail {

struct FreeDevice {
  void operator()(void* memory) const;
};
struct FreePinned {
  void operator()(void* memory) const;
};
void* allocate_device(std::size_t count, std::size_t element_bytes);
void* allocate_pinned(std::size_t count, std::size_t element_bytes);
void require_range(std::size_t first, std::size_t count, std::size_t size);

}  // namespace detail

/// Between any two of host and device memory. Returns once the bytes have arrived.
void copy_bytes(void* to, const void* from, std::size_t bytes);
/// From rows that lie `pitch_bytes` apart on the device to rows without gaps on the host.
void copy_rows(void* to, const void* from, std::size_t row_bytes, std::size_t rows, std::size_t pitch_bytes);
/// These only queue the work.
void copy_bytes_async(void* to, const void* from, std::size_t bytes, StreamHandle stream);
void fill_bytes(void* device_memory, unsigned char value, std::size_t bytes, StreamHandle stream = nullptr);
void fill_rows(void* device_memory, unsigned char value, std::size_t row_bytes, std::size_t rows,
               std::size_t pitch_bytes, StreamHandle stream = nullptr);

/// An array in device memory, aligned to 256 bytes. It starts uninitialised.
template <class T = std::byte>
class Buffer {
 public:
  Buffer() = default;
  /// Throws Unavailable if the GPU lacks the memory.
  explicit Buffer(std::size_t size) : memory_(detail::allocate_device(size, sizeof(T))), size_(size) {}
  explicit Buffer(std::span<const T> values) : Buffer(values.size()) { upload(values); }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return memory_ ? size_ : 0; }
  [[nodiscard]] std::size_t bytes() const { return size() * sizeof(T); }

  void upload(std::span<const T> values, std::size_t first = 0) {
    detail::require_range(first, values.size(), size());
    copy_bytes(data() + first, values.data(), values.size_bytes());
  }

  void download(std::span<T> values, std::size_t first = 0) const {
    detail::require_range(first, values.size(), size());
    copy_bytes(values.data(), data() + first, values.size_bytes());
  }

  [[nodiscard]] std::vector<T> download() const {
    std::vector<T> values(size());
    download(values);
    return values;
  }

  void fill_bytes(unsigned char value, StreamHandle stream = nullptr) {
    runtime::fill_bytes(data(), value, bytes(), stream);
  }

 private:
  std::unique_ptr<void, detail::FreeDevice> memory_;
  std::size_t size_ = 0;
};

/// An array in page-locked host memory, which kernels can also reach at the same address.
template <class T = std::byte>
class PinnedBuffer {
 public:
  explicit PinnedBuffer(std::size_t size) : memory_(detail::allocate_pinned(size, sizeof(T))), size_(size) {}

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return memory_ ? size_ : 0; }
  [[nodiscard]] std::span<T> span() const { return {data(), size()}; }

 private:
  std::unique_ptr<void, detail::FreePinned> memory_;
  std::size_t size_ = 0;
};

}  // namespace lw::runtime
