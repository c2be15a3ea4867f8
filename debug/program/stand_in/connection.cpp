#include <lanewise/debug/program/stand_in/connection.hpp>

#include <sys/mman.h>
#include <unistd.h>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

namespace lw::debug::stand_in {
namespace {

struct Allocation {
  std::size_t bytes = 0;
  cudaMemoryType type = cudaMemoryTypeUnregistered;
};

struct Connection {
  int socket = -1;
  int shared_file = -1;
  std::recursive_mutex mutex;
  std::map<std::uint64_t, Allocation> allocations;
  std::string held_output;
};

/// It is never destroyed, since a program's own destructors may still call CUDA.
Connection& connection() {
  static Connection& one = *[] {
    auto* made = new Connection;
    if (const char* text = std::getenv(protocol::descriptors_variable)) {
      char* rest = nullptr;
      made->socket = static_cast<int>(std::strtol(text, &rest, 10));
      made->shared_file = static_cast<int>(std::strtol(rest, nullptr, 10));
    }
    return made;
  }();
  return one;
}

template <class Transfer, class Byte>
void transfer(Transfer move, Byte* bytes, std::size_t count) {
  while (count > 0) {
    const ssize_t moved = move(connection().socket, bytes, count);
    if (moved < 0 && errno == EINTR) continue;
    // CUDA crashes too on a host pointer that leads nowhere.
    if (moved < 0 && errno == EFAULT) std::raise(SIGSEGV);
    if (moved <= 0) _exit(EXIT_FAILURE);
    bytes += moved;
    count -= moved;
  }
}

/// Programs that this one starts get neither the stand-ins nor the connection.
[[gnu::constructor]] void greet() {
  unsetenv("LD_PRELOAD");
  // A crash would lose what a pipe's buffer holds.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  ask(Call::hello);
}

[[gnu::destructor]] void print_the_rest() { synchronize(); }

cudaMemoryType type_of(const void* pointer) {
  const std::scoped_lock lock(connection().mutex);
  const auto& all = connection().allocations;
  const auto found = all.upper_bound(address_of(pointer));
  if (found != all.begin() && address_of(pointer) - std::prev(found)->first < std::prev(found)->second.bytes)
    return std::prev(found)->second.type;
  return ask(Call::holds, {address_of(pointer)}).words[0] != 0 ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
}

}  // namespace

Reply ask(Call call, std::array<std::uint64_t, 3> words, std::string_view data, void* into) {
  const std::scoped_lock lock(connection().mutex);
  protocol::Header header{static_cast<std::uint64_t>(call), words, data.size()};
  transfer(write, reinterpret_cast<const char*>(&header), sizeof header);
  transfer(write, data.data(), data.size());
  transfer(read, reinterpret_cast<char*>(&header), sizeof header);
  Reply reply{noted(static_cast<cudaError_t>(header.code)), header.words};
  if (into == nullptr) reply.data.resize(header.bytes);
  transfer(read, into == nullptr ? reply.data.data() : static_cast<char*>(into), header.bytes);
  return reply;
}

void lack(const char* what) {
  synchronize();
  std::fflush(stdout);
  ask(Call::lack, {}, what);
  _exit(EXIT_FAILURE);
}

cudaError_t& last_error() {
  thread_local cudaError_t error = cudaSuccess;
  return error;
}

cudaError_t noted(cudaError_t status) {
  if (status != cudaSuccess) last_error() = status;
  return status;
}

void hold_output(std::string_view text) {
  const std::scoped_lock lock(connection().mutex);
  connection().held_output += text;
}

cudaError_t synchronize() {
  const std::scoped_lock lock(connection().mutex);
  const std::string text = std::exchange(connection().held_output, {});
  std::fwrite(text.data(), 1, text.size(), stdout);
  return cudaSuccess;
}

cudaError_t allocate(void** pointer, std::size_t bytes, cudaMemoryType type) {
  if (pointer == nullptr) return noted(cudaErrorInvalidValue);
  *pointer = nullptr;
  if (bytes == 0) return cudaSuccess;
  const std::scoped_lock lock(connection().mutex);
  const Reply reply = ask(Call::allocate, {bytes, type == cudaMemoryTypeDevice ? 0U : 1U});
  if (reply.status != cudaSuccess) return reply.status;
  const std::uint64_t address = reply.words[0];
  if (type != cudaMemoryTypeDevice &&
      mmap(pointer_to(address), bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED_NOREPLACE,
           connection().shared_file, static_cast<off_t>(address - protocol::shared_start)) == MAP_FAILED)
    lack("pinned or managed memory at addresses that the program already uses");
  connection().allocations[address] = {bytes, type};
  *pointer = pointer_to(address);
  return cudaSuccess;
}

cudaError_t release(void* pointer) {
  if (pointer == nullptr) return cudaSuccess;
  const std::scoped_lock lock(connection().mutex);
  const auto held = connection().allocations.extract(address_of(pointer));
  if (held && held.mapped().type != cudaMemoryTypeDevice) munmap(pointer, held.mapped().bytes);
  return ask(Call::release, {address_of(pointer)}).status;
}

cudaError_t copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  if (bytes == 0) return cudaSuccess;
  // A pointer that should be the device's, and is in no allocation, goes to lanewise to be reported.
  const auto is_remote = [](const void* pointer, bool should_be) {
    const cudaMemoryType type = type_of(pointer);
    return type == cudaMemoryTypeDevice || (should_be && type == cudaMemoryTypeUnregistered);
  };
  const bool within = kind == cudaMemcpyDeviceToDevice;
  const bool to_device = is_remote(to, within || kind == cudaMemcpyHostToDevice);
  const bool from_device = is_remote(from, within || kind == cudaMemcpyDeviceToHost);
  if (to_device && from_device) return ask(Call::copy, {address_of(to), address_of(from), bytes}).status;
  if (to_device) return ask(Call::write, {address_of(to)}, {static_cast<const char*>(from), bytes}).status;
  if (from_device) return ask(Call::read, {address_of(from), bytes}, {}, to).status;
  std::memmove(to, from, bytes);
  return cudaSuccess;
}

cudaError_t fill(void* to, std::size_t bytes, std::string_view pattern) {
  return bytes == 0 ? cudaSuccess : ask(Call::fill, {address_of(to), bytes}, pattern).status;
}

}  // namespace lw::debug::stand_in

extern "C" cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* ptr) {
  const cudaMemoryType type = lw::debug::stand_in::type_of(ptr);
  void* own = const_cast<void*>(ptr);
  *attributes = {.type = type,
                 .devicePointer = type == cudaMemoryTypeUnregistered ? nullptr : own,
                 .hostPointer = type == cudaMemoryTypeDevice ? nullptr : own};
  return cudaSuccess;
}

/// Each function of CUDA's headers that has no stand-in leads here.
extern "C" void lanewise_lack(const char* name) { lw::debug::stand_in::lack(name); }
