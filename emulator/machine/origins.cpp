// The origins of operands and results.
#include <algorithm>

#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {
namespace {

Origin first_faulty(std::initializer_list<Origin> sources) {
  const auto* const found = std::ranges::find_if(sources, origin::is_faulty);
  return found == sources.end() ? origin::plain : *found;
}

void warn_of_uncleared(Machine& m, Origin value, int lane) {
  const Element element = element_of(m.result.provenance, m.result.buffers, value);
  Fault* found = m.fault(FindingKind::uncleared_output, lane, element.buffer);
  if (found == nullptr) return;
  found->buffer = element.buffer;
  found->message = fmt::format(
      "{} uses {} before anything has written it. It starts as zeros here, but memory from cudaMalloc does not. "
      "Start the sum from zero; or clear {} before each launch{}.",
      m.who(lane), element_text(m.result.buffers, element, element), m.result.buffers[element.buffer].name,
      m.launch.wording.cleared_output);
}

}  // namespace

Origin Machine::value_of(const Origin* bytes, int count, u64 bits, Type type, int lane) {
  const Provenance& provenance = result.provenance;
  const ValueReading reading = provenance.read(bytes, count, bits, type);
  if (origin::is_input(reading.value) && result.buffers[provenance.buffer_of(reading.value)].is_uncleared)
    warn_of_uncleared(*this, reading.value, lane);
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

Origin Machine::unless_padding(Origin value, int lane) {
  const Element element = element_of(result.provenance, result.buffers, value);
  if (!element) return value;
  const Buffer& buffer = result.buffers[element.buffer];
  // Every bit pattern of an integer, or of a float without a NaN, gives zero.
  if (!buffer.is_padding(element) || !reference::has_nan(buffer.type.format)) return value;
  if (Fault* found = latent_fault(FindingKind::uninitialized, lane, element.buffer, value)) {
    found->buffer = element.buffer;
    found->related = result.loads[element.buffer];
    found->message = fmt::format(
        "{}, in the padding beyond the {}x{} matrix, is multiplied by zero. Padding may hold a NaN, and 0 x NaN is "
        "NaN: guard the load of {} too, and use zero beyond the edge.",
        element_text(result.buffers, element, element), buffer.rows, buffer.cols, buffer.name);
  }
  return value;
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
    if (is_float(type)) (a == origin::plain ? b : a) = unless_padding(a | b, first_lane(active));
    const bool spoiled = is_float(type) && origin::is_faulty(a | b);
    return spoiled ? blend({a, b, c}, type) : sum(c, origin::plain, type);
  }
  if (a == origin::constant) std::swap(a, b);
  if (!origin::is_tracked(a) || (!origin::is_tracked(b) && b != origin::constant)) return blend({a, b, c}, type);
  return result.provenance.add({Node::Kind::product, type, 0, site, a, b, c}, first_faulty({c, a, b}));
}

}  // namespace lw::emulator
