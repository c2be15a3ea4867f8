// Collecting what a kernel leaves in global memory.
#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {

namespace {

TouchedPage use_of(const Region& region, std::size_t start, Page& page) {
  TouchedPage use{region.buffer, start, std::bit_cast<PageMask>(page.touched)};
  for (std::size_t i = 0; page.is_stored && i < Page::bytes; ++i) use.stored[i] = bool{page.cell_at(i).write};
  return use;
}

}  // namespace

void Machine::collect_stores() {
  for (Region& region : regions_) {
    region.pages.for_each([&](std::size_t start, Page& holder) {
      if (region.buffer >= 0 && rerun_.is_entangled != nullptr) touched.push_back(use_of(region, start, holder));
      if (!holder.is_stored) return;
      StoredPage kept{region.buffer, start, std::min(Page::bytes, region.bytes.size() - start)};
      for (std::size_t i = 0; i < kept.size; ++i) {
        const Origin held = kept.origins[i] = holder.origins[i];
        site = kept.sites[i] = holder.cell_at(i).write.site;
        if (origin::is_faulty(held) && !result.faults[result.provenance.node(held).fault].matters)
          use(held, "reaches " + place_text({&region, start + i}), region.buffer);
      }
      if (region.buffer < 0) return;
      kept.bytes = *holder.copy;
      stored.push_back(kept);
    });
  }
}

void keep_stores(Run& run, const std::deque<StoredPage>& pages, bool is_trial) {
  run.stores.resize(run.buffers.size());
  for (const StoredPage& page : pages) {
    Storage& bytes = run.buffers[page.buffer].bytes;
    Stores& stores = run.stores[page.buffer];
    if (stores.sites.empty()) {
      stores = {LazyArray<Origin>(bytes.size()), StoreSites(bytes.size()),
                bytes.is_view() ? Storage::lazy(bytes.size()) : bytes};
      if (is_trial && bytes.is_view()) std::swap(bytes, stores.before);
    }
    if (!is_trial) std::copy_n(&bytes[page.start], page.size, &stores.before[page.start]);
    std::copy_n(page.bytes.begin(), page.size, &bytes[page.start]);
    std::copy_n(page.origins.begin(), page.size, &stores.origins[page.start]);
    for (std::size_t i = 0, at = page.start; i < page.size; ++i, ++at) {
      if (page.sites[i] == no_site) continue;
      stores.sites.set(at, page.sites[i]);
      if (stores.ranges.empty() || stores.ranges.back().end != at) stores.ranges.push_back({at, at});
      ++stores.ranges.back().end;
    }
  }
}

}  // namespace lw::emulator
