#include <lanewise/support/text.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::support {
namespace {

constexpr char32_t byte_order_mark = 0xfeff;

char32_t byte_at(std::string_view bytes, std::size_t index) { return static_cast<unsigned char>(bytes[index]); }

/// Each of these takes one character off the front of `bytes`.
char32_t take_utf16(std::string_view& bytes, bool big_endian) {
  const auto unit = [&] { return byte_at(bytes, big_endian ? 0 : 1) << 8 | byte_at(bytes, big_endian ? 1 : 0); };
  const char32_t first = unit();
  bytes.remove_prefix(2);
  if (first >> 10 != 0x36 || bytes.size() < 2 || unit() >> 10 != 0x37) return first;
  const char32_t second = unit();
  bytes.remove_prefix(2);
  return 0x10000 + ((first & 0x3ff) << 10 | (second & 0x3ff));
}

/// A byte that starts no valid sequence is read as Latin-1.
char32_t take_utf8(std::string_view& bytes) {
  const char32_t lead = byte_at(bytes, 0);
  const auto length = static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(lead)));
  bool valid = lead >= 0xc2 && length <= 4 && length <= bytes.size();
  char32_t code = lead & (0x7fU >> length);
  for (std::size_t i = 1; valid && i < length; ++i) {
    valid = byte_at(bytes, i) >> 6 == 2;
    code = code << 6 | (byte_at(bytes, i) & 0x3f);
  }
  valid = valid && code >= 0x80;
  bytes.remove_prefix(valid ? length : 1);
  return valid ? code : lead;
}

/// Moves the leading ASCII characters from `least` on, which need no decoding, to `text`.
void move_ascii(std::string_view& bytes, std::string& text, char32_t least) {
  std::size_t size = 0;
  while (size < bytes.size() && byte_at(bytes, size) >= least && byte_at(bytes, size) < 0x80) ++size;
  text.append(bytes.substr(0, size));
  bytes.remove_prefix(size);
}

void append_utf8(std::string& text, char32_t code) {
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((more == 0 ? 0 : 0xff80U >> more) | code >> (6 * more));
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3f));
}

char32_t plain(char32_t code) {
  if (code == 0xa0 || (code >= 0x2000 && code <= 0x200a) || code == 0x202f || code == 0x3000) return ' ';
  if (code == 0x2212 || code == 0x2013) return '-';
  return code == '\r' || code == '\f' ? '\n' : code;
}

}  // namespace

std::string utf8_text(std::string_view bytes) {
  // Without a mark, UTF-16 shows in the zero half of its first character.
  const bool half_zero = bytes.size() >= 2 && (bytes[0] == 0) != (bytes[1] == 0);
  const bool big_endian = bytes.starts_with("\xfe\xff") || (half_zero && bytes[0] == 0);
  const bool is_utf16 = half_zero || big_endian || bytes.starts_with("\xff\xfe");
  if (is_utf16) bytes.remove_suffix(bytes.size() % 2);
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const char32_t code = is_utf16 ? take_utf16(bytes, big_endian) : take_utf8(bytes);
    if (code == 0) throw BadInput("it holds binary data, not text.");
    if (code != byte_order_mark || !text.empty()) append_utf8(text, code);
    if (!is_utf16) move_ascii(bytes, text, 1);
  }
  return text;
}

bool is_text(std::string_view bytes) {
  try {
    const std::string start = utf8_text(bytes.substr(0, 4096));
    // Raw numbers that pass for Latin-1 or UTF-16 give control characters, or little but characters beyond ASCII.
    const auto is_odd = [](unsigned char c) { return c >= 0x7f || (c < ' ' && std::isspace(c) == 0 && c != 0x1b); };
    const bool is_one_word = start.size() > 64 && start.find_first_of(" \t\n,;") == std::string::npos;
    return !is_one_word && 5 * std::ranges::count_if(start, is_odd) <= 2 * std::ssize(start);
  } catch (const BadInput&) {
    return false;
  }
}

std::string plain_text(std::string_view bytes) {
  const std::string decoded = utf8_text(bytes);
  std::string text;
  text.reserve(decoded.size());
  for (std::string_view rest = decoded; !rest.empty(); move_ascii(rest, text, ' ')) {
    if (rest.starts_with("\x1b[")) {
      rest.remove_prefix(std::min(rest.find_first_not_of("0123456789;", 2), rest.size() - 1) + 1);
      continue;
    }
    const char32_t code = take_utf8(rest);
    const bool invisible = code == byte_order_mark || code == 0x200b || code == 0x1a;
    if (!invisible && (code != '\r' || !rest.starts_with('\n'))) append_utf8(text, plain(code));
  }
  return text;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) lines.push_back(take_line(text));
  return lines;
}

std::vector<std::string_view> words_of(std::string_view text, char separator) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(separator));
    if (!word.empty()) words.push_back(word);
    text.remove_prefix(std::min(text.size(), word.size() + 1));
  }
  return words;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  const std::size_t first = text.find_first_not_of(spaces);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(spaces) - first + 1);
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t most = 40;
  std::string shown(text.substr(0, most));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' '; }, '?');
  return "'" + shown + (text.size() > most ? "...'" : "'");
}

std::uint64_t parse_unsigned(std::string_view text, std::string_view what) {
  std::string_view digits = text;
  while (digits.starts_with(' ')) digits.remove_prefix(1);
  const bool hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  if (hexadecimal) digits.remove_prefix(2);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, hexadecimal ? 16 : 10);
  if (error != std::errc() || end != digits.end()) {
    throw BadInput(fmt::format("{} needs a whole number from 0 up, in decimal or after 0x, not '{}'.", what, text));
  }
  return value;
}

std::vector<int> parse_integers(std::string_view text, char separator, std::size_t count, std::string_view what) {
  std::vector<int> values;
  for (std::size_t first = 0, end = 0; end != std::string_view::npos; first = end + 1) {
    end = text.find(separator, first);
    const std::uint64_t value = parse_unsigned(text.substr(first, end - first), what);
    if (value >> 24U != 0) throw BadInput(fmt::format("{} is too large for {}.", value, what));
    values.push_back(static_cast<int>(value));
  }
  if (count != 0 && values.size() != count) {
    throw BadInput(fmt::format("{} needs {} numbers with '{}' between them, not '{}'.", what, count, separator, text));
  }
  return values;
}

std::vector<int> parse_extents(std::string_view text, int count, std::string_view what) {
  std::string lower(text);
  std::ranges::replace(lower, 'X', 'x');
  std::vector<int> extents;
  for (const std::string_view cell : words_of(lower, 'x')) {
    if (const auto value = whole_number(trimmed(cell))) extents.push_back(*value);
  }
  if (std::ranges::count(lower, 'x') + 1 != count || std::ssize(extents) != count) {
    throw BadInput(fmt::format("{} takes {} whole numbers joined by x, not '{}'.", what, count, text));
  }
  return extents;
}

std::optional<int> whole_number(std::string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value < 0) return std::nullopt;
  return value;
}

}  // namespace lw::support
