#include <lanewise/runtime/survey.hpp>

#include <fmt/core.h>
#include <unistd.h>
#include <charconv>

#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/cache.hpp>
#include <lanewise/runtime/compiler.hpp>
#include <lanewise/runtime/cublaslt_version.hpp>
#include <lanewise/runtime/device.hpp>
#include <lanewise/runtime/driver.hpp>
#include <lanewise/runtime/lines.hpp>
#include <lanewise/runtime/nvrtc.hpp>
#include <lanewise/runtime/plotting.hpp>
#include <lanewise/runtime/process.hpp>
#include <lanewise/runtime/requirements.hpp>
#include <lanewise/runtime/sensors.hpp>
#include <lanewise/runtime/shared_library.hpp>
#include <lanewise/runtime/toolkit.hpp>

// Each of the functions here says what it found, or throws the remedy.
namespace lw::runtime {
namespace {

formats::SurveyedPart look_for(const char* name, const char* needed_for, std::string (*describe)()) {
  try {
    return {name, needed_for, true, describe()};
  } catch (const std::runtime_error& remedy) {
    return {name, needed_for, false, remedy.what()};
  }
}

[[noreturn]] void ask_for(std::string_view requirement) {
  throw Unavailable(fmt::format("run `{} -m pip install {}`, or install CUDA Toolkit {}.", chosen_python(), requirement,
                                toolkit_wanted()));
}

std::string driver() {
  const int version = detail::driver_version();
  const std::string needed = "CUDA " + cuda_version_text(oldest_driver());
  if (version == 0) {
    throw Unavailable(fmt::format(
        "install NVIDIA's driver for {} or later; in a container, pass the GPU in, as `docker run --gpus all` does.",
        needed));
  }
  const std::string cuda = "CUDA " + cuda_version_text(version);
  if (version < oldest_driver()) {
    const std::string rebuild = version < oldest_cuda ? "" : ", or build lanewise with " + cuda;
    throw Unavailable(fmt::format("this one supports {}; update it to one for {}{}.", cuda, needed, rebuild));
  }
  const auto release = driver_release();
  return release ? fmt::format("{}, for {}", *release, cuda) : "for " + cuda;
}

Device open_or_advise(int ordinal) {
  try {
    return open_device(ordinal);
  } catch (const std::runtime_error& fault) {
    throw Unavailable(
        fmt::format("see that `nvidia-smi` lists one, that CUDA_VISIBLE_DEVICES does not hide it, and that a container "
                    "is given it. {}",
                    fault.what()));
  }
}

std::string gpus() {
  if (!look_for("", "", driver).found) throw Unavailable("get the driver first, then run `lanewise doctor` again.");
  std::string text;
  // Opening the first is what explains why there is none.
  for (int ordinal = 0; ordinal == 0 || ordinal < device_count(); ++ordinal) {
    const Device device = open_or_advise(ordinal);
    text += fmt::format("{}{}: {}, {} SMs, {} GiB", text.empty() ? "" : "; ", ordinal, device.label(), device.sm_count,
                        device.memory_bytes >> 30);
  }
  return text;
}

std::string nvrtc() {
  const std::string& path = detail::nvrtc_path();
  return fmt::format("{}, PTX {}, {} to {}, {}", compiler_version(), ptx_version_text(compiler_ptx_version()),
                     arch_name(compiler_archs().front()), arch_name(compiler_archs().back()), path);
}

std::string cublas() {
  const SharedLibrary library = SharedLibrary::from_toolkit(cublaslt_library);
  return fmt::format("cuBLASLt {}, {}", cublaslt_version(library), library.path().string());
}

std::string headers() {
  const auto folders = cuda_include_folders();
  if (!folders.empty()) return folders.front();
  std::string wheels;
  for (const std::string_view part : header_wheels()) wheels += (wheels.empty() ? "" : " ") + wheel_requirement(part);
  ask_for(wheels);
}

/// From "12.8", as CUDA's calls give a version.
int version_number(std::string_view release) {
  int major = 0;
  int minor = 0;
  const char* dot = std::from_chars(release.begin(), release.end(), major).ptr;
  if (dot != release.end()) std::from_chars(dot + 1, release.end(), minor);
  return major * 1000 + minor * 10;
}

std::optional<std::string> describe_tool(const char* name, int oldest = 0) {
  const auto tool = find_tool(name);
  if (!tool) return std::nullopt;
  const ProcessResult result = run_process({*tool, "--version"});
  if (result.status != 0) throw Unavailable(fmt::format("`{} --version` fails, so install it again.", tool->string()));
  const std::string_view release = detail::between(result.out, "release ", ",");
  if (version_number(release) < oldest) {
    throw Unavailable(fmt::format("{} is of CUDA {}; install CUDA Toolkit {}, and put its {} on PATH.", tool->string(),
                                  release, toolkit_wanted(), name));
  }
  return fmt::format("{} {}, {}", name, release, tool->string());
}

std::string toolkit() {
  if (const auto nvcc = describe_tool("nvcc", oldest_compiler)) return *nvcc;
  if (cuda_major() > last_suffixed_cuda) ask_for(wheel_requirement(wheel::nvcc));
  throw Unavailable(fmt::format("install CUDA Toolkit {}, and put its nvcc on PATH.", toolkit_wanted()));
}

std::string disassembler() {
  for (const Disassembler& candidate : disassemblers) {
    if (const auto tool = describe_tool(candidate.program)) return *tool;
  }
  ask_for(disassembler_package);
}

std::string cache() {
  const auto folder = cache_folder();
  if (!folder) throw Unavailable("it is turned off; set LANEWISE_CACHE_DIR to a folder.");
  std::error_code error;
  std::filesystem::create_directories(*folder, error);
  if (!error && access(folder->c_str(), W_OK) == 0) return *folder;
  throw Unavailable(fmt::format("{} cannot be written; set LANEWISE_CACHE_DIR to another folder.", folder->string()));
}

}  // namespace

formats::Survey survey_machine() {
  constexpr const char* on_gpu = "validate, bench, gemm, tune and --device";
  return {look_for("driver", on_gpu, driver),
          look_for("gpus", on_gpu, gpus),
          look_for("nvrtc", "check, and all that runs on a GPU", nvrtc),
          look_for("cublaslt", "the baseline that gemm is timed beside", cublas),
          look_for("headers", "checking kernels that include CUDA's headers", headers),
          look_for("toolkit", "checking files with host code or PTX, and check --device", toolkit),
          look_for("disassembler", "bench and list --sass, which read machine code", disassembler),
          look_for("python", "the plots of run and report", [] { return describe_plotter(oldest_python); }),
          look_for("cache", "compiling each kernel only once", cache)};
}

}  // namespace lw::runtime
