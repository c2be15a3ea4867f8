// Libraries that are loaded at run time.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include <lanewise/runtime/toolkit/requirements.hpp>

namespace lw::runtime {

/// A library loaded on demand. It stays loaded, because CUDA's libraries leave threads and exit handlers behind.
class SharedLibrary {
 public:
  /// By path, or by name through the system's search.
  static std::optional<SharedLibrary> open(const std::string& name);
  /// The one of the CUDA major version that lanewise was built with. Looks in $LANEWISE_CUDA_LIBRARY_DIR, the
  /// build's toolkit, the system's search path, then wherever `find_toolkit` does. It passes over those
  /// against which `objection` has something to say. Throws Unavailable.
  static SharedLibrary from_toolkit(const Library& wanted,
                                    const std::function<std::string(const SharedLibrary&)>& objection = {});
  /// The same for lib`stem`.so.
  static SharedLibrary from_toolkit(const std::string& stem);

  /// One that is no part of the toolkit: by the system's search, or in the folder `part` of NVIDIA's wheels.
  static SharedLibrary from_wheel(const std::string& soname, const std::string& part);

  /// Throws Unavailable if the library lacks `symbol`.
  template <class Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(address_of(symbol));
  }

  [[nodiscard]] std::filesystem::path path() const;

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}
  [[nodiscard]] void* address_of(const char* symbol) const;

  void* handle_;
};

/// Such as "13.1.0", of a loaded `cublaslt_library`.
std::string cublaslt_version(const SharedLibrary& library);

}  // namespace lw::runtime
