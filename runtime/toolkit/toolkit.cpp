#include <lanewise/runtime/toolkit/toolkit.hpp>

#include <cuda_runtime_api.h>
#include <fmt/core.h>
#include <unistd.h>
#include <algorithm>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/toolkit/requirements.hpp>
#include <lanewise/support/process.hpp>
#include <lanewise/support/text.hpp>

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

namespace {

using Path = std::filesystem::path;

bool is_there(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

bool is_program(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

std::optional<Path> find_on_path(std::string_view name) {
  for (const std::string_view folder : support::detail::split(support::environment("PATH"), ':')) {
    if (Path tool = Path(folder) / name; is_program(tool)) return tool;
  }
  return std::nullopt;
}

std::vector<Path> installed_toolkits() {
  std::vector<Path> roots;
  if (const auto ptxas = find_on_path("ptxas")) {
    std::error_code ignored;
    roots.push_back(std::filesystem::canonical(*ptxas, ignored).parent_path().parent_path());
  }
  roots.insert(roots.end(), {Path(LANEWISE_CUDA_BIN_DIR).parent_path(), support::environment("CUDA_HOME"),
                             support::environment("CUDA_PATH"), fmt::format("/usr/local/cuda-{}", cuda_major()),
                             "/usr/local/cuda", "/opt/cuda"});
  std::erase_if(roots, [](const Path& root) { return !is_there(root); });
  return roots;
}

std::optional<std::vector<std::string>>& given_python_path() {
  static std::optional<std::vector<std::string>> folders;
  return folders;
}

std::vector<std::string> python_path() {
  if (const auto& given = given_python_path()) return *given;
  try {
    const support::ProcessResult result =
        support::run_process({support::chosen_python(), "-c", "import sys; print(*sys.path, sep='\\n')"});
    const auto lines = support::detail::split(result.out, '\n');
    return {lines.begin(), lines.end()};
  } catch (const Unavailable&) {
    return {};
  }
}

/// From CUDA 13 the wheels share one folder, such as nvidia/cu13. Before that each has its own.
std::string own_folder(std::string_view part) {
  std::string folder(part);
  std::ranges::replace(folder, '-', '_');
  return folder;
}

std::vector<Path> find_wheels() {
  std::vector<std::string> parts{fmt::format("cu{}", cuda_major())};
  for (const std::string_view part : suffixed_header_wheels) parts.push_back(own_folder(part));
  for (const Library& library : {nvrtc_library, cublaslt_library}) parts.push_back(own_folder(library.wheel));
  parts.emplace_back(disassembler_folder);
  std::vector<Path> roots;
  for (const std::string& folder : python_path()) {
    // A relative entry is the working folder, whose files are not to be loaded as code.
    if (!folder.starts_with('/')) continue;
    for (const std::string& part : parts) {
      const Path root = Path(folder) / "nvidia" / part;
      if (is_there(root) && std::ranges::count(roots, root) == 0) roots.push_back(root);
    }
  }
  return roots;
}

const std::vector<Path>& wheels() {
  static const std::vector<Path> roots = find_wheels();
  return roots;
}

}  // namespace

std::optional<Path> find_tool(std::string_view name) {
  if (auto tool = find_on_path(name)) return tool;
  const auto found = find_toolkit([&](const Path& root) { return is_program(root / "bin" / name); });
  return found ? std::optional(*found / "bin" / name) : std::nullopt;
}

std::optional<Path> find_toolkit(const std::function<bool(const Path&)>& accept) {
  for (const Path& root : installed_toolkits()) {
    if (accept(root)) return root;
  }
  for (const Path& root : wheels()) {
    if (accept(root)) return root;
  }
  return std::nullopt;
}

std::vector<Path> cuda_include_folders() {
  const auto found = find_toolkit([](const Path& root) { return is_there(root / "include/cuda_fp16.h"); });
  if (!found) return {};
  std::vector<Path> folders{*found / "include", *found / "include/cccl"};
  if (found->filename() == own_folder(wheel::runtime)) {
    for (const std::string_view part : header_wheels()) {
      if (part != wheel::runtime) folders.push_back(found->parent_path() / own_folder(part) / "include");
    }
  }
  std::erase_if(folders, [](const Path& folder) { return !is_there(folder); });
  return folders;
}

void use_python_path(const std::vector<std::string>& folders) { given_python_path() = folders; }

}  // namespace lw::runtime
