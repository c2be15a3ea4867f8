// What a warp, a barrier or a flag knows to have happened.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <vector>

namespace lw::emulator {

/// The threads that a fence or an atomic is meant for.
enum class Scope : unsigned char { block, cluster, gpu };

/// Why news of an access falls short of making it visible, from the least serious reason on.
enum class Gap : unsigned char {
  block_acquire,  ///< It was released, but the reader has yet to acquire at this scope.
  cluster_acquire,
  gpu_acquire,
  narrow_release,  ///< It was released only to its own block.
  no_release,      ///< It came by a relaxed arrival, which says only how far a warp has run.
};
constexpr Gap unacquired(Scope scope) { return static_cast<Gap>(scope); }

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
  /// An actor's accesses are known if their time is below `seen`, and visible to the async proxy if below `fenced`.
  /// Below `flushed`, a memory fence of that scope has covered them, so that a flag can pass them on.
  struct Tick {
    std::uint32_t seen = 0;
    std::uint32_t fenced = 0;
    std::array<std::uint32_t, 3> flushed{};
  };
  /// Stands for the kernel before this one.
  static constexpr std::uint16_t previous_grid = 0;

  [[nodiscard]] Tick operator[](std::size_t actor) const { return actor < ticks_.size() ? ticks_[actor] : Tick{}; }
  /// Of `seen` and `fenced`.
  void raise(std::size_t actor, const Tick& tick);
  void join(const Clock& other);
  void fence_proxy();

  /// A release fence, by a warp whose own accesses so far lie before `time`.
  void flush(Scope scope, std::size_t actor, std::uint32_t time);
  [[nodiscard]] bool has_flushed() const { return has_flushed_; }
  /// What a flag that is set now tells the threads of a scope within the cluster,
  [[nodiscard]] Clock released(Scope scope) const;
  /// and what it tells other clusters.
  [[nodiscard]] Published published(std::uint32_t cluster) const;

  /// Keeps news apart from what is known, until an acquire closes its gap.
  void hear(Gap gap, const Clock& news);
  void acquire(Scope scope);
  /// Whether `knows` holds for this clock, or for news whose gap is no worse than `worst`.
  template <class Knows>
  [[nodiscard]] bool has_heard(Gap worst, Knows knows) const {
    const auto end = news_.begin() + std::min(std::ssize(news_), static_cast<std::ptrdiff_t>(worst) + 1);
    return knows(*this) || std::any_of(news_.begin(), end, knows);
  }
  /// Whether an actor is known to have run past `time`, even if what it wrote is not visible.
  [[nodiscard]] bool has_passed(std::size_t actor, std::uint32_t time) const {
    return has_heard(Gap::no_release, [&](const Clock& clock) { return time < clock[actor].seen; });
  }

  Published others;  ///< What is known of other clusters.

 private:
  void join_known(const Clock& other);
  Clock& news_with(std::size_t gap);

  std::vector<Tick> ticks_;
  std::vector<Clock> news_;  ///< By gap. These have no news of their own.
  bool has_flushed_ = false;
};

}  // namespace lw::emulator
