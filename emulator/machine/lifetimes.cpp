// An access to another block's shared memory must fall within that block's life.
#include <algorithm>

#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {

void Machine::visit(Block& owner, int lane, bool strong) {
  if (!strong) owner.visits[warp->actor] = agent(lane).stamp;
  if (std::ranges::any_of(owner.warps, [&](const Warp& one) { return warp->clock[one.actor].seen != 0; })) return;
  if (Fault* found = fault(FindingKind::race, lane, -6)) {
    found->message = fmt::format(
        "{} reaches the shared memory of block {} of its cluster, which may not have started. Put a cluster barrier "
        "first.",
        who(lane), owner.rank);
  }
}

void Machine::report_outlived(const Warp& visitor, int lane, const Block& owner) {
  if (Fault* found = fault(FindingKind::race, lane, -3)) {
    found->message = fmt::format(
        "{} reaches the shared memory of block {} of its cluster, which may have exited. End the kernel with a cluster "
        "barrier.",
        who(visitor, lane), owner.rank);
  }
}

void Machine::check_visits() {
  for (const auto& [actor, stamp] : block().visits) {
    if (stamp.time < block().exits[actor].seen) continue;
    site = stamp.site;
    report_outlived(*cluster().actors[actor], stamp.lane, block());
  }
}

}  // namespace lw::emulator
