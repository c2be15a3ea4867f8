#include <lanewise/gemm/tuned.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include <lanewise/formats/files.hpp>
#include <lanewise/formats/json_text.hpp>
#include <lanewise/formats/results.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/cache.hpp>

namespace lw::gemm {
namespace {

using formats::Json;

constexpr const char* format_name = "lanewise-tuning";
constexpr int format_version = 1;

std::string key_of(Problem problem) {
  if (problem.alpha != 1) problem.alpha = 2;
  if (problem.beta != 0) problem.beta = 1;
  for (const auto& [operand, ld] : {std::pair{Operand::a, &problem.lda},
                                    {Operand::b, &problem.ldb},
                                    {Operand::c, &problem.ldc},
                                    {Operand::d, &problem.ldd}}) {
    if (*ld == matrix_of(problem, operand).line_elements) *ld = 0;
  }
  return describe(problem);
}

std::string folder_of(const runtime::Device& device) {
  std::string folder = fmt::format("{}-sm_{}-{}sms", device.name, device.arch.sm, device.sm_count);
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
    const Json json = formats::parse_json(formats::read_file(*path));
    if (json.at("format") != format_name || json.at("version") != format_version) return {};
    Tuning tuning{.build = json.at("build"), .winner = json.at("winner")};
    for (const Json& trial : json.at("trials")) {
      tuning.trials.push_back({trial.at("flags"), trial.at("seconds"), trial.at("failure")});
    }
    return tuning;
  } catch (const Json::exception&) {
    return {};
  } catch (const BadInput&) {
    return {};
  }
}

void save_tuning(const runtime::Device& device, const Problem& problem, const Tuning& tuning) {
  const auto path = tuning_path(device, problem);
  if (!path) return;
  Json json{{"format", format_name},      {"version", format_version}, {"gpu", device.name},
            {"problem", key_of(problem)}, {"build", tuning.build},     {"winner", tuning.winner},
            {"trials", Json::array()}};
  for (const Trial& trial : tuning.trials) {
    json["trials"].push_back({{"flags", trial.flags}, {"seconds", trial.seconds}, {"failure", trial.failure}});
  }
  formats::write_file_atomically(*path, formats::to_text(json));
}

}  // namespace lw::gemm
