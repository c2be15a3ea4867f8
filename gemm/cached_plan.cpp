#include <lanewise/gemm/cached_plan.hpp>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>

#include <lanewise/gemm/dispatch/source.hpp>

namespace lw::gemm {
namespace {

/// The kernels that are loaded on one GPU.
class KernelStore {
 public:
  explicit KernelStore(int gpu) : device_(runtime::open_device(gpu)) {}

  static KernelStore& of(int gpu) {
    // Never destroyed: at exit the driver may be gone before its kernels could be unloaded.
    static auto& stores = *new std::map<int, KernelStore>;  // NOLINT(cppcoreguidelines-owning-memory)
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    return stores.try_emplace(gpu, gpu).first->second;
  }

  /// Kept, because asking the driver takes far longer than making a plan.
  [[nodiscard]] const runtime::Device& device() const { return device_; }

  Kernel get(const Config& config, const Fusion& fusion, const BeforeLoading& before_loading) {
    std::unique_lock lock(mutex_);
    if (const Kernel* kernel = find(config, fusion)) return *kernel;
    // Threads whose kernels are loaded must not wait for this compiler.
    lock.unlock();
    before_loading(device_, kernel_source(config, device_.compile_target, fusion));
    const Kernel fresh(device_, config, fusion);
    lock.lock();
    if (const Kernel* kernel = find(config, fusion)) return *kernel;
    return entries_.emplace_back(Entry{fusion, fresh}).kernel;
  }

 private:
  struct Entry {
    Fusion fusion;
    Kernel kernel;
  };

  [[nodiscard]] const Kernel* find(const Config& config, const Fusion& fusion) const {
    const auto found = std::ranges::find_if(
        entries_, [&](const Entry& entry) { return entry.kernel.config() == config && entry.fusion == fusion; });
    return found == entries_.end() ? nullptr : &found->kernel;
  }

  runtime::Device device_;
  std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace

Plan cached_plan(int gpu, const Problem& problem, const BeforeLoading& before_loading) {
  KernelStore& store = KernelStore::of(gpu);
  const Selection selection = select(store.device(), problem);
  return {store.get(selection.config, problem.fusion, before_loading), problem, selection.splits};
}

std::vector<runtime::Source> sources_for_other_m(const runtime::Device& device, const Problem& problem) {
  if (problem.batches != 1 || problem.a_order != Order::row) return {};
  constexpr int most_rows = 4096;
  constexpr int tile_step = 8;  // No tile's side moves in smaller steps.
  struct Candidate {
    Config config;
    double likelihood = 0;
  };
  std::vector<Candidate> candidates;
  Problem other = problem;
  for (other.m = 1; other.m <= most_rows; other.m += other.m < tile_step ? 1 : tile_step) {
    const Config config = as_compiled(select(device, other).config);
    auto found = std::ranges::find(candidates, config, &Candidate::config);
    if (found == candidates.end()) found = candidates.insert(found, {config});
    // Counts are taken to be spread evenly on a logarithmic scale.
    found->likelihood += (other.m <= tile_step ? 1.0 : tile_step) / other.m;
  }
  std::ranges::stable_sort(candidates, std::greater{}, &Candidate::likelihood);
  const Config own = as_compiled(select(device, problem).config);
  std::vector<runtime::Source> sources;
  for (const Candidate& candidate : candidates) {
    if (candidate.config != own)
      sources.push_back(kernel_source(candidate.config, device.compile_target, problem.fusion));
  }
  return sources;
}

}  // namespace lw::gemm
