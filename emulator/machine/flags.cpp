// Order that comes from flags in memory.
#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {
namespace {

constexpr std::size_t word_bytes = 4;

template <class Visit>
void each_word(const Place& place, std::size_t count, Visit visit) {
  if (place.region == nullptr || place.region->space == Space::local) return;
  for (std::size_t word = place.offset / word_bytes; word * word_bytes < place.offset + count; ++word) visit(word);
}

}  // namespace

void Machine::fence(const Instruction& in) const {
  warp->fenced = true;
  if (in.has("cta") || in.has("cluster")) return;
  warp->clock.flush();
  warp->clock.raise(warp->actor, {.flushed = ++warp->time});
}

// Any atomic or volatile read acquires: kernels that work often leave the reader's fence out.
void Machine::acquire(const Place& flag, std::size_t count) const {
  each_word(flag, count, [&](std::size_t word) {
    if (const auto near = cluster().flags.find({flag.region, word}); near != cluster().flags.end())
      warp->clock.join(near->second);
    if (const auto far = flag.region->flags.find(word); far != flag.region->flags.end())
      warp->clock.others.join(far->second);
  });
}

void Machine::release(const Instruction& in, std::span<const Place> flags, std::size_t count) const {
  if (in.has("release") || in.has("acq_rel")) fence(in);
  Clock known;
  if (warp->fenced) warp->publish(known);
  const Published published = warp->clock.published(cluster().id);
  std::pair<Published, Published> last{{}, published};  // Neighbouring words mostly have the same history.
  for (const Place& flag : flags) {
    each_word(flag, count, [&](std::size_t word) {
      if (warp->fenced) cluster().flags[{flag.region, word}].join(known);
      if (published.empty() || flag.region->space != Space::global) return;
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
