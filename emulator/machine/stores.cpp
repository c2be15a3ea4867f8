// Collecting what a kernel leaves in global memory.
#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {

void Machine::collect_stores() {
  result.stores.resize(result.buffers.size());
  for (Region& region : regions_) {
    if (!region.stored) continue;
    Stores stores{std::vector<Origin>(region.bytes.size()), std::vector<Site>(region.bytes.size(), no_site)};
    for (std::size_t offset = 0; offset < region.bytes.size(); ++offset) {
      if (offset / Page::bytes >= region.pages.size() || !region.pages[offset / Page::bytes]) continue;
      Page& holder = *region.pages[offset / Page::bytes];
      const Origin held = stores.origins[offset] = holder.origin_at(offset);
      site = stores.sites[offset] = holder.cell_at(offset).write.site;
      if (origin::is_faulty(held) && !result.faults[result.provenance.node(held).fault].matters) {
        use(held, "reaches " + place_text({&region, offset}), region.buffer);
      }
    }
    if (region.buffer < 0) continue;
    stores.before = std::exchange(result.buffers[region.buffer].bytes, std::move(region.bytes));
    result.stores[region.buffer] = std::move(stores);
  }
}

}  // namespace lw::emulator
