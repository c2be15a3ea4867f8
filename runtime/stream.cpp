#include <lanewise/runtime/stream.hpp>

#include <thread>

#include <lanewise/runtime/driver.hpp>

namespace lw::runtime {
namespace {

using detail::check;

bool is_finished(cudaError_t status, const char* call) {
  if (status == cudaErrorNotReady) return false;
  check(status, call);
  return true;
}

using CapturedGraph = std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)>;

CapturedGraph capture(StreamHandle stream, const std::function<void()>& enqueue) {
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
  cudaGraph_t graph = nullptr;
  try {
    enqueue();
  } catch (...) {
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph), "cudaStreamEndCapture");
  return {graph, &cudaGraphDestroy};
}

}  // namespace

void detail::Destroy::operator()(CUstream_st* stream) const { cudaStreamDestroy(stream); }
void detail::Destroy::operator()(CUevent_st* event) const { cudaEventDestroy(event); }
void detail::Destroy::operator()(CUgraphExec_st* graph) const { cudaGraphExecDestroy(graph); }

void wait(StreamHandle stream) { check(detail::runtime_calls().wait(stream), "cudaStreamSynchronize"); }

bool wait_for(StreamHandle stream, std::chrono::milliseconds timeout) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  while (!is_finished(detail::runtime_calls().query(stream), "cudaStreamQuery")) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited >= timeout) return false;
    if (waited > 1ms) std::this_thread::sleep_for(100us);  // Most kernels end sooner than a sleep would.
  }
  return true;
}

Stream::Stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream), "cudaStreamCreate");
  handle_.reset(stream);
}

Event::Event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "cudaEventCreate");
  handle_.reset(event);
}

void Event::record(StreamHandle stream) { check(cudaEventRecord(handle_.get(), stream), "cudaEventRecord"); }

bool Event::done() const { return is_finished(cudaEventQuery(handle_.get()), "cudaEventQuery"); }

double Event::seconds_since(const Event& start) const {
  check(cudaEventSynchronize(handle_.get()), "cudaEventSynchronize");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.handle_.get(), handle_.get()), "cudaEventElapsedTime");
  return milliseconds * 1e-3;
}

Graph::Graph(const Stream& stream, const std::function<void()>& enqueue) {
  cudaGraphExec_t graph = nullptr;
  check(cudaGraphInstantiateWithFlags(&graph, capture(stream, enqueue).get(), 0), "cudaGraphInstantiate");
  handle_.reset(graph);
  check(cudaGraphUpload(graph, stream), "cudaGraphUpload");
}

void Graph::launch(StreamHandle stream) const { check(cudaGraphLaunch(handle_.get(), stream), "cudaGraphLaunch"); }

}  // namespace lw::runtime
