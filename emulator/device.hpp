// An emulated GPU, whose memory and modules outlive a launch.
#pragma once

#include <list>
#include <map>

#include <lanewise/emulator/emulator.hpp>

namespace lw::emulator {

/// Work is done by the time that a call returns, so streams and events need nothing here. One thread calls at a time.
class Device {
 public:
  /// A module's kernels, and its `__device__` and `__constant__` variables.
  class Module {
   public:
    /// Decoded on first use. Throws as `load_program` does.
    const Program& kernel(const std::string& name);
    /// Where each variable lies, by its name in the PTX. Each is an allocation.
    [[nodiscard]] const std::map<std::string, Address>& variables() const { return variables_; }

   private:
    friend Device;
    std::string ptx_;
    std::string source_file_;
    std::map<std::string, Program> kernels_;
    std::map<std::string, Address> variables_;
  };

  /// With no count of SMs, it has as many as the architecture's best-known GPU.
  explicit Device(Arch arch, int sm_count = 0);

  [[nodiscard]] Arch arch() const { return arch_; }
  [[nodiscard]] int sm_count() const { return sm_count_; }

  /// An address that the host does not use and that is never given out again, far from all others.
  Address reserve(std::size_t bytes);
  /// Zeros that cost only what is touched, at a reserved address. Throws Unavailable if the host refuses so many.
  Address allocate(std::size_t bytes, std::string name = {});
  /// Lets kernels reach the caller's memory, such as pinned memory or a CPU tensor, until it is released. They find it
  /// at `address`, or else where the host does.
  Address adopt(std::span<std::uint8_t> memory, std::string name = {}, Address address = 0);
  /// False if no allocation starts there.
  bool release(Address start);
  /// The allocation that holds an address, or null. The caller may set its name, type and shape, which launches then
  /// use.
  Buffer* find(Address address);
  /// These throw BadInput unless one allocation holds all the bytes. The second counts them as initialised.
  std::span<const std::uint8_t> read(Address address, std::size_t count);
  std::span<std::uint8_t> write(Address address, std::size_t count);

  /// Lines are those of `source_file`, as for `load_program`.
  Module& load(std::string ptx, std::string source_file = {});
  void unload(const Module& module);

  /// Runs a kernel on all the allocations, in the order of their addresses, and keeps what it stores. `how` needs no
  /// buffers, architecture or count of SMs, nor a cluster that the kernel declares. The run's buffers share the
  /// device's bytes, so judge it before they change. Throws as `run` does.
  Run launch(Module& module, const std::string& kernel, Launch how) {
    return launch(module, module.kernel(kernel), std::move(how));
  }
  /// The same for a kernel that the caller has decoded.
  Run launch(const Module& module, const Program& program, Launch how);

 private:
  Buffer& holder(Address address, std::size_t count);

  Arch arch_;
  int sm_count_;
  /// Linux leaves this stretch unused, so a host that follows a device pointer crashes at that very address.
  Address next_address_ = Address{1} << 45;
  std::size_t allocated_ = 0;
  std::map<Address, Buffer> memory_;
  std::list<Module> modules_;
};

/// A kernel's parameters from pointers to their values, as cuLaunchKernel takes them.
std::vector<std::vector<std::uint8_t>> parameters_from(const Program& program, const void* const* values);

}  // namespace lw::emulator
