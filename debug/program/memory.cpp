#include <lanewise/debug/program/memory.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <cstring>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::debug {
namespace {

/// Between shared allocations, so that a stray pointer reaches none of them.
constexpr Address shared_gap = Address{1} << 26;

}  // namespace

Address ProgramMemory::allocate(std::size_t bytes, bool is_shared) {
  if (!is_shared) return device_.allocate(bytes);
  const Address address = next_shared_;
  const auto offset = static_cast<off_t>(address - protocol::shared_start);
  next_shared_ += round_up(bytes, shared_gap) + shared_gap;
  void* mapped = next_shared_ - protocol::shared_start > protocol::shared_bytes ||
                         ftruncate(shared_file_, static_cast<off_t>(offset + bytes)) != 0
                     ? MAP_FAILED
                     : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, shared_file_, offset);
  if (mapped == MAP_FAILED) throw Unavailable("This machine refuses the program's pinned or managed memory.");
  mappings_[address] = std::shared_ptr<void>(mapped, [bytes, offset, file = shared_file_](void* start) {
    munmap(start, bytes);
    fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset,
              static_cast<off_t>(round_up(bytes, shared_gap)));
  });
  return device_.adopt({static_cast<std::uint8_t*>(mapped), bytes}, {}, address);
}

void ProgramMemory::release(Address start) {
  if (!device_.release(start))
    throw BadInput(fmt::format("no allocation starts at {:#x}: it was freed already, or is no device pointer.", start));
  mappings_.erase(start);
  known_.erase(start);
  incomplete.erase(start);
}

std::span<std::uint8_t> ProgramMemory::write(Address address, std::size_t count) {
  const std::span<std::uint8_t> bytes = device_.write(address, count);
  const emulator::Buffer& holder = *device_.find(address);
  known_.erase(holder.address);
  if (count == holder.bytes.size()) incomplete.erase(holder.address);
  return bytes;
}

void ProgramMemory::fill(Address address, std::size_t count, std::span<const std::uint8_t> pattern) {
  std::array<std::uint8_t, 4096> page{};
  for (std::size_t i = 0; i < page.size() && !pattern.empty(); ++i) page[i] = pattern[i % pattern.size()];
  const std::span<std::uint8_t> bytes = write(address, count);
  for (std::size_t at = 0; at < count; at += page.size()) {
    // Zeros that are left alone cost no memory.
    const std::size_t now = std::min(page.size(), count - at);
    if (std::memcmp(&bytes[at], page.data(), now) != 0) std::memcpy(&bytes[at], page.data(), now);
  }
}

ProgramMemory::Snapshot ProgramMemory::snapshot(const std::vector<Address>& addresses) {
  Snapshot taken;
  for (const Address address : addresses) {
    const emulator::Buffer* holder = device_.find(address);
    if (holder == nullptr) continue;
    const auto [known, is_new] = known_.try_emplace(holder->address);
    if (is_new)
      known->second =
          std::hash<std::string_view>()({reinterpret_cast<const char*>(holder->bytes.data()), holder->bytes.size()});
    taken.insert(*known);
    if (mappings_.contains(holder->address)) known_.erase(known);
  }
  return taken;
}

bool ProgramMemory::matches(const Snapshot& earlier) {
  std::vector<Address> addresses;
  for (const auto& [address, hash] : earlier) addresses.push_back(address);
  return snapshot(addresses) == earlier;
}

}  // namespace lw::debug
