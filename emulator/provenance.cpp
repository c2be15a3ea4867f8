#include <lanewise/emulator/provenance.hpp>

#include <algorithm>
#include <cstring>

#include <lanewise/reference/numbers.hpp>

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

/// The finest type that rounding `source` to can have given `value`, a `type` with these bits. `none` if there is none.
Type rounding_between(double source, double value, Type type, std::uint64_t bits) {
  const auto types = type == Type::f32   ? std::array{type, Type::tf32, Type::bf16}
                     : type == Type::f16 ? std::array{type, Type::e4m3, Type::e5m2}
                                         : std::array{type, type, type};
  for (const Type one : types) {
    const bool fits = std::countr_zero(bits) >= info(type).fraction_bits - info(one).fraction_bits;
    if (fits && std::abs(std::abs(value) - std::abs(source)) < unit_in_last_place(one, source)) return one;
  }
  return Type::none;
}

/// Integers often serve as storage for narrower types, and bytes for anything.
bool is_mistake(Type real, Type read) {
  if (real == Type::none || read == Type::none || same_encoding(real, read)) return false;
  if (is_float(real)) return true;
  if (real == Type::u8) return read == Type::s8;
  return bits(real) == bits(read) ? real != Type::s8 || !is_float(read) : real == Type::s8 && bits(read) > 8;
}

}  // namespace

Provenance::Provenance(std::span<const Buffer> buffers) : numbers_(std::make_shared<Numbers>()) {
  for (const Buffer& buffer : buffers) {
    // A pointer to floats or integers says little about what the kernel was really given.
    const bool trusted = !buffer.is_inferred() || (is_float(buffer.type.format) && buffer.type.bits <= 16);
    buffer_types_.push_back(trusted ? buffer.type.format : Type::none);
    f32_bytes_.push_back(buffer_types_.back() == Type::f32 ? std::make_shared<Storage>(buffer.bytes) : nullptr);
    unrounded_.push_back(buffer.type.bits >= 8 ? buffer.unrounded : std::vector<double>());
  }
}

Origin Provenance::add(Node node, Origin cause) {
  if (is_full()) return add_shared(Node::Kind::lost, node.type, node.site, cause);
  if (origin::is_faulty(cause)) node.fault = this->node(cause).fault;
  return append(node, origin::is_faulty(cause));
}

Origin Provenance::add_shared(Node::Kind kind, Type type, Site site, Origin cause) {
  const std::uint16_t fault = origin::is_faulty(cause) ? node(cause).fault : 0;
  const std::uint64_t key = std::uint64_t{site} << 32 | std::uint64_t{fault} << 16 |
                            (origin::is_faulty(cause) ? 1U << 15 : 0) | static_cast<unsigned>(kind) << 8 |
                            static_cast<unsigned>(type);
  Origin& known = own_->shared[key];
  if (known == origin::plain) known = append({kind, type, fault, site}, origin::is_faulty(cause));
  return known;
}

Origin Provenance::add_fault(std::size_t fault, Site site) {
  return append({.fault = static_cast<std::uint16_t>(fault), .site = site}, true);
}

Origin Provenance::shade(Origin made, const Shadow& shadow, double value, Type type, Site site) {
  if (origin::is_faulty(made) || shadow.is_just(value)) return made;
  if (shadow.lost) return add_shared(Node::Kind::lost, type, site);
  const Node::Kind kind = origin::is_computed(made) ? node(made).kind
                          : made == origin::opaque  ? Node::Kind::opaque
                                                    : Node::Kind::constant;
  if (is_one_of(kind, Node::Kind::opaque, Node::Kind::constant)) made = add({kind, type, 0, site});
  if (node(made).kind != Node::Kind::lost) keep(made, shadow);
  return made;
}

Origin Provenance::add_carrier(const Shadow& shadow, double value, Site site) {
  if (shadow.lost || is_full()) return add_shared(Node::Kind::lost, Type::none, site);
  const auto [low, high] = std::bit_cast<std::array<Origin, 2>>(value);
  const Origin made = append({Node::Kind::carrier, Type::none, 0, site, low, high}, false);
  keep(made, shadow);
  return made;
}

std::pair<double, Shadow> Provenance::carried(Origin carrier) const {
  const auto value = std::bit_cast<double>(std::array{node(carrier).a, node(carrier).b});
  return {value, kept(carrier, value)};
}

Shadow Provenance::shadow(const Origin* bytes, int count, std::uint64_t bits, Type type, Origin whole) const {
  const double value = reference::float_value(type == Type::tf32 ? Type::f32 : type, bits);
  if (origin::is_faulty(whole) || lw::bits(type) < 6) return {value};
  if (whole == origin::opaque) return recovered(bytes, count, bits, type, value);
  // A constant's bytes keep their node, although the whole does not.
  if (!origin::is_tracked(whole) && origin::is_computed(bytes[0]) && are_consecutive(bytes, count)) whole = bytes[0];
  if (origin::is_computed(whole)) {
    Shadow found = kept(whole, value);
    if (found.exact != value) found.note_type(type);
    return found;
  }
  const Type real = type_of(whole);
  if (!is_float(real)) return {value};
  const std::vector<double>& unrounded = unrounded_[buffer_of(whole)];
  if (!unrounded.empty()) return {.exact = unrounded[offset_of(whole) / size_of(real)], .coarsest = real};
  if (real != Type::f32 || type != Type::bf16) return {value};
  float uncut = 0;
  std::memcpy(&uncut, &(*f32_bytes_[buffer_of(whole)])[offset_of(whole)], sizeof uncut);
  return {uncut};
}

