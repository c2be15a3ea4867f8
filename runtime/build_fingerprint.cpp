#include <lanewise/runtime/build_fingerprint.hpp>

#include <string_view>
#include <vector>

#include <lanewise/runtime/cache.hpp>
#include <lanewise/runtime/compiler.hpp>
#include <lanewise/runtime/embedded.hpp>

namespace lw::runtime {

std::string build_fingerprint() {
  const std::string compiler = compiler_version();
  std::vector<std::string_view> parts{LANEWISE_VERSION, compiler};
  for (const auto& [path, contents] : embedded_files()) {
    if (path.ends_with(".cuh")) parts.push_back(contents);
  }
  return fingerprint(parts);
}

}  // namespace lw::runtime
