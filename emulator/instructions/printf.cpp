#include <lanewise/emulator/instructions/printf.hpp>

#include <algorithm>
#include <cstdio>

namespace lw::emulator {
namespace {

constexpr std::size_t most_output_bytes = std::size_t{1} << 24;

u64 read_memory(Machine& m, u64 address, int bytes, int lane) {
  std::array<std::uint8_t, 8> data{};
  Origins origins{};
  m.load(m.locate(Space::generic, address, lane, bytes, 1), bytes, data.data(), origins.data(), m.agent(lane));
  for (const Origin byte : origins) m.use(byte, "is printed");
  return std::bit_cast<u64>(data);
}

template <class Value>
std::string printed(const std::string& conversion, Value value) {
  std::string text(4096, '\0');
  text.resize(std::clamp(std::snprintf(text.data(), text.size(), conversion.c_str(), value), 0, 4095));
  return text;
}

/// One conversion. `next(bytes)` takes an argument.
template <class Next>
std::string converted(Machine& m, const std::string& conversion, char kind, int bits, int lane, Next next) {
  const int size = bits == 64 ? 8 : 4;
  if (is_one_of(kind, 'd', 'i'))
    return printed(conversion + "lld", static_cast<long long>(sign_extended(next(size), bits)));
  if (is_one_of(kind, 'u', 'o', 'x', 'X')) {
    return printed(conversion + "ll" + kind, static_cast<unsigned long long>(next(size) & low_bits(bits)));
  }
  if (is_one_of(kind | 32, 'f', 'e', 'g', 'a')) return printed(conversion + kind, std::bit_cast<double>(next(8)));
  if (kind == 'c') return printed(conversion + kind, static_cast<int>(next(4)));
  if (kind == 's') return printed(conversion + kind, read_string(m, next(8), lane).c_str());
  if (kind == 'p') return fmt::format("{:#x}", next(8));
  return kind == '%' ? "%" : conversion + kind;
}

}  // namespace

std::string read_string(Machine& m, u64 address, int lane) {
  std::string text;
  while (text.size() < 1 << 16) {
    const auto c = static_cast<char>(read_memory(m, address++, 1, lane));
    if (c == 0) break;
    text += c;
  }
  return text;
}

int print(Machine& m, u64 format_address, u64 arguments, int lane) {
  const std::string format = read_string(m, format_address, lane);
  int taken = 0;
  const auto next = [&](int bytes) {
    arguments = round_up<u64>(arguments, bytes) + bytes;
    ++taken;
    return read_memory(m, arguments - bytes, bytes, lane);
  };
  std::string text;
  for (std::size_t at = 0; at < format.size(); ++at) {
    const std::size_t end =
        format[at] == '%' ? format.find_first_not_of("-+ #0123456789.*hlzjt", at + 1) : std::string::npos;
    if (end == std::string::npos) {
      text += format[at];
      continue;
    }
    std::string conversion;
    int size = 4;
    int halvings = 0;
    for (; at < end; ++at) {
      const char c = format[at];
      if (is_one_of(c, 'l', 'z', 'j', 't')) size = 8;
      halvings += c == 'h' ? 1 : 0;
      if (c < 'a') conversion += c == '*' ? std::to_string(sign_extended(next(4), 32)) : std::string(1, c);
    }
    const char kind = format[end];
    const int bits = 8 * size >> std::min(halvings, 2);
    text += converted(m, conversion, kind, bits, lane, next);
  }
  if (m.result.output.size() < most_output_bytes) m.result.output += text;
  return taken;
}

}  // namespace lw::emulator
