#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lw::runtime {

/// 32 hex digits that depend on every part and on where each ends. Tuning files are named by it, so it must not change.
std::string fingerprint(const std::vector<std::string_view>& parts);

}  // namespace lw::runtime
