// Memory and proxy fences.
#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {
namespace {

void fence(Machine& m, In in) { m.fence(in); }

/// It releases nothing but the mbarrier.init before it.
void fence_inits(Machine& m, In) {
  for (auto& [offset, barrier] : m.block().mbarriers) {
    const Agent by = m.agent(barrier.init.lane);
    if (!barrier.init_fence && Machine::follows(by, barrier.init)) barrier.init_fence = by.stamp;
  }
}

void fence_proxy(Machine& m, In in) {
  if (in.has("acquire") && in.text.starts_with("fence.proxy.tensormap")) m.cluster().has_acquired_maps = true;
  if (!in.has("async") || in.space == Space::global) return;
  ++m.warp->time;
  for (Clock* clock : {&m.warp->clock, &m.warp->older_clock}) {
    clock->fence_proxy();
    clock->raise(m.warp->actor, {0, m.warp->time});
  }
}

constexpr OpcodeRow fence_table[] = {
    {"fence", fence, 0, "sc acq_rel acquire release cta cluster gpu sys sync_restrict*"},
    {"fence", fence_inits, 0, "mbarrier_init release cluster"},
    {"membar", fence, 0, "cta gl sys"},
    {"fence.proxy", fence_proxy, 0, "*"},
};

}  // namespace

std::span<const OpcodeRow> fence_opcodes() { return fence_table; }

}  // namespace lw::emulator
