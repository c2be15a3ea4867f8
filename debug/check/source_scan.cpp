#include <lanewise/debug/check/source_scan.hpp>

#include <algorithm>
#include <cctype>

#include <lanewise/ptx_atoms/basics.cuh>
#include <lanewise/support/text.hpp>

namespace lw::debug::detail {
namespace {

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

}  // namespace

std::string without_comments(std::string_view text) {
  std::string kept;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!quoted && text.substr(at).starts_with("//")) {
      at = std::min(text.find('\n', at), text.size()) - 1;
    } else if (!quoted && text.substr(at).starts_with("/*")) {
      const std::size_t end = std::min(text.find("*/", at + 2), text.size());
      kept.append(std::ranges::count(text.substr(at, end - at), '\n'), '\n');
      at = end + 1;
    } else {
      quoted = text[at] != '\n' && quoted != (text[at] == '"');
      kept += text[at];
    }
  }
  return kept;
}

std::map<int, int> asm_first_lines(std::string_view source) {
  std::map<int, int> first_lines;
  for (const char* word : {"asm", "__asm__", "__asm"}) {
    for (const std::string_view rest : after_each(source, word)) {
      const int first = 1 + static_cast<int>(std::count(source.begin(), rest.begin(), '\n'));
      bool quoted = false;
      int depth = 0;
      for (int at = 0, line = first; at < std::ssize(rest) && (quoted || rest[at] != ')' || --depth > 0); ++at) {
        quoted = quoted != (rest[at] == '"');
        depth += !quoted && rest[at] == '(' ? 1 : 0;
        if (rest[at] == '\n') first_lines[++line] = first;
      }
    }
  }
  return first_lines;
}

std::vector<std::string_view> items_of(std::string_view text) {
  std::vector<std::string_view> items;
  int depth = 0;
  for (std::size_t at = 0, start = 0; at < text.size() && depth >= 0; ++at) {
    depth += static_cast<int>(is_one_of(text[at], '(', '<', '[', '{')) -
             static_cast<int>(is_one_of(text[at], ')', '>', ']', '}'));
    if (depth < 0 || (depth == 0 && text[at] == ',')) {
      items.push_back(text.substr(start, at - start));
      start = at + 1;
    }
  }
  return items;
}

std::vector<std::string_view> words_in(std::string_view text) {
  std::vector<std::string_view> words;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t start = at;
    while (at < text.size() && is_word_character(text[at])) ++at;
    if (at > start) words.push_back(text.substr(start, at - start));
  }
  return words;
}

std::vector<std::string_view> after_each(std::string_view source, std::string_view word) {
  std::vector<std::string_view> rests;
  for (std::size_t at = source.find(word); at != std::string_view::npos && !word.empty();
       at = source.find(word, at + 1)) {
    const std::size_t next = source.find_first_not_of(" \t\r\n", at + word.size());
    if (next != std::string_view::npos && (at == 0 || !is_word_character(source[at - 1])) &&
        !is_word_character(source[at + word.size()]))
      rests.push_back(source.substr(next));
  }
  return rests;
}

std::string without_libraries(std::string_view preprocessed) {
  std::map<std::string_view, bool> is_library;
  std::string kept;
  bool keeps = true;
  for (const std::string_view line : support::split_lines(preprocessed)) {
    if (!line.starts_with('#')) {
      if (keeps) kept.append(line) += '\n';
    } else if (const std::size_t open = line.find('"'); line.starts_with("# ") && open != std::string_view::npos) {
      // A marker is `# LINE "FILE" FLAGS`, with a 3 for a system header. nvcc reaches its own from its folder.
      const std::size_t close = line.rfind('"');
      const std::string_view file = line.substr(open, close - open);
      keeps = !is_library
                   .try_emplace(file,
                                line.find('3', close) != std::string_view::npos || support::contains(file, "/bin/../"))
                   .first->second;
    }
  }
  return kept;
}

}  // namespace lw::debug::detail
