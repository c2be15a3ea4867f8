#include <lanewise/runtime/gpu_count.hpp>

#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>
#include <numeric>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/children.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::runtime {

int count_gpus() {
  int count = 0;
  const ChildrenEnd end = run_children({[](const Send& send) { send(device_count()); }},
                                       [&](std::size_t, const formats::Json& message) { count = message; });
  // Nothing has been done that is worth saving, so the signal may have its usual effect.
  if (end.interrupted) static_cast<void>(std::raise(SIGINT));
  if (end.interrupted || end.deaths.front())
    throw Unavailable("the GPUs could not be counted: " + end.deaths.front().value_or("it was interrupted") + ".");
  return count;
}

std::vector<int> all_gpus() {
  std::vector<int> gpus(std::max(count_gpus(), 1));
  std::iota(gpus.begin(), gpus.end(), 0);
  return gpus;
}

}  // namespace lw::runtime
