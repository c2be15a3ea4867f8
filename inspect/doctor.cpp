#include <lanewise/inspect/doctor.hpp>

#include <fmt/core.h>
#include <unistd.h>
#include <charconv>
#include <nlohmann/json.hpp>

#include <lanewise/output/plotting.hpp>
#include <lanewise/output/table.hpp>
#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/compiler/compiler.hpp>
#include <lanewise/runtime/compiler/nvrtc.hpp>
#include <lanewise/runtime/device.hpp>
#include <lanewise/runtime/driver.hpp>
#include <lanewise/runtime/sensors.hpp>
#include <lanewise/runtime/toolkit/requirements.hpp>
#include <lanewise/runtime/toolkit/shared_library.hpp>
#include <lanewise/runtime/toolkit/toolkit.hpp>
#include <lanewise/support/cache.hpp>
#include <lanewise/support/process.hpp>
#include <lanewise/support/text.hpp>

namespace lw::inspect {
namespace {

/// `describe` is one of the functions below, which say what they found or throw the remedy.
MachinePart look_for(const char* name, const char* needed_for, std::string (*describe)()) {
  try {
    return {name, needed_for, true, describe()};
  } catch (const std::runtime_error& remedy) {
    return {name, needed_for, false, remedy.what()};
  }
}

[[noreturn]] void ask_for(std::string_view requirement) {
  throw Unavailable(fmt::format("run `{} -m pip install {}`, or install CUDA Toolkit {}.", support::chosen_python(),
                                requirement, runtime::toolkit_wanted()));
}

std::string driver() {
  const int version = runtime::detail::driver_version();
  const std::string needed = "CUDA " + runtime::cuda_version_text(runtime::oldest_driver());
  if (version == 0) {
    throw Unavailable(fmt::format(
        "install NVIDIA's driver for {} or later; in a container, pass the GPU in, as `docker run --gpus all` does.",
        needed));
  }
  const std::string cuda = "CUDA " + runtime::cuda_version_text(version);
  if (version < runtime::oldest_driver()) {
    const std::string rebuild = version < runtime::oldest_cuda ? "" : ", or build lanewise with " + cuda;
    throw Unavailable(fmt::format("this one supports {}; update it to one for {}{}.", cuda, needed, rebuild));
  }
  const auto release = runtime::driver_release();
  return release ? fmt::format("{}, for {}", *release, cuda) : "for " + cuda;
}

runtime::Device open_or_advise(int ordinal) {
  try {
    return runtime::open_device(ordinal);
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
  for (int ordinal = 0; ordinal == 0 || ordinal < runtime::device_count(); ++ordinal) {
    const runtime::Device device = open_or_advise(ordinal);
    text += fmt::format("{}{}: {}, {} SMs, {} GiB", text.empty() ? "" : "; ", ordinal, device.label(), device.sm_count,
                        device.memory_bytes >> 30);
  }
  return text;
}

std::string nvrtc() {
  const std::string& path = runtime::detail::nvrtc_path();
  return fmt::format("{}, PTX {}, {} to {}, {}", runtime::compiler_version(),
                     ptx_version_text(runtime::compiler_ptx_version()), arch_name(runtime::compiler_archs().front()),
                     arch_name(runtime::compiler_archs().back()), path);
}

std::string cublas() {
  const runtime::SharedLibrary library = runtime::SharedLibrary::from_toolkit(runtime::cublaslt_library);
  return fmt::format("cuBLASLt {}, {}", runtime::cublaslt_version(library), library.path().string());
}

std::string headers() {
  const auto folders = runtime::cuda_include_folders();
  if (!folders.empty()) return folders.front();
  std::string wheels;
  for (const std::string_view part : runtime::header_wheels())
    wheels += (wheels.empty() ? "" : " ") + runtime::wheel_requirement(part);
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
  const auto tool = runtime::find_tool(name);
  if (!tool) return std::nullopt;
  const support::ProcessResult result = support::run_process({*tool, "--version"});
  if (result.status != 0) throw Unavailable(fmt::format("`{} --version` fails, so install it again.", tool->string()));
  const std::string_view release = support::detail::between(result.out, "release ", ",");
  if (version_number(release) < oldest) {
    throw Unavailable(fmt::format("{} is of CUDA {}; install CUDA Toolkit {}, and put its {} on PATH.", tool->string(),
                                  release, runtime::toolkit_wanted(), name));
  }
  return fmt::format("{} {}, {}", name, release, tool->string());
}

std::string toolkit() {
  if (const auto nvcc = describe_tool("nvcc", runtime::oldest_compiler)) return *nvcc;
  if (runtime::cuda_major() > runtime::last_suffixed_cuda) ask_for(runtime::wheel_requirement(runtime::wheel::nvcc));
  throw Unavailable(fmt::format("install CUDA Toolkit {}, and put its nvcc on PATH.", runtime::toolkit_wanted()));
}

std::string disassembler() {
  for (const runtime::Disassembler& candidate : runtime::disassemblers) {
    if (const auto tool = describe_tool(candidate.program)) return *tool;
  }
  ask_for(runtime::disassembler_package);
}

std::string cache() {
  const auto folder = support::cache_folder();
  if (!folder) throw Unavailable("it is turned off; set LANEWISE_CACHE_DIR to a folder.");
  std::error_code error;
  std::filesystem::create_directories(*folder, error);
  if (!error && access(folder->c_str(), W_OK) == 0) return *folder;
  throw Unavailable(fmt::format("{} cannot be written; set LANEWISE_CACHE_DIR to another folder.", folder->string()));
}

}  // namespace

DoctorReport examine_machine() {
  constexpr const char* on_gpu = "validate, bench, gemm, tune and --device";
  return {look_for("driver", on_gpu, driver),
          look_for("gpus", on_gpu, gpus),
          look_for("nvrtc", "check, and all that runs on a GPU", nvrtc),
          look_for("cublaslt", "the baseline that gemm is timed beside", cublas),
          look_for("headers", "checking kernels that include CUDA's headers", headers),
          look_for("toolkit", "checking files with host code or PTX, and check --device", toolkit),
          look_for("disassembler", "bench and list --sass, which read machine code", disassembler),
          look_for("python", "the plots of run and report",
                   [] { return output::describe_plotter(runtime::oldest_python); }),
          look_for("cache", "compiling each kernel only once", cache)};
}

std::string to_text(const DoctorReport& report, bool colour) {
  std::string text = "lanewise " LANEWISE_VERSION "\n\n";
  std::string remedies;
  for (const MachinePart& part : report) {
    const std::string state = part.found ? output::paint("found  ", output::Tone::good, colour)
                                         : output::paint("missing", output::Tone::warning, colour);
    text += fmt::format("  {}  {:<12}  {}\n", state, part.name, part.found ? part.detail : "for " + part.needed_for);
    if (!part.found) remedies += fmt::format("  {}: {}\n", part.name, part.detail);
  }
  if (remedies.empty()) return text + "\nNothing is missing.\n";
  return text + "\nTo get what is missing:\n" + remedies;
}

support::Json to_result(const DoctorReport& report) {
  support::Json result = output::make_result("doctor", output::Source::model);
  result["missing"] = support::Json::array();
  for (const MachinePart& part : report) {
    if (!part.found) result["missing"].push_back(part.name);
    result["parts"][part.name] = {
        {"found", part.found}, {part.found ? "detail" : "remedy", part.detail}, {"needed_for", part.needed_for}};
  }
  return result;
}

}  // namespace lw::inspect
