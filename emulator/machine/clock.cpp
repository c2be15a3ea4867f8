#include <lanewise/emulator/machine/clock.hpp>

#include <utility>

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

void raise_tick(Clock::Tick& own, const Clock::Tick& other) {
  own.seen = std::max(own.seen, other.seen);
  own.fenced = std::max(own.fenced, other.fenced);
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

void Clock::raise(std::size_t actor, const Tick& tick) {
  if (actor >= ticks_.size()) ticks_.resize(actor + 1);
  raise_tick(ticks_[actor], tick);
}

void Clock::join_known(const Clock& other) {
  if (other.ticks_.size() > ticks_.size()) ticks_.resize(other.ticks_.size());
  for (std::size_t actor = 0; actor < other.ticks_.size(); ++actor) {
    Tick& own = ticks_[actor];
    const Tick& theirs = other.ticks_[actor];
    raise_tick(own, theirs);
    for (std::size_t scope = 0; other.has_flushed_ && scope < own.flushed.size(); ++scope)
      own.flushed[scope] = std::max(own.flushed[scope], theirs.flushed[scope]);
  }
  has_flushed_ = has_flushed_ || other.has_flushed_;
  others.join(other.others);
}

Clock& Clock::news_with(std::size_t gap) {
  if (gap >= news_.size()) news_.resize(gap + 1);
  return news_[gap];
}

void Clock::join(const Clock& other) {
  join_known(other);
  for (std::size_t gap = 0; gap < other.news_.size(); ++gap) news_with(gap).join_known(other.news_[gap]);
}

void Clock::hear(Gap gap, const Clock& news) {
  const auto least = static_cast<std::size_t>(gap);
  news_with(least).join_known(news);
  for (std::size_t own = 0; own < news.news_.size(); ++own) news_with(std::max(least, own)).join_known(news.news_[own]);
}

void Clock::acquire(Scope scope) {
  for (std::size_t gap = 0; gap < news_.size() && gap <= static_cast<std::size_t>(scope); ++gap)
    join_known(std::exchange(news_[gap], {}));
}

void Clock::fence_proxy() {
  for (Tick& tick : ticks_) tick.fenced = std::max(tick.fenced, tick.seen);
}

void Clock::flush(Scope scope, std::size_t actor, std::uint32_t time) {
  if (actor >= ticks_.size()) ticks_.resize(actor + 1);
  for (std::size_t within = 0; within <= static_cast<std::size_t>(scope); ++within) {
    for (Tick& tick : ticks_) tick.flushed[within] = std::max(tick.flushed[within], tick.seen);
    ticks_[actor].flushed[within] = time;
  }
  has_flushed_ = true;
}

Clock Clock::released(Scope scope) const {
  Clock told;
  if (!has_flushed_) return told;
  told.join_known(*this);
  for (Tick& tick : told.ticks_) {
    tick.seen = tick.flushed[static_cast<std::size_t>(scope)];
    tick.fenced = std::min(tick.fenced, tick.seen);
    for (std::uint32_t& time : tick.flushed) time = std::min(time, tick.seen);
  }
  return told;
}

Published Clock::published(std::uint32_t cluster) const {
  const auto for_all = [](const Tick& tick) { return tick.flushed.back(); };
  if (!has_flushed_ || std::ranges::none_of(ticks_, for_all)) return others;
  Published::Times times(ticks_.size());
  std::ranges::transform(ticks_, times.begin(), for_all);
  Published all(cluster, std::move(times));
  all.join(others);
  return all;
}

}  // namespace lw::emulator
