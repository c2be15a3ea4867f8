// tcgen05's work runs at once, and is marked so that whatever does not wait for it is caught.
#include <lanewise/emulator/machine/tensor_memory.hpp>

#include <algorithm>

namespace lw::emulator {
namespace {

bool only_reads(TensorUse use) { return is_one_of(use, TensorUse::load, TensorUse::operand); }
bool moves_registers(TensorUse use) { return is_one_of(use, TensorUse::load, TensorUse::store); }

/// Whether two of one warp keep their order with no wait between them.
bool is_pipelined(const TensorAccess& earlier, const TensorAccess& later) {
  if (earlier.issue.actor != later.issue.actor || later.use == TensorUse::release) return false;
  if (moves_registers(earlier.use) || moves_registers(later.use))
    return moves_registers(earlier.use) && moves_registers(later.use);
  if (earlier.use != TensorUse::accumulator || later.use == TensorUse::shift) return true;
  return later.use == TensorUse::accumulator && later.accumulator == earlier.accumulator &&
         later.shape == earlier.shape;
}

const char* wait_advice(const TensorAccess& earlier, const TensorAccess& later) {
  const bool is_own = earlier.issue.actor == later.issue.actor;
  if (earlier.use == TensorUse::load)
    return is_own ? "Put tcgen05.wait::ld between them." : "Put tcgen05.wait::ld after it, and then a barrier.";
  if (earlier.use == TensorUse::store)
    return is_own ? "Put tcgen05.wait::st between them." : "Put tcgen05.wait::st after it, and then a barrier.";
  if (is_own && earlier.use == later.use)
    return "Only multiplies of one shape take turns at one accumulator by themselves: commit, and wait between them.";
  return "Follow it with tcgen05.commit in the same thread, and wait on that mbarrier with the parity of this phase.";
}

}  // namespace

TensorMemory& tensor_memory(Block& block) {
  if (!block.tensor_memory) block.tensor_memory = std::make_shared<TensorMemory>();
  return *block.tensor_memory;
}

TensorWarp& tensor_warp(Machine& m) { return tensor_memory(m.block()).warps.at(m.warp->index); }

std::vector<Block*> tensor_group(Machine& m, int cta_group) {
  if (cta_group != 2) return {&m.block()};
  std::deque<Block>& blocks = m.cluster().blocks;
  if (blocks.size() % 2 != 0) {
    m.halt(
        FindingKind::illegal_form,
        fmt::format("cta_group::2 works on pairs of blocks, but this cluster has {}. Launch clusters of an even size.",
                    blocks.size()));
  }
  return {&blocks[m.block().rank & ~1], &blocks[m.block().rank | 1]};
}

TensorAccess issue(Machine& m, TensorQueue& queue, TensorUse use, int lane) {
  if (queue.actor == 0) queue.actor = m.cluster().add_actor();
  return {m.agent(lane).stamp, use, queue.actor, queue.issued++, tensor_warp(m).fences.issued};
}

Agent engine_agent(const Machine& m, const TensorAccess& access) {
  Agent by = m.agent(access.issue.lane, Stamp::engine);
  by.stamp.actor = access.actor;
  by.stamp.time = access.number;
  return by;
}

void warn(Machine& m, LooseOrder what, Site related) {
  constexpr const char* messages[] = {
      "this follows other tcgen05 work through a barrier, and the ISA asks for tcgen05.fence::after_thread_sync after "
      "that barrier.",
      "this follows another warp's tcgen05.ld or st through a barrier, and the ISA asks for "
      "tcgen05.fence::before_thread_sync in that warp before the barrier.",
      "the other block of the pair may not have started, and the ISA asks that it has. Put a cluster barrier first.",
      "the other block of the pair may still use its tensor memory as this one frees it, and the ISA asks that neither "
      "does. Put a cluster barrier before tcgen05.dealloc."};
  const auto index = static_cast<std::size_t>(what);
  auto& has_warned = tensor_memory(m.block()).has_warned;
  if (has_warned[index]) return;
  has_warned[index] = true;
  if (Fault* found = m.fault(FindingKind::missing_sync, first_lane(m.active), static_cast<int>(index))) {
    found->message = fmt::format("{} Kernels are known to work without.", messages[index]);
    if (related != no_site) found->related = {related};
  }
}

std::string TensorPort::text_of(TensorPlace at) const {
  return fmt::format("lane {}, column {} of {} tensor memory", at.lane, at.column,
                     &block_ == &m_.block() ? "its" : "its peer's");
}

void TensorPort::check_allocated(TensorPlace at) {
  const std::size_t index = at.column / tcgen05::fewest_allocated_columns;
  const TensorMemory::Grant& grant = memory_.grants.at(index);
  const auto is_known = [&](Block* one) {
    const Stamp& allocated = tensor_memory(*one).grants.at(index).allocated;
    return allocated &&
           (allocated.actor == m_.warp->actor || m_.warp->clock.has_passed(allocated.actor, allocated.time));
  };
  // A pair allocates together, so to know of either block's is enough.
  if (grant.is_held() &&
      (is_known(&block_) || (memory_.is_paired && std::ranges::any_of(tensor_group(m_, 2), is_known))))
    return;
  Fault* const found = m_.fault(FindingKind::tensor_memory, access_.issue.lane, fault_key::own_operand);
  if (found == nullptr) return;
  found->message = fmt::format("{} reaches {}, ", m_.who(access_.issue.lane), text_of(at));
  if (!grant.allocated) {
    found->message += "which is not allocated. Ask tcgen05.alloc for enough columns, and put a barrier after it.";
  } else if (grant.is_held()) {
    found->message += fmt::format("which {} may not have allocated yet. Put a barrier after that.",
                                  m_.line_text(grant.allocated.site));
    found->related = {grant.allocated.site};
  } else {
    found->message += fmt::format("which {} has freed. Free it after a barrier that all its users have reached.",
                                  m_.line_text(grant.freed));
    found->related = {grant.freed};
  }
}

void TensorPort::check_fences(const TensorAccess& earlier) {
  if (access_.use == TensorUse::release) return;
  if (moves_registers(earlier.use)) {
    if (earlier.issue.actor == m_.warp->actor) return;
    const Warp& other = *m_.cluster().actors[earlier.issue.actor];
    const std::uint16_t fences = tensor_memory(*other.block).warps.at(other.index).fences.actor;
    if (fences == 0 || !m_.warp->clock.has_passed(fences, earlier.fences))
      warn(m_, LooseOrder::fence_before, earlier.issue.site);
  }
  if (!tensor_warp(m_).fenced.has_passed(earlier.actor, earlier.number))
    warn(m_, LooseOrder::fence_after, earlier.issue.site);
}

void TensorPort::check_order(const TensorAccess& earlier, TensorPlace at) {
  if (!earlier.issue || is_pipelined(earlier, access_)) return;
  const int lane = access_.issue.lane;
  if (m_.warp->clock_of(lane).has_passed(earlier.actor, earlier.number)) return check_fences(earlier);
  // Where the other warp has waited already, what is lacking is a barrier.
  const Warp& other = *m_.cluster().actors[earlier.issue.actor];
  const bool is_over = moves_registers(earlier.use) && other.clock.has_passed(earlier.actor, earlier.number) &&
                       !m_.warp->clock.has_passed(other.actor, earlier.issue.time);
  Fault* const found = m_.fault(is_over ? FindingKind::race : FindingKind::missing_wait, lane, fault_key::own_operand);
  if (found == nullptr) return;
  found->related = {earlier.issue.site};
  found->message =
      fmt::format("{} {} {} while the {} of {} may still be {} it. {}", m_.who(lane),
                  access_.use == TensorUse::release ? "frees"
                  : only_reads(access_.use)         ? "reads"
                                                    : "writes",
                  text_of(at), m_.program.code[earlier.issue.site].opcode->name, m_.line_text(earlier.issue.site),
                  only_reads(earlier.use) ? "reading" : "writing",
                  is_over ? "Put a barrier between its wait and this line." : wait_advice(earlier, access_));
}

void TensorPort::touch(TensorPlace at) {
  if (at.lane >= tcgen05::memory_lanes || at.column >= tcgen05::memory_columns) {
    m_.halt(FindingKind::out_of_bounds,
            fmt::format("{} reaches {}, which has {} lanes of {} columns. An address has its lane from bit 16 up.",
                        m_.who(access_.issue.lane), text_of(at), tcgen05::memory_lanes, tcgen05::memory_columns));
  }
  const std::size_t index = at.index() / TensorMemory::strip_lanes;
  if (touched_[index]) return;
  touched_[index] = true;
  check_allocated(at);
  TensorMemory::Strip& strip = memory_.strips[index];
  check_order(strip.write, at);
  if (only_reads(access_.use)) {
    std::erase_if(strip.reads, [&](const TensorAccess& one) { return one.actor == access_.actor; });
    strip.reads.push_back(access_);
    return;
  }
  for (const TensorAccess& read : strip.reads) check_order(read, at);
  strip.reads.clear();
  strip.write = access_;
}

Word TensorPort::read(TensorPlace at, Origin* origins) {
  touch(at);
  std::copy_n(&memory_.origins[word_bytes * at.index()], word_bytes, origins);
  if (origins[0] != origin::unwritten) return memory_.words[at.index()];
  const int lane = access_.issue.lane;
  if (Fault* found = unwritten_ == origin::plain
                         ? m_.latent_fault(FindingKind::uninitialized, lane, fault_key::own_operand, unwritten_)
                         : nullptr) {
    // It then ranks before the wrong products that an old sum brings, as an unset register does.
    if (access_.use == TensorUse::accumulator) found->detail = Fault::Detail::thread_private;
    found->message = fmt::format("{} reads {}, which nothing has written. {}", m_.who(lane), text_of(at),
                                 access_.use == TensorUse::accumulator
                                     ? "Give the first multiply of each tile a false enable-input-d."
                                     : "Check the address, and the shape of what should have written it.");
  }
  std::fill_n(origins, word_bytes, unwritten_);
  return 0;
}

void TensorPort::write(TensorPlace at, Word word, const Origin* origins) {
  touch(at);
  memory_.words[at.index()] = word;
  std::copy_n(origins, word_bytes, &memory_.origins[word_bytes * at.index()]);
}

}  // namespace lw::emulator
