// A block's tensor memory: what is allocated, what it holds, and which tcgen05 instructions may still be using it.
#pragma once

#include <lanewise/emulator/machine/machine.hpp>
#include <lanewise/ptx_atoms/tcgen05/form.cuh>

namespace lw::emulator {

enum class TensorUse : unsigned char { load, operand, store, accumulator, copy, shift, release };

struct TensorAccess {
  Stamp issue;
  TensorUse use = TensorUse::load;
  std::uint16_t actor = 0;  ///< It is over once this actor has passed `number`.
  std::uint32_t number = 0;
  std::uint32_t fences = 0;  ///< How many tcgen05.fence::before_thread_sync its warp had run.
  Word accumulator = 0;      ///< An mma's address of D,
  Shape shape;               ///< and its shape.
};

/// Work that is waited for in the order of its issue.
struct TensorQueue {
  std::uint16_t actor = 0;
  std::uint32_t issued = 0;
  [[nodiscard]] Clock::Tick all() const { return {issued}; }
};

struct TensorWarp {
  TensorQueue loads;
  TensorQueue stores;
  TensorQueue fences;
  std::array<TensorQueue, warp_lanes> engine;  ///< Each thread's mma, cp and shift.
  Clock fenced;                                ///< What it knew at its last tcgen05.fence::after_thread_sync.
};

/// One of the 32-bit cells, counted from the start of tensor memory.
struct TensorPlace {
  int lane = 0;
  int column = 0;
  [[nodiscard]] std::size_t index() const { return std::size_t{1} * column * tcgen05::memory_lanes + lane; }
};

struct TensorMemory {
  /// No instruction but the narrowest cp reaches fewer, so accesses are told apart by so many lanes of one column.
  static constexpr int strip_lanes = 16;
  static constexpr std::size_t cell_count = std::size_t{1} * tcgen05::memory_lanes * tcgen05::memory_columns;
  static constexpr std::size_t strip_count = cell_count / strip_lanes;

  struct Strip {
    TensorAccess write;
    std::vector<TensorAccess> reads;  ///< The last of each actor since then.
  };
  /// Of the fewest columns that can be allocated.
  struct Grant {
    Stamp allocated;
    Site freed = no_site;
    [[nodiscard]] bool is_held() const { return allocated && freed == no_site; }
  };

  std::vector<Word> words = std::vector<Word>(cell_count);
  std::vector<Origin> origins = std::vector<Origin>(word_bytes * cell_count, origin::unwritten);
  std::vector<Strip> strips = std::vector<Strip>(strip_count);
  std::array<Grant, tcgen05::memory_columns / tcgen05::fewest_allocated_columns> grants;
  std::array<TensorWarp, most_block_threads / warp_lanes> warps;

  std::vector<int> allocations;  ///< The columns of each, in order.
  Stamp last_allocation;
  bool is_paired = false;
  Site relinquished = no_site;
  std::array<std::optional<u64>, 5> collected;  ///< The operand that each collector buffer was filled from.
  std::bitset<4> has_warned;
};

TensorMemory& tensor_memory(Block& block);
TensorWarp& tensor_warp(Machine& m);
/// The running block, or both of its pair with the even one first. Halts if it has no peer.
std::vector<Block*> tensor_group(Machine& m, int cta_group);
/// Adds one to a queue of the running warp.
TensorAccess issue(Machine& m, TensorQueue& queue, TensorUse use, int lane);
/// For its reads of shared memory.
Agent engine_agent(const Machine& m, const TensorAccess& access);

/// One instruction's reads, or its writes, of one block's tensor memory. Each is checked against what came before.
class TensorPort {
 public:
  TensorPort(Machine& m, Block& block, const TensorAccess& access)
      : m_(m), block_(block), memory_(tensor_memory(block)), access_(access) {}

  /// `origins` gets one for each byte.
  Word read(TensorPlace at, Origin* origins);
  void write(TensorPlace at, Word word, const Origin* origins);
  /// Only checks.
  void touch(TensorPlace at);

 private:
  void check_allocated(TensorPlace at);
  void check_order(const TensorAccess& earlier, TensorPlace at);
  void check_fences(const TensorAccess& earlier);
  [[nodiscard]] std::string text_of(TensorPlace at) const;

  Machine& m_;
  Block& block_;
  TensorMemory& memory_;
  TensorAccess access_;
  std::bitset<TensorMemory::strip_count> touched_;
  Origin unwritten_ = origin::plain;
};

// tensor_allocation.cpp. Each is for the running warp.
tcgen05::TensorAddress allocate_columns(Machine& m, u64 count, int cta_group);
void free_columns(Machine& m, tcgen05::TensorAddress start, u64 count, int cta_group);
/// As the block's last warp exits.
void check_freed(Machine& m);

/// What the ISA asks for and working kernels leave out.
enum class LooseOrder : unsigned char { fence_after, fence_before, pair_before_alloc, pair_before_dealloc };
/// Says each once in a block, since what is left out is left out everywhere.
void warn(Machine& m, LooseOrder what, Site related = no_site);

}  // namespace lw::emulator
