// Memory and proxy fences.
#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {
namespace {

void fence(Machine& m, In in) { m.fence(in); }

void fence_proxy(Machine& m, In in) {
  if (!in.has("async")) return;
  m.warp->clock.fence_proxy();
  m.warp->clock.raise(m.warp->actor, {0, ++m.warp->time});
}

constexpr Opcode opcodes[] = {
    {"fence", fence, 0, "sc acq_rel acquire release cta cluster gpu sys mbarrier_init sync_restrict*"},
    {"membar", fence, 0, "cta gl sys"},
    {"fence.proxy", fence_proxy, 0, "*"},
};

}  // namespace

std::span<const Opcode> fence_opcodes() { return opcodes; }

}  // namespace lw::emulator
