// Bytes and arrays that cost only what is touched.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace lw::emulator {

/// Throws Unavailable if the host refuses the address space.
std::shared_ptr<void> lazy_zeros(std::size_t bytes);

/// Starts as zeros. Copies share the elements.
template <class T>
class LazyArray {
 public:
  LazyArray() = default;
  explicit LazyArray(std::size_t size) : memory_(lazy_zeros(size * sizeof(T))), size_(size) {}

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  T& operator[](std::size_t index) const { return data()[index]; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
};

/// Bytes of its own, as in a vector, or a view that its copies share.
class Storage {
 public:
  Storage() = default;
  Storage(std::vector<std::uint8_t> bytes) : own_(std::move(bytes)) {}  // NOLINT(google-explicit-constructor)
  Storage(std::initializer_list<std::uint8_t> bytes) : own_(bytes) {}
  /// The memory must outlive every copy.
  static Storage view_of(std::span<std::uint8_t> memory);
  /// A view of fresh zeros, which last as long as any copy.
  static Storage lazy(std::size_t size);

  [[nodiscard]] bool is_view() const { return view_.data() != nullptr; }
  [[nodiscard]] std::size_t size() const { return is_view() ? view_.size() : own_.size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::uint8_t* data() { return is_view() ? view_.data() : own_.data(); }
  [[nodiscard]] const std::uint8_t* data() const { return is_view() ? view_.data() : own_.data(); }
  [[nodiscard]] std::uint8_t* begin() { return data(); }
  [[nodiscard]] std::uint8_t* end() { return data() + size(); }
  [[nodiscard]] const std::uint8_t* begin() const { return data(); }
  [[nodiscard]] const std::uint8_t* end() const { return data() + size(); }
  std::uint8_t& operator[](std::size_t index) { return data()[index]; }
  const std::uint8_t& operator[](std::size_t index) const { return data()[index]; }
  bool operator==(const Storage& other) const { return std::ranges::equal(*this, other); }

  /// A view becomes a copy of what it showed.
  void resize(std::size_t size);

 private:
  std::vector<std::uint8_t> own_;
  std::span<std::uint8_t> view_;
  std::shared_ptr<void> keeper_;
};

}  // namespace lw::emulator
