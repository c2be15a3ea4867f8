#include <lanewise/runtime/environment.hpp>

#include <cstdlib>

namespace lw::runtime {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string chosen_python() {
  const std::string_view chosen = environment("LANEWISE_PYTHON");
  return std::string(chosen.empty() ? "python3" : chosen);
}

}  // namespace lw::runtime
