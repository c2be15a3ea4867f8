// What a kernel prints with one printf in each lane.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace lw::formats {

/// The values, by lane, if `text` has lines that each give a lane's number and then its `per_lane` values, or one of
/// them. Lanes may come in any order, among words and labels such as "d[2] =".
std::optional<std::vector<double>> parse_lane_dump(std::string_view text, int lanes, int per_lane);

}  // namespace lw::formats
