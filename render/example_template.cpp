#include <lanewise/render/example_template.hpp>

#include <lanewise/formats/text.hpp>

namespace lw::render::detail {

std::string fill(std::string_view pattern, const std::map<std::string, std::string>& values) {
  constexpr const char* name_letters = "abcdefghijklmnopqrstuvwxyz_";
  std::string text;
  while (!pattern.empty()) {
    std::string line(formats::take_line(pattern));
    const std::size_t indent = line.find_first_not_of(' ');
    if (indent != std::string::npos && line[indent] == '$' &&
        line.find_first_not_of(name_letters, indent + 1) == std::string::npos) {
      for (const std::string_view inner : formats::split_lines(values.at(line.substr(indent + 1)))) {
        text.append(inner.empty() ? 0 : indent, ' ').append(inner) += '\n';
      }
      continue;
    }
    for (std::size_t at = line.find('$'); at != std::string::npos; at = line.find('$', at)) {
      const std::string name = line.substr(at + 1, line.find_first_not_of(name_letters, at + 1) - at - 1);
      line.replace(at, name.size() + 1, values.at(name));
    }
    text += line + '\n';
  }
  return text;
}

}  // namespace lw::render::detail
