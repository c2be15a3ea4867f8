#include <lanewise/formats/escape.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

namespace lw::formats {
namespace {

/// The length of the UTF-8 character that `text` starts with, or 0 if it is malformed or XML 1.0 forbids it.
std::size_t xml_character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= ' ' || lead == '\t' || lead == '\n' || lead == '\r' ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7fU >> length);
  for (const unsigned char next : text.substr(1, length - 1)) {
    if ((next & 0xc0U) != 0x80) return 0;
    code = (code << 6U) | (next & 0x3fU);
  }
  constexpr std::array<char32_t, 3> least_by_length{0x80, 0x800, 0x10000};
  const bool forbidden = (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff || code > 0x10ffff;
  return forbidden || code < least_by_length[length - 2] ? 0 : length;
}

std::string_view xml_spelling(std::string_view character) {
  if (character.empty()) return "\uFFFD";
  if (character[0] == '&') return "&amp;";
  if (character[0] == '<') return "&lt;";
  if (character[0] == '>') return "&gt;";
  if (character[0] == '"') return "&quot;";
  return character[0] == '\'' ? "&#39;" : character;
}

bool is_formula(std::string_view text) {
  if (text.find_first_of("=+-@\t\r") != 0) return false;
  double number = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data() + (text.front() == '+' ? 1 : 0), end, number);
  return parsed.ec != std::errc() || parsed.ptr != end;
}

}  // namespace

std::string escape_xml(std::string_view text) {
  std::string escaped;
  std::size_t copied = 0;
  for (std::size_t at = 0, step = 0; at < text.size(); at += step) {
    const std::string_view character = text.substr(at, xml_character_length(text.substr(at)));
    const std::string_view spelled = xml_spelling(character);
    step = std::max<std::size_t>(character.size(), 1);
    if (spelled.data() == character.data()) continue;
    escaped.append(text.substr(copied, at - copied)).append(spelled);
    copied = at + step;
  }
  escaped.append(text.substr(copied));
  return escaped;
}

std::string escape_csv(std::string_view text) {
  std::string cell = is_formula(text) ? "'" : "";
  for (const char character : text) cell.append(character == '"' ? 2 : 1, character);
  return text.find_first_of(",\"\r\n") == std::string_view::npos ? cell : '"' + cell + '"';
}

std::string escape_markdown(std::string_view text) {
  std::string cell;
  for (const char character : text) {
    if (std::string_view("\\|<&*`[").find(character) != std::string_view::npos) cell += '\\';
    cell += character == '\n' || character == '\r' ? ' ' : character;
  }
  return cell;
}

}  // namespace lw::formats
