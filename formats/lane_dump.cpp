#include <lanewise/formats/lane_dump.hpp>

#include <algorithm>
#include <cctype>
#include <cmath>

#include <lanewise/formats/number_text.hpp>
#include <lanewise/formats/text.hpp>

namespace lw::formats {
namespace {

using Line = std::vector<double>;

/// "T5" and "lane5" give their number where they open a line. Later on, "d0" and "d[0]" are labels.
Line numbers_in(std::string_view text) {
  constexpr std::string_view separators = " \t,;:=|(){}[]";
  Line numbers;
  for (std::size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    std::string_view token = text.substr(start, end - start);
    const bool is_subscript = start >= 2 && text[start - 1] == '[' && std::isalnum(text[start - 2] & 0x7f) != 0 &&
                              end < text.size() && text[end] == ']' && !numbers.empty();
    auto number = detail::parse_number(token);
    if (!number && numbers.empty()) {
      token.remove_prefix(std::min(token.find_first_of("0123456789"), token.size()));
      if (!token.empty()) number = detail::parse_number(token);
    }
    if (number && !is_subscript) numbers.push_back(number->value);
    start = text.find_first_not_of(separators, end);
  }
  return numbers;
}

/// Takes the last `count` numbers of each line, for the lane in column `column`.
std::optional<std::vector<double>> by_lane(const std::vector<const Line*>& lines, std::size_t column, int count,
                                           int lanes, int per_lane) {
  std::vector<Line> held(lanes);
  for (const Line* line : lines) {
    const double lane = (*line)[column];
    if (!(lane >= 0 && lane < lanes) || lane != std::floor(lane)) return std::nullopt;
    Line& own = held[static_cast<std::size_t>(lane)];
    own.insert(own.end(), line->end() - count, line->end());
  }
  std::vector<double> values;
  for (const Line& own : held) {
    if (std::ssize(own) != per_lane) return std::nullopt;
    values.insert(values.end(), own.begin(), own.end());
  }
  return values;
}

}  // namespace

std::optional<std::vector<double>> parse_lane_dump(std::string_view text, int lanes, int per_lane) {
  std::vector<Line> all;
  for (const std::string_view line : split_lines(text)) all.push_back(numbers_in(line));
  constexpr int most_labels = 4;
  for (const int count : {per_lane, 1}) {
    for (int labels = 1; labels <= most_labels; ++labels) {
      std::vector<const Line*> lines;
      for (const Line& line : all) {
        if (std::ssize(line) == labels + count) lines.push_back(&line);
      }
      // A title may happen to hold as many numbers.
      if (std::ssize(lines) == lanes * per_lane / count + 1) lines.erase(lines.begin());
      for (int column = 0; column < labels; ++column) {
        if (auto values = by_lane(lines, column, count, lanes, per_lane)) return values;
      }
    }
  }
  return std::nullopt;
}

}  // namespace lw::formats
