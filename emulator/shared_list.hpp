// Lists that never change, so that many owners can share one.
#pragma once

#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace lw::emulator {

template <class T>
class SharedList {
 public:
  SharedList() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  SharedList(std::vector<T> items) : items_(std::make_shared<const std::vector<T>>(std::move(items))) {}
  SharedList(std::initializer_list<T> items) : SharedList(std::vector<T>(items)) {}

  [[nodiscard]] const T* data() const { return items_ ? items_->data() : nullptr; }
  [[nodiscard]] std::size_t size() const { return items_ ? items_->size() : 0; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size(); }
  [[nodiscard]] const T& front() const { return items_->front(); }
  [[nodiscard]] const T& back() const { return items_->back(); }
  const T& operator[](std::size_t index) const { return (*items_)[index]; }

 private:
  std::shared_ptr<const std::vector<T>> items_;
};

/// Keeps one copy of each distinct list.
template <class T>
class ListPool {
 public:
  /// Points `list` at the pool's copy, and returns whether that is new.
  bool share(SharedList<T>& list) {
    if (list.empty()) return false;
    const std::string_view bytes(reinterpret_cast<const char*>(list.data()), list.size() * sizeof(T));
    const auto [known, is_new] = lists_.try_emplace(bytes, list);
    if (!is_new) list = known->second;
    return is_new;
  }

 private:
  std::unordered_map<std::string_view, SharedList<T>> lists_;  ///< Each key is its list's own bytes.
};

}  // namespace lw::emulator
