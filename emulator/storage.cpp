#include <lanewise/emulator/storage.hpp>

#include <fmt/core.h>
#include <sys/mman.h>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::emulator {

std::shared_ptr<void> lazy_zeros(std::size_t bytes) {
  constexpr std::size_t least_mapped = 1 << 16;
  if (bytes < least_mapped) return std::make_shared<std::uint64_t[]>(bytes / sizeof(std::uint64_t) + 1);
  void* const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    throw Unavailable(
        fmt::format("This machine refuses the emulator {} MiB of address space; try a smaller problem.", bytes >> 20));
  }
  return {memory, [bytes](void* start) { munmap(start, bytes); }};
}

Storage Storage::view_of(std::span<std::uint8_t> memory) {
  Storage made;
  made.view_ = memory;
  return made;
}

Storage Storage::lazy(std::size_t size) {
  Storage made;
  made.keeper_ = lazy_zeros(size);
  made.view_ = {static_cast<std::uint8_t*>(made.keeper_.get()), size};
  return made;
}

void Storage::resize(std::size_t size) {
  if (is_view()) *this = std::vector(begin(), end());
  own_.resize(size);
}

}  // namespace lw::emulator
