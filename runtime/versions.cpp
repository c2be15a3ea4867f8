#include <lanewise/runtime/versions.hpp>

#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <algorithm>

#include <lanewise/runtime/requirements.hpp>

namespace lw::runtime {

int cuda_major() { return CUDART_VERSION / 1000; }

int oldest_driver() { return std::max(oldest_cuda, cuda_major() * 1000); }

std::string toolkit_wanted() {
  if (cuda_major() * 1000 >= oldest_compiler) return std::to_string(cuda_major());
  return fmt::format("{} or a later {}.x", cuda_version_text(oldest_compiler), cuda_major());
}

std::string cuda_version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

std::string cublas_version_text(std::size_t version) {
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

std::string wheel_requirement(std::string_view part) {
  const std::string_view pattern = cuda_major() <= last_suffixed_cuda ? suffixed_wheel : plain_wheel;
  return "'" +
         fmt::format(fmt::runtime(pattern), fmt::arg("part", part), fmt::arg("major", cuda_major()),
                     fmt::arg("oldest", cuda_version_text(part == wheel::nvrtc ? oldest_compiler : oldest_cuda))) +
         "'";
}

std::span<const std::string_view> header_wheels() {
  if (cuda_major() <= last_suffixed_cuda) return suffixed_header_wheels;
  return plain_header_wheels;
}

}  // namespace lw::runtime
