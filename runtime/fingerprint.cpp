#include <lanewise/runtime/fingerprint.hpp>

#include <fmt/core.h>

namespace lw::runtime {

std::string fingerprint(const std::vector<std::string_view>& parts) {
  // 128-bit FNV-1a. Entries guard against accidents, not against whoever can write to the cache.
  using Hash = unsigned __int128;
  constexpr Hash prime = Hash{1} << 88 | 0x13b;
  Hash hash = Hash{0x6c62272e07bb0142} << 64 | 0x62b821756295c58d;
  for (const std::string_view part : parts) {
    hash = (hash ^ part.size()) * prime;
    for (const char byte : part) hash = (hash ^ static_cast<unsigned char>(byte)) * prime;
  }
  return fmt::format("{:032x}", hash);
}

}  // namespace lw::runtime
