#include <lanewise/runtime/compiler/nvrtc.hpp>

#include <fmt/core.h>
#include <nvrtc.h>
#include <algorithm>
#include <memory>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/toolkit/shared_library.hpp>
#include <lanewise/runtime/toolkit/toolkit.hpp>

namespace lw::runtime::detail {
namespace {

struct Output {
  nvrtcResult (*size)(nvrtcProgram, std::size_t*);
  nvrtcResult (*contents)(nvrtcProgram, char*);

  [[nodiscard]] std::string bytes(nvrtcProgram program) const {
    std::size_t count = 0;
    if (size(program, &count) != NVRTC_SUCCESS || count == 0) return {};
    std::string result(count, '\0');
    return contents(program, result.data()) == NVRTC_SUCCESS ? result : "";
  }

  [[nodiscard]] std::string text(nvrtcProgram program) const {
    std::string result = bytes(program);
    if (result.ends_with('\0')) result.pop_back();
    return result;
  }
};

struct Nvrtc {
  decltype(&nvrtcCreateProgram) create;
  decltype(&nvrtcDestroyProgram) destroy;
  decltype(&nvrtcCompileProgram) compile;
  decltype(&nvrtcGetErrorString) error_string;
  Output log;
  Output ptx;
  Output cubin;
  NvrtcInfo info;
  std::string path;
};

NvrtcInfo describe(const SharedLibrary& library) {
  decltype(&nvrtcVersion) version = nullptr;
  decltype(&nvrtcGetNumSupportedArchs) count_archs = nullptr;
  decltype(&nvrtcGetSupportedArchs) list_archs = nullptr;
  library.bind(version, "nvrtcVersion");
  library.bind(count_archs, "nvrtcGetNumSupportedArchs");
  library.bind(list_archs, "nvrtcGetSupportedArchs");

  NvrtcInfo info;
  version(&info.major, &info.minor);
  int count = 0;
  count_archs(&count);
  std::vector<int> numbers(count);
  list_archs(numbers.data());
  std::ranges::sort(numbers);
  for (const int sm : numbers) info.archs.push_back({sm});
  std::error_code ignored;
  info.identity = fmt::format("{}.{} {}", info.major, info.minor, std::filesystem::file_size(library.path(), ignored));
  return info;
}

std::string objection_to(const SharedLibrary& library) {
  decltype(&nvrtcVersion) version = nullptr;
  library.bind(version, "nvrtcVersion");
  int major = 0;
  int minor = 0;
  version(&major, &minor);
  if (major * 1000 + minor * 10 >= oldest_compiler) return {};
  return fmt::format("{} is NVRTC {}.{}, and lanewise needs {} or later", library.path().string(), major, minor,
                     cuda_version_text(oldest_compiler));
}

Nvrtc load() {
  const SharedLibrary library = SharedLibrary::from_toolkit(nvrtc_library, objection_to);
  Nvrtc api{.info = describe(library), .path = library.path()};
  library.bind(api.create, "nvrtcCreateProgram");
  library.bind(api.destroy, "nvrtcDestroyProgram");
  library.bind(api.compile, "nvrtcCompileProgram");
  library.bind(api.error_string, "nvrtcGetErrorString");
  library.bind(api.log.size, "nvrtcGetProgramLogSize");
  library.bind(api.log.contents, "nvrtcGetProgramLog");
  library.bind(api.ptx.size, "nvrtcGetPTXSize");
  library.bind(api.ptx.contents, "nvrtcGetPTX");
  library.bind(api.cubin.size, "nvrtcGetCUBINSize");
  library.bind(api.cubin.contents, "nvrtcGetCUBIN");
  // NVRTC opens its builtins by bare name, which fails off the search path unless they are already loaded.
  SharedLibrary::open(library.path().parent_path() /
                      fmt::format("libnvrtc-builtins.so.{}.{}", api.info.major, api.info.minor));
  return api;
}

const Nvrtc& nvrtc() {
  static const Nvrtc api = load();
  return api;
}

}  // namespace

const NvrtcInfo& nvrtc_info() { return nvrtc().info; }

const std::string& nvrtc_path() { return nvrtc().path; }

Binary run_nvrtc(const Source& source, std::span<const std::string> options, std::span<const Header> headers) {
  const Nvrtc& api = nvrtc();
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const Header& header : headers) {
    names.push_back(header.name.c_str());
    texts.push_back(header.text.c_str());
  }
  std::vector<const char*> arguments;
  for (const std::string& option : options) arguments.push_back(option.c_str());

  nvrtcProgram program = nullptr;
  nvrtcResult status = api.create(&program, source.text.c_str(), source.name.c_str(), static_cast<int>(names.size()),
                                  texts.data(), names.data());
  if (status != NVRTC_SUCCESS) throw CompileError("nvrtcCreateProgram failed:", api.error_string(status));
  const std::unique_ptr<nvrtcProgram, decltype(api.destroy)> destroy_at_exit(&program, api.destroy);

  status = api.compile(program, static_cast<int>(arguments.size()), arguments.data());
  if (status == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE) {
    throw Unavailable("NVRTC cannot find libnvrtc-builtins, which belongs in the same folder as libnvrtc.");
  }
  if (status != NVRTC_SUCCESS) {
    throw CompileError(fmt::format("{} does not compile for sm_{}:", source.name, source.target.sm),
                       api.log.text(program));
  }
  return {.cubin = api.cubin.bytes(program), .ptx = api.ptx.text(program), .log = api.log.text(program)};
}

}  // namespace lw::runtime::detail
