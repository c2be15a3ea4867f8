// setp and set.
#include <cmath>

#include <lanewise/emulator/instructions/each_lane.hpp>
#include <lanewise/emulator/instructions/rounding.hpp>

namespace lw::emulator {
namespace {

bool is_for_unsigned(In in) { return in.has("lo") || in.has("ls") || in.has("hi") || in.has("hs"); }
bool holds_for_nan(In in) {
  return in.has("equ") || in.has("neu") || in.has("ltu") || in.has("leu") || in.has("gtu") || in.has("geu") ||
         in.has("nan");
}

bool compare_integers(In in, u64 x, u64 y) {
  const Wide a = number(x, in.source_type);
  const Wide b = number(y, in.source_type);
  if (a == b) return in.has("eq") || in.has("le") || in.has("ge") || in.has("ls") || in.has("hs");
  if (a < b) return in.has("ne") || in.has("lt") || in.has("le") || in.has("lo") || in.has("ls");
  return in.has("ne") || in.has("gt") || in.has("ge") || in.has("hi") || in.has("hs");
}

bool compare_floats(In in, u64 x, u64 y) {
  const double a = float_value(in.source_type.format, x, in.has("ftz"));
  const double b = float_value(in.source_type.format, y, in.has("ftz"));
  if (std::isnan(a) || std::isnan(b)) return holds_for_nan(in);
  const bool less = in.has("lt") || in.has("ltu");
  const bool greater = in.has("gt") || in.has("gtu");
  const bool at_most = in.has("le") || in.has("leu");
  const bool at_least = in.has("ge") || in.has("geu");
  if (a == b) return in.has("eq") || in.has("equ") || at_most || at_least || in.has("num");
  return in.has("ne") || in.has("neu") || in.has("num") || (a < b ? less || at_most : greater || at_least);
}

bool combine(In in, bool x, bool y) {
  return in.has("and") ? x && y : in.has("or") ? x || y : in.has("xor") ? x != y : x;
}

/// Whether the exact operands, or another program's, could compare the other way.
bool is_close_call(const Machine& m, const Scalar& type, const Register& a, const Register& b, int lane) {
  const Provenance& provenance = m.result.provenance;
  const auto shadow = [&](const Register& of) {
    const Origin* bytes = of.origins(lane).data();
    const u64 held = of.value[lane] & low_bits(type.bits);
    return provenance.shadow(bytes, type.bytes(), held, type.format,
                             provenance.read(bytes, type.bytes(), held, type.format).value);
  };
  const Shadow x = shadow(a);
  const Shadow y = shadow(b);
  const double gap = float_value(type.format, a.value[lane]) - float_value(type.format, b.value[lane]);
  const double exact_gap = x.exact - y.exact;
  // A value that meets itself, as in a test for NaN, is no close call.
  if (!std::isfinite(gap) || (gap == 0 && exact_gap == 0)) return false;
  return gap * exact_gap <= 0 || std::abs(exact_gap) <= x.slack + y.slack;
}

/// A loop that will end has a comparison whose operands come ever closer.
void note_progress(Machine& m, const Scalar& type, u64 a, u64 b) {
  struct Closest {
    std::uint32_t cluster;
    double gap;
  };
  const double gap = std::abs(type.is_float() ? float_value(type.format, a) - float_value(type.format, b)
                                              : static_cast<double>(number(a, type) - number(b, type)));
  auto* closest = std::any_cast<std::map<std::uint16_t, Closest>>(&m.memo());
  if (closest == nullptr) closest = &m.memo().emplace<std::map<std::uint16_t, Closest>>();
  const auto [known, is_new] = closest->try_emplace(m.warp->actor);
  if (!is_new && known->second.cluster == m.cluster().id && !(gap < known->second.gap)) return;
  known->second = {m.cluster().id, gap};
  m.result.last_progress = m.cluster().steps;
}

void comparison(Machine& m, In in) {
  const bool of_floats = in.source_type.is_float();
  if (of_floats ? is_for_unsigned(in) : holds_for_nan(in) || in.has("num")) m.refuse();
  const auto holds = of_floats ? compare_floats : compare_integers;
  const Register& a = m.read(in.args[1]);
  const Register& b = m.read(in.args[2]);
  const Register& c = in.args.size() > 3 ? m.read(in.args[3]) : a;
  const bool is_setp = in.opcode->name == "setp";
  const int count = in.source_type.count;
  const int width = in.source_type.element_bits();
  const u64 truth = is_setp              ? 1
                    : in.type.is_float() ? reference::encode(in.type.format, 1)
                                         : low_bits(in.type.bits / count);
  const Mask traced = a.traced | b.traced | c.traced;
  note_progress(m, in.source_type, a.value[first_lane(m.active)], b.value[first_lane(m.active)]);
  Register& target = m.write(in.args[0]);
  Mask seconds = 0;
  for (const int lane : Lanes{m.active}) {
    const auto combined = [&](bool x) { return combine(in, x, (c.value[lane] & 1) != 0); };
    const bool low = holds(in, a.value[lane], b.value[lane]);
    const bool second = combined(count == 2 ? holds(in, a.value[lane] >> width, b.value[lane] >> width) : !low);
    seconds |= second ? lane_bit(lane) : 0;
    u64 result = combined(low) ? truth : 0;
    if (!is_setp && count == 2 && second) result |= truth << width;
    if (has_lane(traced, lane)) {
      const Sources s{lane, 3, {}, {&a.origins(lane), &b.origins(lane), &c.origins(lane)}};
      Origins origins = trace_opaque(m, in, s, result);
      if (is_setp && of_floats && count == 1 && !origin::is_faulty(origins[0]) &&
          is_close_call(m, in.source_type, a, b, lane)) {
        origins[0] = m.result.provenance.add_shared(Node::Kind::close_call, Type::none, m.site);
      }
      target.set(lane, result, origins);
    } else {
      target.value[lane] = result;
    }
  }
  target.traced &= traced | ~m.active;
  m.write_predicate(in.args[0].predicate, seconds);
}

constexpr std::string_view comparison_qualifiers =
    "int f16 f16x2 bf16 bf16x2 f32 f64 ftz eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan and or xor";

constexpr OpcodeRow comparison_table[] = {
    {"setp", comparison, 3, comparison_qualifiers},
    {"set", comparison, 3, comparison_qualifiers},
};

}  // namespace

std::span<const OpcodeRow> comparison_opcodes() { return comparison_table; }

}  // namespace lw::emulator
