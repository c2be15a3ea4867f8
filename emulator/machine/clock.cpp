#include <lanewise/emulator/machine/clock.hpp>

namespace lw::emulator {
namespace {

using SharedTimes = std::shared_ptr<const Published::Times>;

SharedTimes latest(const SharedTimes& x, const SharedTimes& y) {
  if (x == y) return x;
  Published::Times times = *x;
  times.resize(std::max(x->size(), y->size()));
  for (std::size_t actor = 0; actor < y->size(); ++actor) times[actor] = std::max(times[actor], (*y)[actor]);
  if (times == *x) return x;
  return times == *y ? y : std::make_shared<const Published::Times>(std::move(times));
}

}  // namespace

Published::Published(std::uint32_t cluster, Times times)
    : entries_(std::make_shared<const std::vector<Entry>>(
          1, Entry{cluster, std::make_shared<const Times>(std::move(times))})) {}

std::uint32_t Published::time(std::uint32_t cluster, std::size_t actor) const {
  if (empty()) return 0;
  const auto found = std::ranges::lower_bound(*entries_, cluster, {}, &Entry::cluster);
  if (found == entries_->end() || found->cluster != cluster || actor >= found->times->size()) return 0;
  return (*found->times)[actor];
}

void Published::join(const Published& other) {
  if (empty()) entries_ = other.entries_;
  if (other.empty() || *this == other) return;
  std::vector<Entry> merged;
  merged.reserve(std::max(entries_->size(), other.entries_->size()) + 1);
  auto own = entries_->begin();
  for (const Entry& added : *other.entries_) {
    while (own != entries_->end() && own->cluster < added.cluster) merged.push_back(*own++);
    const bool in_both = own != entries_->end() && own->cluster == added.cluster;
    merged.push_back({added.cluster, in_both ? latest((own++)->times, added.times) : added.times});
  }
  merged.insert(merged.end(), own, entries_->end());
  // Sharing an equal list makes the next join of the two free.
  if (merged == *other.entries_) {
    entries_ = other.entries_;
  } else if (merged != *entries_) {
    entries_ = std::make_shared<const std::vector<Entry>>(std::move(merged));
  }
}

Published Clock::published(std::uint32_t cluster) const {
  if (std::ranges::none_of(ticks_, &Tick::flushed)) return others;
  Published::Times times(ticks_.size());
  std::ranges::transform(ticks_, times.begin(), &Tick::flushed);
  Published all(cluster, std::move(times));
  all.join(others);
  return all;
}

}  // namespace lw::emulator
