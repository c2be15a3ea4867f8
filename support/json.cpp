#include <lanewise/support/json.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/text.hpp>

namespace lw::support {
namespace {

/// The library's parser can call back for this, but then takes quadratic time over a list of objects.
void require_within_limits(std::string_view text) {
  std::vector<int> fields;  // Of each open bracket.
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (c == '[' || c == '{') fields.push_back(0);
    if (fields.empty()) continue;
    if (fields.size() > limits::json_depth) {
      throw BadInput(fmt::format("it nests too deeply, past the limit of {} levels", limits::json_depth));
    }
    if (c == ':' && ++fields.back() > limits::json_fields) {
      throw BadInput(fmt::format("an object has more than the limit of {} fields", limits::json_fields));
    }
    if (c == ']' || c == '}') fields.pop_back();
  }
}

}  // namespace

std::string to_text(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'; }

Json parse_json(std::string_view bytes) {
  std::string text;
  try {
    text = utf8_text(bytes);
  } catch (const BadInput&) {
    throw BadInput("it holds binary data, not JSON");
  }
  require_within_limits(text);
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    const auto line = 1 + std::ranges::count(std::string_view(text).substr(0, error.byte - 1), '\n');
    throw BadInput(fmt::format("line {} is not valid JSON", line));
  } catch (const Json::out_of_range&) {
    throw BadInput("one of its numbers is too large");
  }
}

template <class Integer>
Integer integer_of(const Json& json) {
  if (json.is_number_unsigned() && std::in_range<Integer>(json.get<std::uint64_t>())) return json.get<Integer>();
  // Other programs may write 132 as 132.0. Doubles count exactly up to 2^53.
  const double value = json.is_number() ? json.get<double>() : NAN;
  const bool is_whole = std::abs(value) < 0x1p53 && value == std::floor(value);
  if (is_whole && std::in_range<Integer>(static_cast<std::int64_t>(value))) return static_cast<Integer>(value);
  throw BadInput(fmt::format("a saved count is {}, which is out of range or not a whole number",
                             excerpt(json.dump(-1, ' ', true, Json::error_handler_t::replace))));
}

template int integer_of(const Json&);
template std::uint64_t integer_of(const Json&);

}  // namespace lw::support
