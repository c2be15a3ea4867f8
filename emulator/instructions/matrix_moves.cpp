// ldmatrix, stmatrix and movmatrix.
#include <algorithm>
#include <cstring>

#include <lanewise/emulator/instructions/images.hpp>
#include <lanewise/reference/moves.hpp>

namespace lw::emulator {
namespace {

struct MovePlan {
  Form form;
  reference::Placement d;
  reference::Placement a;
  std::vector<reference::RowPlace> in_rows;
};

const MovePlan& plan_for(Machine& m, In in) {
  if (const auto* known = std::any_cast<MovePlan>(&m.memo())) return *known;
  const Form form = form_of(m, in);
  return m.memo().emplace<MovePlan>(MovePlan{form,
                                             {form, Operand::d, layout_of(form, Operand::d)},
                                             {form, Operand::a, layout_of(form, Operand::a)},
                                             reference::row_places(form)});
}

void copy_element(Image& from, std::size_t from_byte, Image& to, std::size_t to_byte, int size) {
  const auto copy = [&](std::size_t count) {
    std::memcpy(to.bytes() + to_byte, from.bytes() + from_byte, count);
    std::memcpy(&to.origins[to_byte], &from.origins[from_byte], count * sizeof(Origin));
  };
  size == 1 ? copy(1) : copy(2);
}

/// Moves the matrices' rows, one after another in `rows`, from or to the address that each lane supplies.
void move_rows(Machine& m, In in, const Arg& address, Image& rows, bool loads) {
  const Register& addresses = m.read(address);
  const auto suppliers = static_cast<Mask>(low_bits(static_cast<int>(rows.origins.size() / chunk_bytes)));
  std::array<int, warp_lanes> offsets{};
  Mask aligned = 0;
  for (const int lane : Lanes{suppliers}) {
    m.use(addresses.origins(lane)[0], "is used as an address");
    const MemoryPlace place = m.locate(in.space, addresses.value[lane], lane, chunk_bytes, chunk_bytes);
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
  // Turing checks the addresses of the lanes that supply no row too.
  for (const int lane : Lanes{m.launch.arch.sm < 80 ? ~suppliers : 0}) {
    const std::size_t known = m.result.faults.size();
    m.use(addresses.origins(lane)[0], "is used as an address");
    m.locate(in.space, addresses.value[lane], lane, chunk_bytes, chunk_bytes);
    if (m.result.faults.size() > known)
      m.result.faults.back().message += " Before sm_80, even the lanes that supply no row need valid addresses.";
  }
  m.cluster().steps += 16;
  m.count_banks(AccessKind::matrix, chunk_bytes, aligned, offsets);
}

std::size_t byte_in_rows(reference::RowPlace place) { return std::size_t{chunk_bytes} * place.lane + place.bit / 8; }

/// Gives a 4-bit or 6-bit element a byte of its own.
void unpack_element(const Form& form, Image& rows, reference::RowPlace place, Image& to, std::size_t to_byte) {
  const std::span<const std::uint8_t> row(rows.bytes() + byte_in_rows({place.lane}), chunk_bytes);
  to.bytes()[to_byte] = static_cast<std::uint8_t>(reference::element_in_row(form, row, place.bit));
  const Origin from = rows.origins[byte_in_rows(place)];
  to.origins[to_byte] = from == origin::plain || origin::is_faulty(from) ? from : origin::opaque;
}

void load_matrices(Machine& m, In in) {
  const MovePlan& plan = plan_for(m, in);
  const int size = bits(plan.form.d) / 8;
  Image rows(plan.d.words());
  Image fragment(plan.d.words());
  move_rows(m, in, in.args[1], rows, true);
  for (std::size_t i = 0; i < plan.d.elements(); ++i) {
    const std::size_t byte = plan.d.bit_address(i) / 8;
    if (plan.form.packing == Packing::none) {
      copy_element(rows, byte_in_rows(plan.in_rows[i]), fragment, byte, size);
    } else {
      unpack_element(plan.form, rows, plan.in_rows[i], fragment, byte);
    }
  }
  scatter(m, in.args[0], 4, fragment);
}

void store_matrices(Machine& m, In in) {
  const MovePlan& plan = plan_for(m, in);
  const int size = bits(plan.form.d) / 8;
  Image rows(plan.d.words());
  Image fragment;
  gather(m, in.args[1], registers(plan.form, Operand::d), 4, fragment);
  for (std::size_t i = 0; i < plan.d.elements(); ++i)
    copy_element(fragment, plan.d.bit_address(i) / 8, rows, byte_in_rows(plan.in_rows[i]), size);
  move_rows(m, in, in.args[0], rows, false);
}

void transpose(Machine& m, In in) {
  const MovePlan& plan = plan_for(m, in);
  Image from;
  Image to(plan.d.words());
  gather(m, in.args[1], 1, 4, from);
  for (std::size_t i = 0; i < plan.d.elements(); ++i)
    copy_element(from, plan.a.bit_address(i) / 8, to, plan.d.bit_address(i) / 8, 2);
  scatter(m, in.args[0], 4, to);
}

constexpr OpcodeRow matrix_move_table[] = {
    {"ldmatrix", load_matrices, 2, "*", Gather::warp},
    {"stmatrix", store_matrices, 2, "*", Gather::warp},
    {"movmatrix", transpose, 2, "*", Gather::warp},
};

}  // namespace

std::span<const OpcodeRow> matrix_move_opcodes() { return matrix_move_table; }

}  // namespace lw::emulator
