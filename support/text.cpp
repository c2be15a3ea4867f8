#include <lanewise/support/text.hpp>

#include <fmt/core.h>
#include <iconv.h>
#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <charconv>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::support {
namespace {

constexpr std::string_view byte_order_mark = "\ufeff";

/// Converts one encoding to UTF-8, through iconv.
class Decoder {
 public:
  explicit Decoder(const char* encoding) : handle_(iconv_open("UTF-8", encoding)) {
    if (reinterpret_cast<std::intptr_t>(handle_) == -1) {
      throw Unavailable(fmt::format("iconv cannot read {} here: install the C library's gconv modules.", encoding));
    }
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { iconv_close(handle_); }

  /// Appends `bytes` to `text`, and returns the rest from the first invalid sequence on.
  std::string_view append(std::string_view bytes, std::string& text) {
    char* in = const_cast<char*>(bytes.data());
    std::size_t left = bytes.size();
    for (bool more = left != 0; more;) {
      char* out = buffer_.data();
      std::size_t room = buffer_.size();
      more = iconv(handle_, &in, &left, &out, &room) == static_cast<std::size_t>(-1) && errno == E2BIG;
      text.append(buffer_.data(), out);
    }
    return {in, left};
  }

 private:
  iconv_t handle_;
  std::array<char, 1 << 16> buffer_;
};

/// Without a byte-order mark, UTF-16 shows in the zero half of its first character.
std::string_view encoding_of(std::string_view bytes) {
  if (bytes.size() < 2) return "UTF-8";
  if (bytes.starts_with("\xfe\xff") || bytes[0] == 0) return "UTF-16BE";
  return bytes.starts_with("\xff\xfe") || bytes[1] == 0 ? "UTF-16LE" : "UTF-8";
}

/// Takes one character off the front of UTF-8 text.
std::string_view take_character(std::string_view& text) {
  std::size_t size = 1;
  while (size < text.size() && (text[size] & 0xc0) == 0x80) ++size;
  const std::string_view character = text.substr(0, size);
  text.remove_prefix(size);
  return character;
}

/// Moves the leading printable ASCII of `rest` to `text`.
void move_printable(std::string_view& rest, std::string& text) {
  std::size_t size = 0;
  while (size < rest.size() && rest[size] >= ' ' && rest[size] <= '~') ++size;
  text.append(rest.substr(0, size));
  rest.remove_prefix(size);
}

std::string_view plain(std::string_view character) {
  // UTF-8 sorts as its code points do.
  const bool is_sized_space = character >= "\u2000" && character <= "\u200a";
  if (is_sized_space || character == "\u00a0" || character == "\u202f" || character == "\u3000") return " ";
  if (character == "\u2212" || character == "\u2013") return "-";
  if (character == byte_order_mark || character == "\u200b" || character == "\x1a") return "";
  return character == "\r" || character == "\f" ? "\n" : character;
}

}  // namespace

std::string utf8_text(std::string_view bytes) {
  const std::string encoding(encoding_of(bytes));
  const bool is_utf16 = encoding != "UTF-8";
  if (is_utf16) bytes.remove_suffix(bytes.size() % 2);
  Decoder decoder(encoding.c_str());
  std::optional<Decoder> latin1;
  std::string text;
  text.reserve(bytes.size());
  // Logs mix encodings, so each byte that is not UTF-8 is read as Latin-1. Half of a UTF-16 pair has no reading.
  while (!(bytes = decoder.append(bytes, text)).empty()) {
    if (is_utf16) {
      text += "\ufffd";
    } else {
      if (!latin1) latin1.emplace("ISO-8859-1");
      latin1->append(bytes.substr(0, 1), text);
    }
    bytes.remove_prefix(is_utf16 ? 2 : 1);
  }
  if (text.find('\0') != std::string::npos) throw BadInput("it holds binary data, not text.");
  std::string_view unmarked = text;
  while (unmarked.starts_with(byte_order_mark)) unmarked.remove_prefix(byte_order_mark.size());
  text.erase(0, text.size() - unmarked.size());
  return text;
}

bool is_text(std::string_view bytes) {
  try {
    const std::string start = utf8_text(bytes.substr(0, 4096));
    // Raw numbers that pass for Latin-1 or UTF-16 give control characters, or little but characters beyond ASCII.
    const auto is_odd = [](unsigned char c) { return c >= 0x7f || (c < ' ' && std::isspace(c) == 0 && c != 0x1b); };
    const bool is_one_word =
        start.size() > 64 && !start.starts_with("[[") && start.find_first_of(" \t\n,;") == std::string::npos;
    return !is_one_word && 5 * std::ranges::count_if(start, is_odd) <= 2 * std::ssize(start);
  } catch (const BadInput&) {
    return false;
  }
}

std::string plain_text(std::string_view bytes) {
  const std::string decoded = utf8_text(bytes);
  std::string text;
  text.reserve(decoded.size());
  for (std::string_view rest = decoded; !rest.empty(); move_printable(rest, text)) {
    if (rest.starts_with("\x1b[")) {
      rest.remove_prefix(std::min(rest.find_first_not_of("0123456789;", 2), rest.size() - 1));
      take_character(rest);
      continue;
    }
    if (rest.starts_with("\r\n")) rest.remove_prefix(1);
    text += plain(take_character(rest));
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
    if (count == 1) throw BadInput(fmt::format("{} takes one whole number, not '{}'.", what, text));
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
