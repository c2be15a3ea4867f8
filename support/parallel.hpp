// Work on every core, and its progress.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace lw::support {

/// The cores that this process may run on, within its container's CPU quota.
int usable_cores();

/// Calls `body(i)` for each i below `count`, on up to `threads` threads, the caller's among them. Once a call throws,
/// no more begin, and the exception of the lowest index is rethrown.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body, int threads = usable_cores());

using OnProgress = std::function<void(std::size_t done, std::size_t total, std::string_view last)>;

inline void ignore_progress(std::size_t /*done*/, std::size_t /*total*/, std::string_view /*last*/) {}

}  // namespace lw::support
