// What a warp, a barrier or a flag knows to have happened.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

namespace lw::emulator {

/// What has been made visible to the whole GPU: for each cluster, in order, a time for each of its actors. It never
/// changes once made, so that many clocks and flags can share one.
class Published {
 public:
  using Times = std::vector<std::uint32_t>;

  Published() = default;
  Published(std::uint32_t cluster, Times times);

  [[nodiscard]] std::uint32_t time(std::uint32_t cluster, std::size_t actor) const;
  void join(const Published& other);
  [[nodiscard]] bool empty() const { return entries_ == nullptr; }
  /// Of identity, not of contents.
  bool operator==(const Published&) const = default;

 private:
  struct Entry {
    std::uint32_t cluster = 0;
    std::shared_ptr<const Times> times;
    bool operator==(const Entry&) const = default;
  };
  std::shared_ptr<const std::vector<Entry>> entries_;
};

/// A vector clock over a cluster's actors: its warps, and the barriers and groups that asynchronous work reports to.
class Clock {
 public:
  /// An actor's accesses are known if their time is below `seen`, visible to the async proxy if below `fenced`, and
  /// ready for other clusters if below `flushed`.
  struct Tick {
    std::uint32_t seen = 0;
    std::uint32_t fenced = 0;
    std::uint32_t flushed = 0;
  };
  /// Stands for the kernel before this one.
  static constexpr std::uint16_t previous_grid = 0;

  [[nodiscard]] Tick operator[](std::size_t actor) const { return actor < ticks_.size() ? ticks_[actor] : Tick{}; }
  void raise(std::size_t actor, Tick tick) {
    if (actor >= ticks_.size()) ticks_.resize(actor + 1);
    Tick& own = ticks_[actor];
    own = {std::max(own.seen, tick.seen), std::max(own.fenced, tick.fenced), std::max(own.flushed, tick.flushed)};
  }
  void join(const Clock& other) {
    for (std::size_t actor = other.ticks_.size(); actor-- > 0;) raise(actor, other.ticks_[actor]);
    others.join(other.others);
  }
  void fence_proxy() {
    for (Tick& tick : ticks_) tick.fenced = std::max(tick.fenced, tick.seen);
  }
  void flush() {
    for (Tick& tick : ticks_) tick.flushed = std::max(tick.flushed, tick.seen);
  }
  /// What a flag that is set now tells other clusters.
  [[nodiscard]] Published published(std::uint32_t cluster) const;

  Published others;  ///< What is known of other clusters.

 private:
  std::vector<Tick> ticks_;
};

}  // namespace lw::emulator
