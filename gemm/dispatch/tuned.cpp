#include <lanewise/gemm/dispatch/tuned.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cctype>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/cache.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/json.hpp>

namespace lw::gemm {
namespace {

constexpr const char* format_name = "lanewise-tuning";
constexpr int format_version = 1;

/// Damaged text, or another version's, is the same as an empty tuning.
Tuning parse_tuning(const std::string& text) {
  try {
    const support::Json json = support::parse_json(text);
    if (json.at("format") != format_name || json.at("version") != format_version) return {};
    Tuning tuning{.build = json.at("build"), .winner = json.at("winner")};
    for (const support::Json& trial : json.at("trials")) {
      tuning.trials.push_back({trial.at("flags"), trial.at("seconds"), trial.at("failure")});
    }
    return tuning;
  } catch (const support::Json::exception&) {
    return {};
  } catch (const BadInput&) {
    return {};
  }
}

/// The GPU and the problem are named for people who read the file.
std::string tuning_text(const Tuning& tuning, std::string_view gpu, std::string_view problem) {
  support::Json json{{"format", format_name},
                     {"version", format_version},
                     {"gpu", gpu},
                     {"problem", problem},
                     {"build", tuning.build},
                     {"winner", tuning.winner},
                     {"trials", support::Json::array()}};
  for (const Trial& trial : tuning.trials) {
    json["trials"].push_back({{"flags", trial.flags}, {"seconds", trial.seconds}, {"failure", trial.failure}});
  }
  return support::to_text(json);
}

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

/// One of that GPU's files.
std::optional<std::filesystem::path> file_of(const runtime::Device& device, std::string_view name) {
  const auto cache = support::cache_folder();
  if (!cache) return std::nullopt;
  std::string folder = fmt::format("{}-{}-{}sms", device.name, arch_name(device.arch), device.sm_count);
  std::ranges::replace_if(folder, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, '-');
  return *cache / fmt::format("tuned/{}/{}", folder, name);
}

constexpr const char* model_format_name = "lanewise-cost-model";
constexpr const char* model_file = "cost-model.json";

/// Coefficients make sense only together, so a file that is damaged or lacks one gives the built-in ones.
Coefficients read_coefficients(const std::filesystem::path& path) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(path, unreadable)) return {};
  try {
    const support::Json json = support::parse_json(support::read_file(path));
    if (json.at("format") != model_format_name || json.at("version") != format_version) return {};
    Coefficients model;
    for (const auto& [name, member] : coefficient_names) {
      model.*member = json.at("coefficients").at(name);
      if (model.*member < 1e-12 || model.*member > 1e12) return {};
    }
    return model;
  } catch (const support::Json::exception&) {
    return {};
  } catch (const BadInput&) {
    return {};
  }
}

}  // namespace

const Coefficients& load_coefficients(const runtime::Device& device) {
  // NOLINTNEXTLINE(cppcoreguidelines-owning-memory): other threads may still plan as the process exits.
  static auto& known = *new std::map<std::string, Coefficients>;
  static std::mutex mutex;
  const std::filesystem::path path = file_of(device, model_file).value_or("");
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = known.try_emplace(path.native());
  if (is_new) entry->second = read_coefficients(path);
  return entry->second;
}

std::optional<std::filesystem::path> save_coefficients(const runtime::Device& device, const Coefficients& model) {
  support::Json json{{"format", model_format_name}, {"version", format_version}, {"gpu", device.name}};
  for (const auto& [name, member] : coefficient_names) json["coefficients"][name] = model.*member;
  std::optional<std::filesystem::path> path = file_of(device, model_file);
  if (path) support::write_file_atomically(*path, support::to_text(json));
  return path;
}

std::optional<std::filesystem::path> tuning_path(const runtime::Device& device, const Problem& problem) {
  return file_of(device, fmt::format("{}x{}x{}-{}.json", problem.m, problem.n, problem.k,
                                     support::fingerprint({key_of(problem)}).substr(0, 12)));
}

Tuning load_tuning(const runtime::Device& device, const Problem& problem) {
  const auto path = tuning_path(device, problem);
  std::error_code unreadable;
  if (!path || !std::filesystem::is_regular_file(*path, unreadable)) return {};
  try {
    return parse_tuning(support::read_file(*path));
  } catch (const BadInput&) {
    return {};
  }
}

void save_tuning(const runtime::Device& device, const Problem& problem, const Tuning& tuning) {
  const auto path = tuning_path(device, problem);
  if (path) support::write_file_atomically(*path, tuning_text(tuning, device.name, key_of(problem)));
}

}  // namespace lw::gemm
