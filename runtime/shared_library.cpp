#include <lanewise/runtime/shared_library.hpp>

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <cstdlib>
#include <vector>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::runtime {

std::optional<SharedLibrary> SharedLibrary::open(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) return std::nullopt;
  return SharedLibrary(handle);
}

SharedLibrary SharedLibrary::from_toolkit(const std::string& stem) {
  const std::string soname = fmt::format("lib{}.so.{}", stem, CUDART_VERSION / 1000);
  std::vector<std::filesystem::path> folders;
  if (const char* chosen = std::getenv("LANEWISE_CUDA_LIBRARY_DIR")) folders.emplace_back(chosen);
  folders.emplace_back(LANEWISE_CUDA_LIBRARY_DIR);
  folders.emplace_back();
  if (const char* home = std::getenv("CUDA_HOME")) {
    for (const char* folder : {"lib64", "lib"}) folders.push_back(std::filesystem::path(home) / folder);
  }
  for (const auto& folder : folders) {
    if (const auto library = open(folder / soname)) return *library;
  }
  throw Unavailable(fmt::format(
      "{} was not found, so install it with the CUDA Toolkit or set LANEWISE_CUDA_LIBRARY_DIR to its folder.", soname));
}

std::filesystem::path SharedLibrary::path() const {
  link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

void* SharedLibrary::address_of(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) throw Unavailable(fmt::format("{} is too old: it lacks {}.", path().string(), symbol));
  return address;
}

}  // namespace lw::runtime