/// Bits that were put together by hand take over the shadow of a float that they came from, if they are that float
/// rounded, or times a power of two, with either sign.
Shadow Provenance::recovered(const Origin* bytes, int count, std::uint64_t bits, Type type, double value) const {
  for (int i = count; i-- > 0;) {
    if (!carries_float(bytes[i])) continue;
    auto [source, found] = carried(bytes[i]);
    if (found.lost) return {.exact = value, .lost = true};
    const Type precision = rounding_between(source, value, type, bits);
    int exponents[2] = {};
    const bool is_rounded = precision != Type::none;
    if (!is_rounded && std::frexp(std::abs(value), exponents) != std::frexp(std::abs(source), exponents + 1)) continue;
    const double factor = std::ldexp(std::signbit(value) == std::signbit(source) ? 1 : -1, exponents[0] - exponents[1]);
    Shadow result{factor * found.exact};
    result.inherit(found, factor);
    if (value != factor * source) result.note_type(precision);
    return result;
  }
  // A mask that clears an f32's lower half leaves the origins of the upper.
  const bool is_cut = type == Type::f32 && (bits & 0xffff) == 0 && origin::is_computed(bytes[2]) &&
                      !origin::is_faulty(bytes[2]) && node(bytes[2]).type == Type::f32 &&
                      byte_in_value(bytes[2], 4) == 2 && bytes[3] == bytes[2] + 1;
  Shadow result = is_cut ? kept(bytes[2], value) : Shadow{value};
  if (is_cut) result.note_type(Type::bf16);
  return result;
}

Origin Provenance::source_of(Origin o) const {
  while (origin::is_computed(o)) {
    const Node made = node(o);
    const bool adds_nothing = made.kind == Node::Kind::sum && (made.a == origin::plain || made.b == origin::plain);
    if (made.kind != Node::Kind::convert && !adds_nothing) break;
    o = made.a | made.b;
  }
  return o;
}

ValueReading Provenance::read(const Origin* bytes, int count, std::uint64_t bits, Type type) const {
  const Origin first = bytes[0];
  if (origin::is_tracked(first) && byte_in_value(first, count) == 0 && are_consecutive(bytes, count)) {
    const Type real = type_of(first);
    if (real == Type::none && carries_float(first)) return {};
    const bool fits = type == Type::none ? !is_float(real) && size_of(real) == count : same_encoding(real, type);
    if (fits && origin::is_computed(first) && node(first).kind == Node::Kind::constant)
      return {bits == 0 ? origin::plain : origin::constant};
    if (fits || real == Type::none) return {first};
  }
  return read_mixed(bytes, count, bits, type);
}

ValueReading Provenance::read_mixed(const Origin* bytes, int count, std::uint64_t bits, Type type) const {
  const std::span all(bytes, count);
  if (const auto faulty = std::ranges::find_if(all, is_faulty); faulty != all.end())
    return {origin::value_start(*faulty)};
  const auto is_constant = [&](Origin o) {
    return o == origin::plain || (origin::is_computed(o) && node(o).kind == Node::Kind::constant && bits == 0);
  };
  if (std::ranges::all_of(all, is_constant)) return {bits == 0 ? origin::plain : origin::constant};

  const auto is_zero = [&](int i) { return bytes[i] == origin::plain && (bits >> (8 * i) & 0xff) == 0; };
  int start = 0;
  while (start < count - 1 && is_zero(start)) ++start;
  const Type real = type_of(bytes[start]);
  if (real == Type::none) return {};
  const int size = size_of(real);
  const int byte = byte_in_value(bytes[start], size);
  const bool whole = byte == 0 && start + size <= count && are_consecutive(bytes + start, size);
  if (type == Type::none) {
    bool extended = whole && start == 0 && !is_float(real) && lw::bits(real) >= 8;
    for (int i = size; i < count; ++i) extended = extended && (bytes[i] == origin::sign || is_zero(i));
    return {extended ? bytes[0] : origin::opaque};
  }
  if (whole && start == size && count == 2 * size && is_upper_half(real, type)) return {bytes[start]};
  if (byte == count && size == 2 * count && is_upper_half(type, real) && are_consecutive(bytes, count)) {
    return {bytes[0] - byte};
  }
  // CUDA's own f64 functions compare a double's upper word as an f32.
  if (real == Type::f64 && type == Type::f32 && byte == count) return {};
  // Bytes mixed with constants are a deliberate trick, such as those that turn integers into halves.
  for (int i = 0; i < count; ++i) {
    if (type_of(bytes[i]) != real && !(is_zero(i) && size > 1)) return {};
  }
  return is_mistake(real, type) ? ValueReading{bytes[start] - byte, real} : ValueReading{};
}

Element element_of(const Provenance& provenance, std::span<const Buffer> buffers, Origin value, int position) {
  value = provenance.source_of(value);
  if (!origin::is_input(value)) return {};
  const Buffer& buffer = buffers[provenance.buffer_of(value)];
  const int width = buffer.type.bits;
  const std::size_t bit = provenance.offset_of(value) * 8 + (width < 8 ? position * width % 8 : 0);
  return buffer.element(provenance.buffer_of(value), bit >> std::countr_zero(static_cast<unsigned>(width)));
}

}  // namespace lw::emulator
