#include <lanewise/gemm/plan_cache.hpp>

#include <deque>
#include <mutex>

namespace lw::gemm {

Plan cached_plan(int gpu, const Problem& problem) {
  struct Loaded {
    int gpu;
    Fusion fusion;
    Kernel kernel;
  };
  // Never destroyed: at exit the driver may be gone before its kernels could be unloaded.
  static auto& loaded = *new std::deque<Loaded>;  // NOLINT(cppcoreguidelines-owning-memory)
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const runtime::Device device = runtime::open_device(gpu);
  const Selection selection = select(device, problem);
  for (const Loaded& one : loaded) {
    const bool same = one.gpu == gpu && one.fusion == problem.fusion && one.kernel.config() == selection.config;
    if (same) return {one.kernel, problem, selection.splits};
  }
  loaded.push_back({gpu, problem.fusion, Kernel(device, selection.config, problem.fusion)});
  return {loaded.back().kernel, problem, selection.splits};
}

}  // namespace lw::gemm
