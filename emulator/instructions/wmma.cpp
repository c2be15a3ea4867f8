// wmma. The ISA leaves its fragments' layouts open; here they are tiles of mma's, as on sm_80 and later.
#include <algorithm>
#include <map>

#include <lanewise/emulator/instructions/images.hpp>
#include <lanewise/emulator/instructions/multiply_trace.hpp>
#include <lanewise/emulator/instructions/rounding.hpp>
#include <lanewise/fragments/layouts.cuh>
#include <lanewise/ptx_atoms/parse.cuh>
#include <lanewise/ptx_atoms/type_lookup.hpp>
#include <lanewise/reference/numbers.hpp>
#include <lanewise/support/text.hpp>

namespace lw::emulator {
namespace {

struct Spelling {
  Shape shape;
  std::vector<Type> types;
  bool by_columns = false;
};

Spelling spelling_of(Machine& m, In in) {
  Spelling spelled{.by_columns = in.has("col")};
  for (const std::string_view word : support::words_of(in.text, '.')) {
    int numbers[3] = {};
    if (detail::Token{word.data(), static_cast<int>(word.size())}.matches("m#n#k#", numbers)) {
      spelled.shape = {numbers[0], numbers[1], numbers[2]};
    }
    if (const Type type = find_type(word); type != Type::none) spelled.types.push_back(type);
  }
  const auto [rows, cols, depth] = spelled.shape;
  if (spelled.types.empty() || !is_one_of(rows, 8, 16, 32) || !is_one_of(cols, 8, 16, 32) ||
      !is_one_of(depth, 4, 8, 16, 32, 128))
    m.refuse();
  return spelled;
}

/// One operand: where each element, in row-major order, lies in an image of its registers.
struct Fragment {
  Fragment(Machine& m, Shape shape, Operand operand, Type element)
      : type(element),
        rows(operand == Operand::b ? shape.k : shape.m),
        cols(operand == Operand::a ? shape.k : shape.n),
        register_bytes(register_bits({.bits = bits(element)}) / 8),
        distinct(rows * cols * bits(type) / (warp_lanes * 8 * register_bytes)),
        registers(type == Type::f16 && operand != Operand::c ? 8 : distinct) {
    const Role role = operand == Operand::a ? Role::a : operand == Operand::b ? Role::b : Role::accumulator;
    // Tiles of mma's size follow each other down A and C, and across B.
    const Geometry tile =
        role == Role::b ? Geometry{role, rows, 8, bits(type)} : Geometry{role, std::min(rows, 16), cols, bits(type)};
    const Layout layout = layout_of(tile);
    const bool fills_lanes = warp_lanes * layout.reg.size * layout.slot.size == tile.rows * tile.cols;
    if (distinct == 0 || distinct > registers || !fills_lanes) m.refuse();
    places.resize(std::size_t{1} * rows * cols);
    for (int reg = 0; reg < distinct; ++reg) {
      const int before = reg / layout.reg.size;
      const int first = role == Role::b ? before * tile.cols : before * tile.rows * cols;
      for (int lane = 0; lane < warp_lanes; ++lane) {
        for (int slot = 0; slot < layout.slot.size; ++slot) {
          const Coord at = layout(lane, reg % layout.reg.size, slot);
          places[first + at.row * cols + at.col] = lane * lane_bits() + 8 * register_bytes * reg + slot * bits(type);
        }
      }
    }
  }
  [[nodiscard]] int lane_bits() const { return 8 * registers * register_bytes; }
  [[nodiscard]] Image blank() const { return Image(lane_bits()); }

