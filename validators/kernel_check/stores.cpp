// What can be said of the stored results without knowing which products they should hold.
#include <fmt/core.h>

#include <lanewise/validators/kernel_check/judge.hpp>

namespace lw::validators::kernel_check {

using formats::FindingKind;

void judge_stores(const emulator::Program& program, const emulator::Run& run, Judgement& judgement) {
  for (int index = 0; index < std::ssize(run.buffers); ++index) {
    const emulator::Buffer& buffer = run.buffers[index];
    for (std::size_t at = 0; at < run.stores[index].sites.size() * 8 / buffer.type.bits; ++at) {
      const Site site = store_site(run, index, at);
      if (site == emulator::no_site) continue;
      const Element element = buffer.element(index, at);
      const emulator::Reading reading = stored_value(run, index, at);
      const bool in_padding = buffer.is_padding(element);
      if (!in_padding && reading.mistaken == Type::none) continue;
      const std::string place = element_text(run.buffers, element, element);
      emulator::Fault fault{
          .kind = in_padding ? FindingKind::out_of_bounds : FindingKind::dtype_mismatch, .site = site, .buffer = index};
      if (in_padding) {
        fault.message = fmt::format("the kernel stores to {}, in the padding beyond the {}x{} matrix. Guard the edge.",
                                    place, buffer.rows, buffer.cols);
      } else {
        if (emulator::origin::is_computed(reading.value)) fault.related = {run.provenance.node(reading.value).site};
        fault.message = fmt::format(
            "{} is {}, but line {} stores the bits of {} there. Convert the value first, or change the buffer's type.",
            place, buffer.type.name, program.line(site), name(reading.mistaken));
      }
      judgement.verdicts.push_back({fault});
      break;
    }
  }
}

}  // namespace lw::validators::kernel_check
