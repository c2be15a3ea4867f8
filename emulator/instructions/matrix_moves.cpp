// ldmatrix, stmatrix and movmatrix.
#include <algorithm>
#include <cstring>

#include <lanewise/emulator/instructions/multiply.hpp>
#include <lanewise/fragments/banks.cuh>
#include <lanewise/ptx_atoms/packing.hpp>

namespace lw::emulator {
namespace {

using In = const Instruction&;

struct Plan {
  Form form;
  reference::Placement d;
  reference::Placement a;
};

const Plan& plan_for(Machine& m, In in) {
  if (const auto* known = std::any_cast<Plan>(&m.memo())) return *known;
  const Form form = form_of(m, in);
  return m.memo().emplace<Plan>(
      Plan{form, {form, Operand::d, layout_of(form, Operand::d)}, {form, Operand::a, layout_of(form, Operand::a)}});
}

void copy_element(Image& from, std::size_t from_byte, Image& to, std::size_t to_byte, int size) {
  for (int i = 0; i < size; ++i) {
    to.bytes()[to_byte + i] = from.bytes()[from_byte + i];
    to.origins[to_byte + i] = from.origins[from_byte + i];
  }
}

/// Moves the matrices' rows, one after another in `rows`, from or to the address that each lane supplies.
void move_rows(Machine& m, In in, const Arg& address, Image& rows, bool loads) {
  const Register& addresses = m.read(address);
  const auto suppliers = static_cast<Mask>(low_bits(static_cast<int>(rows.origins.size() / chunk_bytes)));
  std::array<int, warp_lanes> offsets{};
  Mask aligned = 0;
  for (const int lane : Lanes{suppliers}) {
    m.use(addresses.origins(lane)[0], "is used as an address");
    const Place place = m.locate(in.space, addresses.value[lane], lane, chunk_bytes, chunk_bytes);
    if (place.region != nullptr && place.region->space != Space::shared) {
      m.halt(FindingKind::out_of_bounds, fmt::format("{} works only on shared memory, but {} gives it {}.",
                                                     in.opcode->name, m.who(lane), m.place_text(place)));
    }
    const std::size_t at = std::size_t{chunk_bytes} * lane;
    if (loads) {
      m.load(place, chunk_bytes, rows.bytes() + at, &rows.origins[at], m.agent(lane, Stamp::whole_warp));
    } else {
      m.store(place, chunk_bytes, rows.bytes() + at, &rows.origins[at], m.agent(lane, Stamp::whole_warp));
    }
    offsets[lane] = static_cast<int>(place.offset);
    if (place.region != nullptr && place.offset % chunk_bytes == 0) aligned |= lane_bit(lane);
  }
  m.cluster().steps += 16;
  m.count_banks(static_cast<int>(AccessKind::matrix), chunk_bytes, aligned, offsets);
}

/// Gives each 4-bit or 6-bit element of a row a byte of its own.
void unpack_rows(Image& rows, int width) {
  for (std::size_t at = 0; at < rows.origins.size(); at += chunk_bytes) {
    __uint128_t row = 0;
    std::memcpy(&row, rows.bytes() + at, chunk_bytes);
    for (int i = chunk_bytes; i-- > 0;) {
      rows.bytes()[at + i] = static_cast<std::uint8_t>(row >> (i * width)) & low_bits(width);
      const Origin from = rows.origins[at + i * width / 8];
      rows.origins[at + i] = from == origin::plain || origin::is_faulty(from) ? from : origin::opaque;
    }
  }
}

void load(Machine& m, In in) {
  const Plan& plan = plan_for(m, in);
  const int size = bits(plan.form.d) / 8;
  Image rows(plan.d.words());
  Image fragment(plan.d.words());
  move_rows(m, in, in.args[1], rows, true);
  if (plan.form.packing != Packing::none) unpack_rows(rows, stored_bits(plan.form));
  for (std::size_t i = 0; i < plan.d.elements(); ++i)
    copy_element(rows, i * size, fragment, plan.d.bit_address(i) / 8, size);
  scatter(m, in.args[0], 4, fragment);
}

void store(Machine& m, In in) {
  const Plan& plan = plan_for(m, in);
  const int size = bits(plan.form.d) / 8;
  Image rows(plan.d.words());
  Image fragment;
  gather(m, in.args[1], registers(plan.form, Operand::d), 4, fragment);
  for (std::size_t i = 0; i < plan.d.elements(); ++i)
    copy_element(fragment, plan.d.bit_address(i) / 8, rows, i * size, size);
  move_rows(m, in, in.args[0], rows, false);
}

void transpose(Machine& m, In in) {
  const Plan& plan = plan_for(m, in);
  Image from;
  Image to(plan.d.words());
  gather(m, in.args[1], 1, 4, from);
  for (std::size_t i = 0; i < plan.d.elements(); ++i)
    copy_element(from, plan.a.bit_address(i) / 8, to, plan.d.bit_address(i) / 8, 2);
  scatter(m, in.args[0], 4, to);
}

constexpr Opcode opcodes[] = {
    {"ldmatrix", load, 2, "*", Gather::warp},
    {"stmatrix", store, 2, "*", Gather::warp},
    {"movmatrix", transpose, 2, "*", Gather::warp},
};

}  // namespace

std::span<const Opcode> matrix_move_opcodes() { return opcodes; }

}  // namespace lw::emulator