  Type type;
  int rows;
  int cols;
  int register_bytes;
  int distinct;  ///< Registers that hold anything new. An f16 input repeats them, to fill eight.
  int registers;
  std::vector<int> places;
};

/// Works out each of the running instruction's fragments once.
const Fragment& fragment_for(Machine& m, Shape shape, Operand operand, Type type) {
  using Known = std::map<Operand, Fragment>;
  if (!m.memo().has_value()) m.memo().emplace<Known>();
  return std::any_cast<Known&>(m.memo()).try_emplace(operand, m, shape, operand, type).first->second;
}

template <bool Loads>
void move(Machine& m, In in) {
  const Spelling spelled = spelling_of(m, in);
  const Operand operand = in.has("a") ? Operand::a : in.has("b") ? Operand::b : Operand::c;
  const Fragment& fragment = fragment_for(m, spelled.shape, operand, spelled.types[0]);
  const int width = bits(fragment.type);
  const u64 base = m.read_address(in.args[Loads ? 1 : 0]).value[0];
  const u64 stride = in.args.size() > 2   ? m.uniform(in.args[2]) & low_bits(32)
                     : spelled.by_columns ? fragment.rows
                                          : fragment.cols;
  const MemoryPlace start = m.locate(in.space, base, 0, 1, 1);
  if (Fault* found = base % 16 != 0 || stride * width % 128 != 0
                         ? m.fault(FindingKind::misaligned, 0, fault_key::own_operand)
                         : nullptr) {
    found->message = fmt::format(
        "wmma needs each line of a tile to start at a multiple of 16 bytes, but this one starts at {} "
        "with {} bytes between lines. Align the tile, and pad its lines by a multiple of 16 bytes.",
        m.place_text(start), stride * width / 8);
    m.blame(*found, start);
  }
  Image image = Loads ? fragment.blank() : Image();
  if (!Loads) gather(m, in.args[1], fragment.registers, fragment.register_bytes, image);
  const int size = (width + 7) / 8;
  for (int i = 0; i < fragment.rows * fragment.cols; ++i) {
    const int place = fragment.places[i];
    if (place % 8 != 0) continue;
    const u64 row = i / fragment.cols;
    const u64 col = i % fragment.cols;
    const int lane = place / fragment.lane_bits();
    const MemoryPlace at = m.locate(
        in.space, base + (spelled.by_columns ? col * stride + row : row * stride + col) * width / 8, lane, size, 1);
    if (!Loads)
      m.store(at, size, image.bytes() + place / 8, &image.origins[place / 8], m.agent(lane, Stamp::whole_warp));
    for (int copy = 0; Loads && copy < fragment.registers; copy += fragment.distinct) {
      const int byte = place / 8 + copy * fragment.register_bytes;
      m.load(at, size, image.bytes() + byte, &image.origins[byte], m.agent(lane, Stamp::whole_warp));
    }
  }
  m.cluster().steps += 64;
  if (Loads) scatter(m, in.args[0], fragment.register_bytes, image);
}

struct Unpacked {
  std::vector<u64> values;
  Elements elements;
  std::vector<Site> loads;
};

Unpacked unpack(Machine& m, const Fragment& fragment, const Arg& arg) {
  Image image;
  gather(m, arg, fragment.registers, fragment.register_bytes, image);
  Unpacked result{.loads = {image.loads[0]}};
  const int width = bits(fragment.type);
  for (const int place : fragment.places) {
    result.values.push_back(reference::get_bits(image.words, place, width));
    result.elements.add(m, image, place, fragment.type, width, place / fragment.lane_bits(), result.values.back());
  }
  return result;
}

/// Computes the product from tiles of the mma form that ptxas builds it from.
std::vector<u64> product(const Machine& m, const Form& whole, const Unpacked& a, const Unpacked& b,
                         std::vector<u64> d) {
  const auto [rows, cols, depth] = whole.shape;
  Form form = whole;
  form.c = form.d;
  form.shape = {bits(form.a) < 8 || form.a == Type::f64 ? 8 : 16, 8, form.a == Type::tf32 ? 4 : depth};
  const Shape tile = form.shape;
  const reference::Numerics numerics = reference::numerics_for(form, m.launch.arch);
  for (int at = 0; at < ceil_div(rows, tile.m) * (cols / tile.n) * (depth / tile.k); ++at) {
    const int k0 = at % (depth / tile.k) * tile.k;
    const int col0 = at / (depth / tile.k) % (cols / tile.n) * tile.n;
    const int row0 = at / (depth / tile.k) / (cols / tile.n) * tile.m;
    reference::Matrices operands;
    for (int i = 0; i < tile.m * tile.k; ++i)
      operands.a.push_back(a.values[(row0 + i / tile.k) % rows * depth + k0 + i % tile.k]);
    for (int i = 0; i < tile.k * tile.n; ++i)
      operands.b.push_back(b.values[(k0 + i / tile.n) * cols + col0 + i % tile.n]);
    for (int i = 0; i < tile.m * tile.n; ++i)
      operands.c.push_back(d[(row0 + i / tile.n) % rows * cols + col0 + i % tile.n]);
    const std::vector<u64> part = reference::multiply(form, numerics, operands);
    for (int i = 0; i < std::min(rows, tile.m) * tile.n; ++i)
      d[(row0 + i / tile.n) * cols + col0 + i % tile.n] = part[i];
  }
  return d;
}

void multiply(Machine& m, In in) {
  const Spelling spelled = spelling_of(m, in);
  const std::vector<Type>& types = spelled.types;
  if (types.size() != 2 && types.size() != 4) m.refuse();
  const bool halves = types.size() == 2;
  const Form form{.shape = spelled.shape,
                  .d = types[0],
                  .a = halves ? Type::f16 : types[1],
                  .b = halves ? Type::f16 : types[2],
                  .c = types.back(),
                  .satfinite = in.has("satfinite"),
                  .bit_op = in.has("xor")   ? BitOp::xor_popc
                            : in.has("and") ? BitOp::and_popc
                                            : BitOp::none,
                  .rounding = rounding_of(in, Rounding::unspecified)};
  if (form.c != form.d || (form.satfinite && is_float(form.d))) m.refuse();
  Unpacked a = unpack(m, fragment_for(m, form.shape, Operand::a, form.a), in.args[1]);
  Unpacked b = unpack(m, fragment_for(m, form.shape, Operand::b, form.b), in.args[2]);
  const Fragment& sums = fragment_for(m, form.shape, Operand::c, form.c);
  const Unpacked c = unpack(m, sums, in.args[3]);
  const std::vector<u64> d = product(m, form, a, b, c.values);
  Multiply record{.form = form,
                  .depth = form.shape.k,
                  .first_thread = m.warp->index * warp_lanes,
                  .factors = {a.elements.origins, b.elements.origins},
                  .loads = {a.loads, b.loads},
                  .is_wmma = true};
  if (m.launch.dump_line != 0) m.dump_multiply(record, {a.values, b.values, d});
  const std::vector<Origin> origins =
      trace_multiply(m, std::move(record), {std::move(a.elements), std::move(b.elements), c.elements, d});
  Image image = sums.blank();
  for (std::size_t i = 0; i < d.size(); ++i) {
    reference::set_bits(image.words, sums.places[i], bits(form.d), d[i]);
    origin::spread(origins[i], &image.origins[sums.places[i] / 8], bits(form.d) / 8);
  }
  scatter(m, in.args[0], sums.register_bytes, image);
}

constexpr std::string_view wmma_qualifiers =
    "a b c d sync aligned row col m8* m16* m32* global shared* f16 bf16 tf32 f32 f64 s8 u8 s4 u4 b1 s32 satfinite xor "
    "and popc rn rz rm rp";

constexpr OpcodeRow wmma_table[] = {
    {"wmma.load", move<true>, 2, wmma_qualifiers, Gather::warp},
    {"wmma.store", move<false>, 2, wmma_qualifiers, Gather::warp},
    {"wmma.mma", multiply, 4, wmma_qualifiers, Gather::warp},
};

}  // namespace

std::span<const OpcodeRow> wmma_opcodes() { return wmma_table; }

}  // namespace lw::emulator
