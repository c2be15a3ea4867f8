#include <lanewise/formats/text.hpp>

#include <algorithm>
#include <bit>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::formats {
namespace {

constexpr char32_t byte_order_mark = 0xfeff;

char32_t byte_at(std::string_view bytes, std::size_t index) { return static_cast<unsigned char>(bytes[index]); }

std::u32string from_utf16(std::string_view bytes, bool big_endian) {
  std::u32string text;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const char32_t unit = byte_at(bytes, big_endian ? i : i + 1) << 8 | byte_at(bytes, big_endian ? i + 1 : i);
    if (unit >> 10 == 0x37 && !text.empty() && text.back() >> 10 == 0x36) {
      text.back() = 0x10000 + ((text.back() & 0x3ff) << 10 | (unit & 0x3ff));
    } else {
      text += unit;
    }
  }
  return text;
}

/// A byte that starts no valid sequence is read as Latin-1.
std::u32string from_utf8(std::string_view bytes) {
  std::u32string text;
  for (std::size_t i = 0; i < bytes.size();) {
    const auto length = static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(bytes[i])));
    bool valid = length >= 2 && length <= 4 && i + length <= bytes.size();
    char32_t code = byte_at(bytes, i) & (0x7fU >> length);
    for (std::size_t j = 1; valid && j < length; ++j) {
      valid = byte_at(bytes, i + j) >> 6 == 2;
      code = code << 6 | (byte_at(bytes, i + j) & 0x3f);
    }
    text += valid ? code : byte_at(bytes, i);
    i += valid ? length : 1;
  }
  return text;
}

std::u32string decoded(std::string_view bytes) {
  if (bytes.size() >= 2) {
    // Without a mark, UTF-16 shows in the zero half of its first character.
    if (bytes.starts_with("\xff\xfe") || (bytes[0] != 0 && bytes[1] == 0)) return from_utf16(bytes, false);
    if (bytes.starts_with("\xfe\xff") || (bytes[0] == 0 && bytes[1] != 0)) return from_utf16(bytes, true);
  }
  return from_utf8(bytes);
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

std::string plain_text(std::string_view bytes) {
  const std::u32string codes = decoded(bytes);
  std::string text;
  for (std::size_t i = 0; i < codes.size(); ++i) {
    const char32_t code = codes[i];
    if (code == 0) throw BadInput("it holds binary data, not text.");
    if (code == 0x1b && codes[i + 1] == '[') {
      i = std::min(codes.find_first_not_of(U"0123456789;", i + 2), codes.size());
      continue;
    }
    const bool invisible = code == byte_order_mark || code == 0x200b || code == 0x1a;
    if (!invisible && (code != '\r' || codes[i + 1] != '\n')) append_utf8(text, plain(code));
  }
  return text;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  return lines;
}

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\n") - first + 1);
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t most = 40;
  std::string shown(text.substr(0, most));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' '; }, '?');
  return "'" + shown + (text.size() > most ? "...'" : "'");
}

}  // namespace lw::formats
