#include <lanewise/emulator/provenance.hpp>

#include <algorithm>

namespace lw::emulator {
namespace {

using namespace origin;

int size_of(Type type) { return (bits(type) + 7) / 8; }

int byte_in_value(Origin o, int size) { return static_cast<int>(o & (size - 1)); }

bool are_consecutive(const Origin* bytes, int count) {
  for (int i = 1; i < count; ++i) {
    if (bytes[i] != bytes[0] + i) return false;
  }
  return true;
}

bool same_encoding(Type x, Type y) {
  return x == y || (is_one_of(x, Type::f32, Type::tf32) && is_one_of(y, Type::f32, Type::tf32));
}

/// Whether `narrow` is the upper half of `wide`.
bool is_upper_half(Type narrow, Type wide) {
  return (narrow == Type::bf16 && same_encoding(wide, Type::f32)) || (narrow == Type::e5m2 && wide == Type::f16);
}

/// Integers often serve as storage for narrower types, and bytes for anything.
bool is_mistake(Type real, Type read) {
  if (real == Type::none || read == Type::none || same_encoding(real, read)) return false;
  if (is_float(real)) return true;
  if (real == Type::u8) return read == Type::s8;
  return bits(real) == bits(read) ? real != Type::s8 || !is_float(read) : real == Type::s8 && bits(read) > 8;
}

}  // namespace

Provenance::Provenance(std::span<const Buffer> buffers) {
  for (const Buffer& buffer : buffers) {
    // A pointer to floats or integers says little about what the kernel was really given.
    const bool trusted = !buffer.is_inferred() || (is_float(buffer.type.format) && buffer.type.bits <= 16);
    buffer_types_.push_back(trusted ? buffer.type.format : Type::none);
  }
}

Origin Provenance::append(const Node& node, bool faulty) {
  if (nodes_ % chunk_nodes == 0) chunks_.emplace_back().reserve(chunk_nodes);
  chunks_.back().push_back(node);
  ++weight_;
  return computed_bit | (faulty ? faulty_bit : 0) | static_cast<Origin>(nodes_++ << byte_bits);
}

Origin Provenance::add(Node node, Origin cause) {
  if (is_full()) return add_shared(Node::Kind::opaque, node.type, node.site, cause);
  if (is_faulty(cause)) node.fault = this->node(cause).fault;
  return append(node, is_faulty(cause));
}

Origin Provenance::add_shared(Node::Kind kind, Type type, Site site, Origin cause) {
  const std::uint16_t fault = is_faulty(cause) ? node(cause).fault : 0;
  const std::uint64_t key = std::uint64_t{site} << 32 | std::uint64_t{fault} << 16 | (is_faulty(cause) ? 1U << 15 : 0) |
                            static_cast<unsigned>(kind) << 8 | static_cast<unsigned>(type);
  Origin& known = shared_[key];
  if (known == plain) known = append({kind, type, fault, site}, is_faulty(cause));
  return known;
}

Origin Provenance::add_fault(std::size_t fault, Site site) {
  return append({.fault = static_cast<std::uint16_t>(fault), .site = site}, true);
}

std::size_t Provenance::add(Multiply multiply) {
  weight_ += (multiply.factors[0].size() + multiply.factors[1].size() + multiply.b_rows.size()) / 4;
  multiplies_.push_back(std::move(multiply));
  return multiplies_.size() - 1;
}

Type Provenance::type_of(Origin o) const {
  if (is_computed(o)) return node(o).type;
  return is_input(o) ? buffer_types_[buffer_of(o)] : Type::none;
}

Origin Provenance::source_of(Origin o) const {
  while (is_computed(o)) {
    const Node& made = node(o);
    const bool adds_nothing = made.kind == Node::Kind::sum && (made.a == plain || made.b == plain);
    if (made.kind != Node::Kind::convert && !adds_nothing) break;
    o = made.a | made.b;
  }
  return o;
}

Reading Provenance::read(const Origin* bytes, int count, std::uint64_t bits, Type type) const {
  const Origin first = bytes[0];
  if (is_tracked(first) && byte_in_value(first, count) == 0 && are_consecutive(bytes, count)) {
    const Type real = type_of(first);
    const bool fits = type == Type::none ? !is_float(real) && size_of(real) == count : same_encoding(real, type);
    if (fits && is_computed(first) && node(first).kind == Node::Kind::constant) return {bits == 0 ? plain : constant};
    if (fits || real == Type::none) return {first};
  }
  return read_mixed(bytes, count, bits, type);
}

Reading Provenance::read_mixed(const Origin* bytes, int count, std::uint64_t bits, Type type) const {
  const std::span all(bytes, count);
  if (const auto faulty = std::ranges::find_if(all, is_faulty); faulty != all.end()) return {value_start(*faulty)};
  const auto is_constant = [&](Origin o) {
    return o == plain || (is_computed(o) && node(o).kind == Node::Kind::constant && bits == 0);
  };
  if (std::ranges::all_of(all, is_constant)) return {bits == 0 ? plain : constant};

  const auto is_zero = [&](int i) { return bytes[i] == plain && (bits >> (8 * i) & 0xff) == 0; };
  int start = 0;
  while (start < count - 1 && is_zero(start)) ++start;
  const Type real = type_of(bytes[start]);
  if (real == Type::none) return {};
  const int size = size_of(real);
  const int byte = byte_in_value(bytes[start], size);
  const bool whole = byte == 0 && start + size <= count && are_consecutive(bytes + start, size);
  if (type == Type::none) {
    bool extended = whole && start == 0 && !is_float(real) && lw::bits(real) >= 8;
    for (int i = size; i < count; ++i) extended = extended && (bytes[i] == sign || is_zero(i));
    return {extended ? bytes[0] : opaque};
  }
  if (whole && start == size && count == 2 * size && is_upper_half(real, type)) return {bytes[start]};
  if (byte == count && size == 2 * count && is_upper_half(type, real) && are_consecutive(bytes, count)) {
    return {bytes[0] - byte};
  }
  // Bytes mixed with constants are a deliberate trick, such as those that turn integers into halves.
  for (int i = 0; i < count; ++i) {
    if (type_of(bytes[i]) != real && !(is_zero(i) && size > 1)) return {};
  }
  return is_mistake(real, type) ? Reading{bytes[start] - byte, real} : Reading{};
}

Element element_of(const Provenance& provenance, std::span<const Buffer> buffers, Origin value, int position) {
  value = provenance.source_of(value);
  if (!is_input(value)) return {};
  const Buffer& buffer = buffers[buffer_of(value)];
  const int width = buffer.type.bits;
  const std::size_t bit = offset_of(value) * 8 + (width < 8 ? position * width % 8 : 0);
  return buffer.element(buffer_of(value), bit >> std::countr_zero(static_cast<unsigned>(width)));
}

}  // namespace lw::emulator
