#include <lanewise/runtime/toolkit/shared_library.hpp>

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/toolkit/toolkit.hpp>

namespace lw::runtime {

std::optional<SharedLibrary> SharedLibrary::open(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) return std::nullopt;
  return SharedLibrary(handle);
}

SharedLibrary SharedLibrary::from_toolkit(const Library& wanted,
                                          const std::function<std::string(const SharedLibrary&)>& objection) {
  const std::string soname = fmt::format("lib{}.so.{}", wanted.stem, cuda_major());
  std::optional<SharedLibrary> library;
  std::string trouble = soname + " was not found";
  const auto is_in = [&](const std::filesystem::path& folder) {
    library = open(folder / soname);
    if (const std::string reason = library && objection ? objection(*library) : ""; !reason.empty()) {
      trouble = reason;
      library.reset();
    }
    return library.has_value();
  };
  const std::string_view chosen = support::environment("LANEWISE_CUDA_LIBRARY_DIR");
  if ((chosen.empty() || !is_in(chosen)) && !is_in(LANEWISE_CUDA_LIBRARY_DIR) && !is_in("")) {
    find_toolkit([&](const std::filesystem::path& root) { return is_in(root / "lib64") || is_in(root / "lib"); });
  }
  if (library) return *library;
  throw Unavailable(
      fmt::format("{}, so run `{} -m pip install {}`, install CUDA Toolkit {}, or set LANEWISE_CUDA_LIBRARY_DIR to "
                  "its folder.",
                  trouble, support::chosen_python(), wheel_requirement(wanted.wheel), toolkit_wanted()));
}

SharedLibrary SharedLibrary::from_toolkit(const std::string& stem) {
  return from_toolkit(stem == nvrtc_library.stem ? nvrtc_library : Library{stem, cublaslt_library.wheel});
}

SharedLibrary SharedLibrary::from_wheel(const std::string& soname, const std::string& part) {
  std::optional<SharedLibrary> library = open(soname);
  if (!library) {
    find_toolkit([&](const std::filesystem::path& root) {
      library = open(root.parent_path() / part / "lib" / soname);
      return library.has_value();
    });
  }
  if (library) return *library;
  throw Unavailable(
      fmt::format("{} was not found, so run `{} -m pip install nvidia-{}-cu{}`, or put its folder in LD_LIBRARY_PATH.",
                  soname, support::chosen_python(), part, cuda_major()));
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

std::string cublaslt_version(const SharedLibrary& library) {
  std::size_t (*get_version)() = nullptr;
  library.bind(get_version, "cublasLtGetVersion");
  return cublas_version_text(get_version());
}

}  // namespace lw::runtime
