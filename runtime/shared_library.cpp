#include <lanewise/runtime/shared_library.hpp>

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/toolkit.hpp>

namespace lw::runtime {

std::optional<SharedLibrary> SharedLibrary::open(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) return std::nullopt;
  return SharedLibrary(handle);
}

SharedLibrary SharedLibrary::from_toolkit(const Library& wanted) {
  const std::string soname = fmt::format("lib{}.so.{}", wanted.stem, cuda_major());
  std::optional<SharedLibrary> library;
  const auto is_in = [&](const std::filesystem::path& folder) { return (library = open(folder / soname)).has_value(); };
  const std::string_view chosen = environment("LANEWISE_CUDA_LIBRARY_DIR");
  if ((chosen.empty() || !is_in(chosen)) && !is_in(LANEWISE_CUDA_LIBRARY_DIR) && !is_in("")) {
    find_toolkit([&](const std::filesystem::path& root) { return is_in(root / "lib64") || is_in(root / "lib"); });
  }
  if (library) return *library;
  throw Unavailable(fmt::format(
      "{} was not found, so run `{} -m pip install {}`, install CUDA Toolkit {}, or set LANEWISE_CUDA_LIBRARY_DIR to "
      "its folder.",
      soname, chosen_python(), wheel_requirement(wanted.wheel), cuda_major()));
}

SharedLibrary SharedLibrary::from_toolkit(const std::string& stem) {
  return from_toolkit(stem == nvrtc_library.stem ? nvrtc_library : Library{stem, cublaslt_library.wheel});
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
