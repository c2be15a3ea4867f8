// Between a warp's registers and the logical operands of a multiply.
#include <algorithm>
#include <cstring>

#include <lanewise/emulator/instructions/multiply.hpp>
#include <lanewise/ptx_atoms/parse.cuh>

namespace lw::emulator {

namespace {

/// Marks the results that a faulty element of A or B reaches, and blames the buffer that the sound ones are from.
void pass_faults_on(Machine& m, const Multiply& multiply, int which, std::vector<Origin>& causes) {
  const Provenance& provenance = m.result.provenance;
  const std::vector<Origin>& factors = multiply.factors[which];

  const auto sound = std::ranges::find_if(factors, [&](Origin o) { return origin::is_input(provenance.source_of(o)); });
  for (int element = 0; element < std::ssize(causes); ++element) {
    for (int k = 0; k < multiply.depth && !origin::is_faulty(causes[element]); ++k) {
      const auto places = multiply.places(element, k);
      const Origin factor = factors[places[which]];
      const bool cancelled =
          !is_float(multiply.form.a) && multiply.factors[1 - which][places[1 - which]] == origin::plain;
      if (!origin::is_faulty(factor) || cancelled) continue;
      causes[element] = factor;
      Fault& fault = m.result.faults[provenance.node(factor).fault];
      if (fault.buffer < 0 && sound != factors.end()) fault.buffer = origin::buffer_of(provenance.source_of(*sound));
      if (fault.related.size() < 8 && std::ranges::find(fault.related, m.site) == fault.related.end())
        fault.related.push_back(m.site);
    }
  }
}

}  // namespace

void gather(Machine& m, const Arg& registers, int count, int register_bytes, Image& image, bool is_move) {
  if (static_cast<int>(registers.size()) != count) {
    m.halt(FindingKind::illegal_form, fmt::format("an operand of {} has {} registers, but it takes {}.",
                                                  m.program.code[m.pc].text, registers.size(), count));
  }
  const std::size_t start = image.origins.size();
  image.origins.resize(start + std::size_t{warp_lanes} * count * register_bytes);
  image.words.resize(image.origins.size() / 4);
  image.loads.resize(count);
  for (int i = 0; i < count; ++i) {
    const Register& source = m.read(registers.item(i), is_move);
    image.loads[i] = source.load;
    for (int lane = 0; lane < warp_lanes; ++lane) {
      const std::size_t at = start + (std::size_t{1} * lane * count + i) * register_bytes;
      std::memcpy(image.bytes() + at, &source.value[lane], register_bytes);
      std::copy_n(source.origins(lane).begin(), register_bytes, &image.origins[at]);
    }
  }
}

void scatter(Machine& m, const Arg& registers, int register_bytes, const Image& image, std::size_t first) {
  const std::size_t count = registers.size();
  const std::size_t end = 4 * first + warp_lanes * count * register_bytes;
  if (end > image.origins.size() || count == 0 || image.origins.size() % (end - 4 * first) != 0) {
    m.halt(FindingKind::illegal_form, fmt::format("{} does not write {} registers.", m.program.code[m.pc].text, count));
  }
  for (std::size_t i = 0; i < count; ++i) {
    Register& target = m.write(registers.item(i));
    target.load = m.site;
    for (int lane = 0; lane < warp_lanes; ++lane) {
      const std::size_t at = 4 * first + (lane * count + i) * register_bytes;
      u64 value = 0;
      Origins origins{};
      std::memcpy(&value, &image.words[at / 4], register_bytes);
      std::copy_n(&image.origins[at], register_bytes, origins.begin());
      target.set(lane, value, origins);
    }
  }
}

Form form_of(Machine& m, const Instruction& in) {
  const ParsedForm parsed = try_parse(in.text.data(), static_cast<int>(in.text.size()));
  if (parsed.broken == Rule::spelling) m.refuse();
  if (parsed.broken != Rule::none)
    m.halt(FindingKind::illegal_form, fmt::format("{} is not a form: {}.", in.text, sentence(parsed.broken)));
  return parsed.form;
}

Origin element_origin(Machine& m, const Image& image, std::size_t bit, Type type, int container_bits, int lane) {
  u64 value = image.words[bit / 32] >> bit % 32 & low_bits(container_bits);
  if (container_bits == 64) value |= u64{image.words[bit / 32 + 1]} << 32;
  const Origin from = m.value_of(&image.origins[bit / 8], (container_bits + 7) / 8, value, type, lane);
  // A byte of a packed buffer holds two elements, and so cannot be one that is padded to a byte.
  return origin::is_input(from) && type == Type::e2m1 && container_bits == 8 ? origin::opaque : from;
}

std::vector<Origin> trace_multiply(Machine& m, Multiply multiply, const std::vector<Origin>& c, bool followed) {
  Provenance& provenance = m.result.provenance;
  const Form form = multiply.form;
  const int count = matrices(form) * form.shape.m * form.shape.n;
  m.note_rounding(form.d);
  m.note_rounding(form.a == Type::tf32 ? form.a : form.d);
  if (form.family == Family::wgmma && is_fp8(form.a)) m.note_rounding(Type::f16);
  m.cluster().steps += count;
  multiply.site = m.site;

  std::vector<Origin> causes = c;
  causes.resize(count);

  for (int which = 0; which < 2; ++which) {
    if (std::ranges::any_of(multiply.factors[which], origin::is_faulty)) pass_faults_on(m, multiply, which, causes);
  }
  followed = followed && !provenance.is_full();
  const auto index = static_cast<Origin>(followed ? provenance.add(std::move(multiply)) : 0);
  std::vector<Origin> d(count);
  for (int element = 0; element < count; ++element) {
    const Node node{Node::Kind::multiply,
                    form.d,
                    0,
                    m.site,
                    index,
                    static_cast<Origin>(element),
                    c.empty() ? origin::plain : c[element]};
    d[element] = followed ? provenance.add(node, causes[element])
                          : provenance.add_shared(Node::Kind::opaque, form.d, m.site, causes[element]);
  }
  return d;
}

}  // namespace lw::emulator
