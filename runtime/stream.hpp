// Streams, events and graphs, on the calling thread's current device.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

struct CUstream_st;
struct CUevent_st;
struct CUgraphExec_st;

namespace lw::runtime {

/// The same type as cudaStream_t and CUstream. Null is the default stream.
using StreamHandle = CUstream_st*;

namespace detail {
struct Destroy {
  void operator()(CUstream_st* stream) const;
  void operator()(CUevent_st* event) const;
  void operator()(CUgraphExec_st* graph) const;
};
}  // namespace detail

/// Waits for all queued work. A kernel's fault surfaces here, as a DeviceError.
void wait(StreamHandle stream = nullptr);
/// False if work is still running after `timeout`. Freeing device memory would then block too.
[[nodiscard]] bool wait_for(StreamHandle stream, std::chrono::milliseconds timeout);

/// Ordered with the default stream, so Buffer's copies need no further waiting.
class Stream {
 public:
  Stream();
  operator StreamHandle() const { return handle_.get(); }  // NOLINT(google-explicit-constructor)
  void wait() const { runtime::wait(*this); }

 private:
  std::unique_ptr<CUstream_st, detail::Destroy> handle_;
};

class Event {
 public:
  Event();
  void record(StreamHandle stream = nullptr);
  [[nodiscard]] bool done() const;
  /// Waits for this event, then gives the GPU's time since `start`.
  [[nodiscard]] double seconds_since(const Event& start) const;

 private:
  std::unique_ptr<CUevent_st, detail::Destroy> handle_;
};

class Graph {
 public:
  /// Captures what `enqueue` puts on `stream`, without running it.
  Graph(const Stream& stream, const std::function<void()>& enqueue);
  void launch(StreamHandle stream) const;

 private:
  std::unique_ptr<CUgraphExec_st, detail::Destroy> handle_;
};

}  // namespace lw::runtime
