// A program's device memory, and what is known of its contents.
#pragma once

#include <set>

#include <lanewise/debug/program/child.hpp>
#include <lanewise/emulator/device.hpp>

namespace lw::debug {

using emulator::Address;

/// Its calls throw BadInput for memory that the program does not own.
class ProgramMemory {
 public:
  /// Hashes of allocations' contents, by their addresses.
  using Snapshot = std::map<Address, std::size_t>;

  /// `shared_file` holds the memory that the host reaches too.
  ProgramMemory(emulator::Device& device, int shared_file) : device_(device), shared_file_(shared_file) {}

  Address allocate(std::size_t bytes, bool is_shared);
  void release(Address start);
  std::span<std::uint8_t> write(Address address, std::size_t count);
  void fill(Address address, std::size_t count, std::span<const std::uint8_t> pattern);

  /// Of the allocations that hold some addresses.
  Snapshot snapshot(const std::vector<Address>& addresses);
  /// Whether they all still exist, and hold what they did.
  bool matches(const Snapshot& earlier);

  /// Allocations that lack results, because work was sampled or skipped.
  std::set<Address> incomplete;

 private:
  emulator::Device& device_;
  int shared_file_;
  Address next_shared_ = protocol::shared_start;
  std::map<Address, std::shared_ptr<void>> mappings_;
  Snapshot known_;  ///< Never of shared memory, which the host changes unseen.
};

}  // namespace lw::debug
