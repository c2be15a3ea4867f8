// Order that comes from flags in memory.
#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {
namespace {

template <class Visit>
void each_word(const MemoryPlace& place, std::size_t count, Visit visit) {
  if (place.region == nullptr || place.region->space == Space::local) return;
  for (std::size_t word = place.offset / word_bytes; word * word_bytes < place.offset + count; ++word) visit(word);
}

}  // namespace

std::uint32_t Machine::release_time() {
  LeftOut left;
  for (const int lane : Lanes{~active}) {
    const Thread& thread = warp->threads[lane];
    const std::uint32_t covered = std::max({thread.met, thread.released, warp->published, 1U});
    if (thread.wrote >= covered) left = {left.lanes | lane_bit(lane), std::max(left.since, covered)};
  }
  warp->advance();
  if (left.lanes != 0) partial_releases[{cluster().id, warp->actor, ++warp->time}] = left;
  for (const int lane : Lanes{active}) warp->threads[lane].released = warp->time;
  return warp->time;
}

void Machine::fence(const Instruction& in) {
  if (!in.has("release")) {
    warp->clock.acquire(scope_of(in));
    if (warp->unaware != 0) warp->older_clock.acquire(scope_of(in));
  }
  if (!in.has("acquire")) warp->clock.flush(scope_of(in), warp->actor, release_time());
}

void Machine::acquire(const MemoryPlace& flag, std::size_t count, std::optional<Scope> scope) {
  const auto learn = [&](const Clock& news, Scope from) {
    has_used_flags = true;
    warp->note_acquire(active);
    if (scope && *scope >= from) return warp->clock.join(news);
    warp->clock.hear(unacquired(from), news);
  };
  each_word(flag, count, [&](std::size_t word) {
    for (const int rank : {block().rank, RunningCluster::every_block}) {
      if (const auto near = cluster().flags.find({flag.region, word, rank}); near != cluster().flags.end())
        learn(near->second, rank == RunningCluster::every_block ? Scope::cluster : Scope::block);
    }
    if (const auto far = flag.region->flags.find(word); far != flag.region->flags.end()) {
      Clock news;
      news.others = far->second;
      learn(news, Scope::gpu);
    }
  });
}

void Machine::release(const Instruction& in, std::span<const MemoryPlace> flags, std::size_t count) {
  if (in.has("release") || in.has("acq_rel")) warp->clock.flush(scope_of(in), warp->actor, release_time());
  const bool to_block = warp->clock.has_flushed();
  const bool to_cluster = to_block && cluster().blocks.size() > 1;
  const Clock for_block = warp->clock.released(Scope::block);
  const Clock for_cluster = to_cluster ? warp->clock.released(Scope::cluster) : Clock{};
  const Published published = warp->clock.published(cluster().id);
  std::pair<Published, Published> last{{}, published};  // Neighbouring words mostly have the same history.
  for (const MemoryPlace& flag : flags) {
    each_word(flag, count, [&](std::size_t word) {
      if (to_block) cluster().flags[{flag.region, word, block().rank}].join(for_block);
      if (to_cluster) cluster().flags[{flag.region, word, RunningCluster::every_block}].join(for_cluster);
      if (published.empty() || flag.region->space != Space::global) return;
      cluster().has_published = true;
      Published& held = flag.region->flags[word];
      if (held != last.first) {
        last = {held, held};
        last.second.join(published);
      }
      held = last.second;
    });
  }
}

}  // namespace lw::emulator
