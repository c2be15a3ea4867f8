// The origins of operands and results.
#include <algorithm>

#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {
namespace {

Origin first_faulty(std::initializer_list<Origin> sources) {
  const auto* const found = std::ranges::find_if(sources, origin::is_faulty);
  return found == sources.end() ? origin::plain : *found;
}

}  // namespace

Origin Machine::value_of(const Origin* bytes, int count, u64 bits, Type type, int lane) {
  const Provenance& provenance = result.provenance;
  const Reading reading = provenance.read(bytes, count, bits, type);
  if (reading.mistaken == Type::none) return reading.value;
  const Element element = element_of(provenance, result.buffers, reading.value);
  Origin value = 0;
  if (Fault* found = latent_fault(FindingKind::dtype_mismatch, lane, element.buffer, value)) {
    const char* real = name(reading.mistaken);
    std::string what = element ? element_text(result.buffers, element, element) : "a value";
    if (origin::is_computed(reading.value)) {
      found->related = {provenance.node(reading.value).site};
      what += fmt::format(" that {} made", line_text(found->related[0]));
    }
    found->buffer = element.buffer;
    found->message = fmt::format("{} holds {} as {}, but {} reads those bits as {}", who(lane), what, real,
                                 program.code[pc].text, name(type));
    if (lw::bits(reading.mistaken) == lw::bits(type) &&
        reference::decode(type, bits) != reference::decode(reading.mistaken, bits)) {
      found->message +=
          fmt::format(": {} is {} as {} and {} as {}", reference::hex(type, bits),
                      reference::decode(reading.mistaken, bits), real, reference::decode(type, bits), name(type));
    }
    found->message +=
        lw::bits(reading.mistaken) == lw::bits(type)
            ? fmt::format(". Use the instruction for {}, or convert the values to {}.", real, name(type))
            : fmt::format(". Convert the values to {}: a cast of the bits or of a pointer does not.", name(type));
  }
  return value;
}

void Machine::note_rounding(Type type) {
  if (is_float(type)) result.least_precision = std::min(result.least_precision, info(type).fraction_bits);
}

Origin Machine::blend(std::initializer_list<Origin> sources, Type type) {
  const bool constant =
      std::ranges::all_of(sources, [](Origin o) { return is_one_of(o, origin::plain, origin::constant); });
  // Constants keep a type only where it is easily mistaken.
  if (constant && (!is_float(type) || bits(type) > 16)) return origin::plain;
  const Origin cause = first_faulty(sources);
  if (!is_float(type) && cause == origin::plain) return origin::opaque;
  return result.provenance.add_shared(constant ? Node::Kind::constant : Node::Kind::opaque,
                                      is_float(type) ? type : Type::none, site, cause);
}

Origin Machine::sum(Origin a, Origin b, Type type) {
  const auto is_followed = [](Origin o) { return o == origin::plain || origin::is_tracked(o); };
  if (!is_followed(a) || !is_followed(b) || (a | b) == origin::plain) return blend({a, b}, type);
  return result.provenance.add({Node::Kind::sum, type, 0, site, a, b}, first_faulty({a, b}));
}

Origin Machine::product(Origin a, Origin b, Origin c, Type type) {
  if (a == origin::plain || b == origin::plain) {
    // Zero times rubbish is zero only for integers: the rubbish may be a NaN.
    const bool spoiled = is_float(type) && origin::is_faulty(a | b);
    return spoiled ? blend({a, b, c}, type) : sum(c, origin::plain, type);
  }
  if (!origin::is_tracked(a) || !origin::is_tracked(b)) return blend({a, b, c}, type);
  return result.provenance.add({Node::Kind::product, type, 0, site, a, b, c}, first_faulty({c, a, b}));
}

}  // namespace lw::emulator
