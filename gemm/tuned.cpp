#include <lanewise/gemm/tuned.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include <lanewise/formats/files.hpp>
#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/cache.hpp>

namespace lw::gemm {
namespace {

std::string key_of(Problem problem) {
  if (problem.alpha != 1) problem.alpha = 2;
  if (problem.adds_c()) problem.beta = 1;
  for (const auto& [operand, ld] : {std::pair{Operand::a, &problem.lda},
                                    {Operand::b, &problem.ldb},
                                    {Operand::c, &problem.ldc},
                                    {Operand::d, &problem.ldd}}) {
    if (*ld == matrix_of(problem, operand).line_elements) *ld = 0;
  }
  return describe(problem);
}

std::string folder_of(const runtime::Device& device) {
  std::string folder = fmt::format("{}-{}-{}sms", device.name, arch_name(device.arch), device.sm_count);
  std::ranges::replace_if(folder, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, '-');
  return folder;
}

}  // namespace

std::optional<std::filesystem::path> tuning_path(const runtime::Device& device, const Problem& problem) {
  const auto cache = runtime::cache_folder();
  if (!cache) return std::nullopt;
  return *cache / "tuned" / folder_of(device) /
         fmt::format("{}x{}x{}-{}.json", problem.m, problem.n, problem.k,
                     runtime::fingerprint({key_of(problem)}).substr(0, 12));
}

Tuning load_tuning(const runtime::Device& device, const Problem& problem) {
  const auto path = tuning_path(device, problem);
  std::error_code unreadable;
  if (!path || !std::filesystem::is_regular_file(*path, unreadable)) return {};
  try {
    return formats::parse_tuning(formats::read_file(*path));
  } catch (const BadInput&) {
    return {};
  }
}

void save_tuning(const runtime::Device& device, const Problem& problem, const Tuning& tuning) {
  const auto path = tuning_path(device, problem);
  if (path) formats::write_file_atomically(*path, formats::tuning_text(tuning, device.name, key_of(problem)));
}

}  // namespace lw::gemm
