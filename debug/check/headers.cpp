#include <lanewise/debug/check/headers.hpp>

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>
#include <regex>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/process.hpp>
#include <lanewise/support/text.hpp>

namespace lw::debug {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_levels_up = 8;
constexpr int most_folders_searched = 20'000;

/// Without hidden ones, in order.
std::vector<fs::path> folders_in(const fs::path& parent) {
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator at(parent, error); !error && at != fs::directory_iterator(); at.increment(error)) {
    std::error_code ignored;
    if (at->is_directory(ignored) && !at->path().filename().native().starts_with('.')) found.push_back(at->path());
  }
  std::ranges::sort(found);
  return found;
}

/// The file's folder and those above it, up to the top of its repository or the outermost that looks like a project.
std::vector<fs::path> project_folders(const fs::path& file) {
  std::vector<fs::path> folders{file.parent_path()};
  std::size_t kept = 1;
  while (folders.size() <= most_levels_up) {
    const fs::path here = folders.back();
    std::error_code ignored;
    // Anyone may write to a folder such as /tmp, and a home folder holds many projects.
    const bool is_public = (fs::status(here, ignored).permissions() & fs::perms::sticky_bit) != fs::perms::none;
    if (is_public || here == here.root_path() || here == support::environment("HOME")) break;
    const auto has = [&](const char* name) { return fs::exists(here / name, ignored); };
    if (std::ranges::any_of(std::array{".git", "CMakeLists.txt", "Makefile", "setup.py", "pyproject.toml", "README.md",
                                       "LICENSE", "include", "compile_commands.json", "build/compile_commands.json"},
                            has))
      kept = folders.size();
    if (has(".git")) break;
    folders.push_back(here.parent_path());
  }
  folders.resize(kept);
  return folders;
}

/// As a shell splits them, without expanding anything.
std::vector<std::string> shell_words(std::string_view command) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const char c = command[at];
    if (c == '\\' && quote != '\'' && at + 1 < command.size()) {
      words.back() += command[++at];
    } else if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = quote == 0 ? c : '\0';
    } else if (quote != 0 || (c != ' ' && c != '\n')) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

void take_flags(const std::vector<std::string>& words, const fs::path& folder, BuildFlags& flags, bool may_nest) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto value_of = [&](std::string_view option) -> std::string {
      if (!words[i].starts_with(option)) return {};
      if (words[i] == option) return i + 1 < words.size() ? words[++i] : "";
      return words[i].substr(option.size() + (words[i][option.size()] == '=' ? 1 : 0));
    };
    if (const std::string define = value_of("-D"); !define.empty()) flags.defines.push_back(define);
    for (const char* option : {"-I", "-isystem"}) {
      if (const std::string name = value_of(option); !name.empty())
        flags.include_folders.push_back((folder / name).lexically_normal());
    }
    // CMake puts nvcc's include folders in a file of options.
    const std::string more = may_nest ? value_of("--options-file") : "";
    if (std::error_code ignored; !more.empty() && fs::is_regular_file(folder / more, ignored))
      take_flags(shell_words(support::read_file(folder / more)), folder, flags, false);
  }
}

std::optional<BuildFlags> flags_in(const fs::path& database, const fs::path& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(database, ignored)) return std::nullopt;
  try {
    for (const nlohmann::json& entry : nlohmann::json::parse(support::read_file(database))) {
      const fs::path folder = database.parent_path() / entry.value("directory", "");
      if (!fs::equivalent(folder / entry.value("file", ""), file, ignored)) continue;
      BuildFlags flags{database};
      take_flags(entry.contains("arguments") ? entry.at("arguments").get<std::vector<std::string>>()
                                             : shell_words(entry.value("command", "")),
                 folder, flags, true);
      return flags;
    }
  } catch (const nlohmann::json::exception&) {
    throw BadInput(database.string() + " is damaged; have your build write it again, or remove it.");
  }
  return std::nullopt;
}

}  // namespace

BuildFlags flags_of(const fs::path& file) {
  for (const fs::path& folder : project_folders(file)) {
    std::vector<fs::path> places = folders_in(folder);
    std::erase_if(places, [](const fs::path& one) { return !support::contains(one.filename().native(), "build"); });
    places.insert(places.begin(), folder);
    for (const fs::path& place : places) {
      if (auto flags = flags_in(place / "compile_commands.json", file)) return *flags;
    }
  }
  return {};
}

std::optional<fs::path> folder_with(const std::string& header, const fs::path& file) {
  int searched = 0;
  fs::path done;
  for (const fs::path& top : project_folders(file)) {
    for (std::deque<fs::path> open{top}; !open.empty() && ++searched < most_folders_searched; open.pop_front()) {
      std::error_code ignored;
      if (fs::is_regular_file(open.front() / header, ignored)) return open.front();
      if (fs::is_symlink(open.front(), ignored) && open.front() != top) continue;
      std::ranges::copy_if(folders_in(open.front()), std::back_inserter(open),
                           [&](const fs::path& one) { return one != done; });
    }
    done = top;
  }
  return std::nullopt;
}

std::string missing_header(std::string_view log) {
  static const std::regex missing(R"(fatal error: (?:([^:]+): No such file|'([^']+)' file not found))");
  const std::size_t at = log.find("fatal error: ");
  const std::string line(at == std::string_view::npos ? "" : log.substr(at, 512));
  std::smatch found;
  return std::regex_search(line, found, missing) ? found[found[1].matched ? 1 : 2].str() : "";
}

}  // namespace lw::debug
