#include <lanewise/runtime/gpu_count.hpp>

#include <nlohmann/json.hpp>

#include <lanewise/runtime/children.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::runtime {

int count_gpus() {
  int count = 0;
  run_children({[](const Send& send) { send({{"count", device_count()}}); }},
               [&](std::size_t, const formats::Json& message) { count = message.at("count"); });
  return count;
}

}  // namespace lw::runtime
