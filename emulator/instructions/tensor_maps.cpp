// Tensor maps that a kernel edits for itself.
#include <algorithm>
#include <cstring>

#include <lanewise/emulator/machine/machine.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::emulator {
namespace {

using MapBytes = std::array<std::uint8_t, sizeof(TensorDescription)>;

MemoryPlace locate_map(Machine& m, Space space, const Arg& address, int lane) {
  return m.locate(space, m.read_address(address).value[lane], lane, sizeof(MapBytes), alignof(TensorMap));
}

/// PTX numbers three of the types otherwise than the driver does.
int as_data_type(int elemtype) { return elemtype == 8 ? 10 : is_one_of(elemtype, 9, 10) ? elemtype - 1 : elemtype; }

void set_field(Machine& m, In in, TensorDescription& map, u64 value) {
  const auto is = [&](const char* field) { return in.text.find(fmt::format(".{}.", field)) != std::string::npos; };
  const auto word = static_cast<std::uint32_t>(value);
  const u64 axis = in.args.size() > 2 ? in.args[1].value : is("rank") ? word : 0;
  if (axis + (is("global_stride") ? 1 : 0) >= std::size(map.box))
    throw BadInput("a tensor map has at most 5 dimensions, and strides for the last 4.");
  if (is("global_address")) map.base = value;
  if (is("rank")) map.rank = word + 1;
  if (is("box_dim")) map.box[axis] = word;
  if (is("global_dim")) map.extents[axis] = word;
  if (is("global_stride")) map.strides[axis + 1] = value;
  if (is("elemtype")) set_element_type(map, as_data_type(static_cast<int>(word)));
  if (is("swizzle_mode")) set_swizzle(map, static_cast<int>(word));
  if (is("fill_mode")) map.fill_nan = word != 0;
  if (is("element_stride") && axis > 0 && word != 1) m.refuse("tensor maps whose element strides are not 1");
  if ((is("interleave_layout") || is("swizzle_atomicity")) && word != 0) m.refuse(in.text + " with any value but 0");
}

/// Bytes that hold no map yet, such as zeros, become a map of bytes that has one dimension.
void replace_field(Machine& m, In in) {
  for (const int lane : Lanes{m.active}) {
    const MemoryPlace place = locate_map(m, in.space, in.args[0], lane);
    if (place.region == nullptr) continue;
    MapBytes before{};
    m.peek(place, before.size(), before.data());
    TensorDescription map;
    std::memcpy(&map, before.data(), sizeof map);
    if (map.mark != TensorDescription::signature) {
      map = {.rank = 1};
      set_element_type(map, 0);
    }
    map.is_edited = true;
    try {
      set_field(m, in, map, m.read_control(in.args.back(), "goes into a tensor map").value[lane]);
    } catch (const BadInput& broken) {
      m.halt(FindingKind::illegal_form, broken.what());
    }
    const auto after = std::bit_cast<MapBytes>(map);
    for (std::size_t at = 0; at < after.size(); at += word_bytes) {
      if (std::memcmp(&before[at], &after[at], word_bytes) != 0)
        m.store(place + at, word_bytes, &after[at], Register::all_plain.data(), m.agent(lane, Stamp::whole_warp));
    }
  }
}

/// The warp copies one map from shared to global memory, and releases it.
void publish_map(Machine& m, In in) {
  MapBytes bytes{};
  std::array<Origin, sizeof bytes> origins{};
  const Agent by = m.agent(0, Stamp::whole_warp);
  m.load(locate_map(m, Space::shared, in.args[1], 0), bytes.size(), bytes.data(), origins.data(), by);
  m.store(locate_map(m, Space::global, in.args[0], 0), bytes.size(), bytes.data(), origins.data(), by);
  m.fence(in);
}

constexpr OpcodeRow tensor_map_table[] = {
    {"tensormap.replace", replace_field, 2,
     "tile global shared* b1024 b32 b64 global_address rank box_dim global_dim global_stride element_stride elemtype "
     "interleave_layout swizzle_mode swizzle_atomicity fill_mode"},
    {"tensormap.cp_fenceproxy", publish_map, 3,
     "global shared* tensormap::generic release cta cluster gpu sys sync aligned", Gather::warp},
};

}  // namespace

std::span<const OpcodeRow> tensor_map_opcodes() { return tensor_map_table; }

}  // namespace lw::emulator
