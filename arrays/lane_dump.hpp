// What a kernel prints with one printf in each lane.
#pragma once

#include <optional>
#include <string_view>

#include <lanewise/arrays/array.hpp>

namespace lw::arrays {

/// A row for each lane, if `text` has lines that each give a lane's number and then some or all of its `per_lane`
/// values. Lines may come in any order, among words. Labels such as "d[2] =" or "reg 2" order a lane's values. A
/// hexadecimal dump of registers that each hold two values has half as many columns.
std::optional<Array> parse_lane_dump(std::string_view text, int lanes, int per_lane);

}  // namespace lw::arrays
