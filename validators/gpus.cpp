#include <lanewise/validators/gpus.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <numeric>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/children.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::validators {

int count_gpus() {
  int count = 0;
  runtime::run_children({[](const runtime::Send& send) { send({{"count", runtime::device_count()}}); }},
                        [&](std::size_t, const formats::Json& message) { count = message.at("count"); });
  return count;
}

std::vector<int> gpus_named(const std::string& choice) {
  if (choice == "all") {
    // With none, opening GPU 0 gives the sentence that says why.
    std::vector<int> gpus(std::max(count_gpus(), 1));
    std::iota(gpus.begin(), gpus.end(), 0);
    return gpus;
  }
  int number = 0;
  const auto [end, error] = std::from_chars(choice.data(), choice.data() + choice.size(), number);
  if (error != std::errc() || *end != '\0' || number < 0) {
    throw BadInput(fmt::format("--gpu takes a GPU's number, counted from 0, or 'all', not '{}'.", choice));
  }
  return {number};
}

}  // namespace lw::validators
