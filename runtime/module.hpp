// Compiled code on a GPU, and its launch.
#pragma once

#include <memory>
#include <string>
#include <type_traits>

#include <lanewise/runtime/compiler/compiler.hpp>
#include <lanewise/runtime/device.hpp>
#include <lanewise/runtime/stream.hpp>

struct CUmod_st;
struct CUfunc_st;

namespace lw::runtime {

struct Extent {
  int x = 1;
  int y = 1;
  int z = 1;

  [[nodiscard]] long long count() const { return 1LL * x * y * z; }
  bool operator==(const Extent&) const = default;
};

struct Launch {
  Extent grid;  ///< In blocks, with or without clusters.
  Extent block;
  int shared_bytes = 0;  ///< Dynamic shared memory, up to all that the GPU has.
  Extent cluster;        ///< In blocks.
  StreamHandle stream = nullptr;
  /// From sm_90 on: it may start before the kernel ahead of it ends, so it must call `wait_for_earlier_kernels`.
  bool overlaps = false;
  bool cooperative = false;  ///< All blocks are resident at once, so they may wait for each other.
};

struct KernelAttributes {
  int registers = 0;
  int local_bytes = 0;  ///< Each thread's stack, spills included.
  int static_shared_bytes = 0;
  int most_threads = 0;
};

/// Keeps its module loaded. Copies are cheap, and may launch from several threads.
class Kernel {
 public:
  /// Queues the kernel. Each argument must have the size of the kernel's parameter: pass `buffer.data()`.
  template <class... Arguments>
  void launch(const Launch& how, const Arguments&... arguments) const {
    static_assert((std::is_trivially_copyable_v<Arguments> && ...), "Kernel arguments are copied as bytes.");
    const void* pointers[] = {static_cast<const void*>(&arguments)..., nullptr};
    launch_with(how, pointers);
  }
  /// `arguments` points at each parameter's value.
  void launch_with(const Launch& how, const void* const* arguments) const;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] KernelAttributes attributes() const;
  [[nodiscard]] int blocks_per_sm(int threads, int shared_bytes = 0) const;
  /// How many of `how`'s clusters the whole GPU holds at once. From sm_90 on.
  [[nodiscard]] int resident_clusters(const Launch& how) const;

 private:
  friend class Module;
  Kernel(std::shared_ptr<CUmod_st> module, CUfunc_st* function, std::string name, int ordinal);

  std::shared_ptr<CUmod_st> module_;
  CUfunc_st* function_;
  std::string name_;
  int ordinal_;
};

class Module {
 public:
  /// Makes `device` the calling thread's current one.
  Module(const Device& device, const Binary& binary);
  [[nodiscard]] Kernel kernel(const std::string& name) const;

 private:
  std::shared_ptr<CUmod_st> handle_;
  int ordinal_;
  int shared_bytes_per_block_;
};

}  // namespace lw::runtime
