#include <lanewise/emulator/instructions/images.hpp>

#include <algorithm>
#include <cstring>

#include <lanewise/ptx_atoms/parse.cuh>
#include <lanewise/reference/numbers.hpp>

namespace lw::emulator {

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

void Elements::add(Machine& m, const Image& image, std::size_t bit, Type type, int container_bits, int lane,
                   u64 element) {
  const u64 value = reference::get_bits(image.words, bit, container_bits);
  const Origin from = m.value_of(&image.origins[bit / 8], (container_bits + 7) / 8, value, type, lane);
  // A byte of a packed buffer holds two elements, and so cannot be one that is padded to a byte.
  origins.push_back(origin::is_input(from) && type == Type::e2m1 && container_bits == 8 ? origin::opaque : from);
  if (!is_float(type)) return;
  Shadow shadow = m.result.provenance.shadow(&image.origins[bit / 8], (container_bits + 7) / 8, element, type, from);
  shadow.note_use(type, reference::float_value(type, element));
  shadows.push_back(shadow);
}

}  // namespace lw::emulator
