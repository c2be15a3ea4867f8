#include <lanewise/formats/array_json.hpp>

#include <cmath>
#include <nlohmann/json.hpp>

namespace lw::formats {
namespace {

Json nested(const Array& array, std::size_t axis, std::size_t& next) {
  if (axis == array.shape.size()) {
    const std::size_t index = next++;
    if (array.kind == Array::Kind::unsigned_integer) return array.items[index];
    if (array.kind == Array::Kind::signed_integer) return static_cast<std::int64_t>(array.value(index));
    return number_json(array.value(index));
  }
  Json list = Json::array();
  for (std::size_t i = 0; i < array.shape[axis]; ++i) list.push_back(nested(array, axis + 1, next));
  return list;
}

}  // namespace

Json number_json(double value) {
  if (std::isfinite(value)) return value;
  return std::isnan(value) ? "nan" : value < 0 ? "-inf" : "inf";
}

Json array_json(const Array& array) {
  std::size_t next = 0;
  return nested(array, 0, next);
}

}  // namespace lw::formats
