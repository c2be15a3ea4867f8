// How a provenance numbers and stores its values.
#include <algorithm>

#include <lanewise/emulator/provenance.hpp>

namespace lw::emulator {
namespace {

/// Left for faults and shared nodes, which are added even to a provenance that is full.
constexpr std::size_t spare_granules = 1 << 14;

}  // namespace

Origin Segments::input(int buffer, std::size_t offset) {
  const Place place{buffer, static_cast<std::uint32_t>(offset >> origin::segment_bits)};
  const std::scoped_lock lock(mutex_);
  const auto [known, is_new] = numbers_.try_emplace(std::bit_cast<std::uint64_t>(place), numbers_.size() + 1);
  const Origin number = known->second;
  if (number >= places_.size()) return origin::opaque;
  if (is_new) places_[number] = place;
  return number << origin::segment_bits | offset % (1U << origin::segment_bits);
}

Provenance Provenance::branch(double share) const {
  Provenance made = *this;
  made.own_ = std::make_shared<Values>();
  made.share_ = share;
  return made;
}

void Provenance::absorb(const Provenance& branch, std::span<const std::size_t> faults) {
  for (NodeGranule& granule : branch.own_->granules) {
    for (Node& made : std::span(granule.nodes).first(faults.empty() ? 0 : granule_nodes))
      made.fault = static_cast<std::uint16_t>(faults[made.fault]);
  }
  for (MultiplyRecord& record : branch.own_->multiplies) share_lists(record.multiply);
  branch.own_->origin_lists = {};
  absorbed_.push_back(branch.own_);
  has_full_branch_ = has_full_branch_ || branch.is_full();
}

double Provenance::fullness() const {
  const double numbered = static_cast<double>(own_->numbered_granules) / (most_granules - spare_granules);
  return std::max(static_cast<double>(own_->bytes) / most_bytes, numbered) / share_;
}

std::size_t Provenance::number_granules(std::size_t count) {
  own_->numbered_granules += count;
  own_->is_full = own_->is_full || fullness() >= 1;
  return numbers_->next_granule.fetch_add(count);
}

Origin Provenance::append(const Node& node, bool faulty) {
  Values& own = *own_;
  if (own.next_node % granule_nodes == 0) {
    own.bytes += sizeof(NodeGranule);
    const std::size_t number = number_granules(1);
    numbers_->granules[number] = {.nodes = &own.granules.emplace_back()};
    own.next_node = number * granule_nodes;
  }
  own.granules.back().nodes[own.next_node % granule_nodes] = node;
  return origin_at(own.next_node++) | (faulty ? origin::faulty_bit : 0);
}

std::size_t Provenance::share_lists(Multiply& multiply) {
  std::size_t bytes = own_->row_lists.share(multiply.b_rows) ? multiply.b_rows.size() * sizeof(int) : 0;
  for (int which = 0; which < 2; ++which) {
    if (own_->origin_lists.share(multiply.factors[which])) bytes += multiply.factors[which].size() * sizeof(Origin);
    own_->origin_lists.share(multiply.loads[which]);
  }
  return bytes;
}

std::size_t Provenance::add(Multiply multiply) {
  own_->bytes += sizeof(MultiplyRecord) + share_lists(multiply);
  const std::size_t index = numbers_->next_multiply++;
  numbers_->multiplies[index] = &own_->multiplies.emplace_back(MultiplyRecord{std::move(multiply)});
  numbers_->multiplies[index]->index = index;
  return index;
}

Origin Provenance::add_results(std::size_t multiply, Site site, std::span<const Origin> c,
                               std::span<const Shadow> shadows, std::size_t count) {
  MultiplyRecord& record = *numbers_->multiplies[multiply];
  record.site = site;
  record.first_c = c.empty() ? origin::plain : c[0];
  record.c_step = origin::is_computed(record.first_c) ? 1 << origin::byte_bits : 0;
  bool is_regular = true;
  for (std::size_t i = 0; i < c.size(); ++i) is_regular &= c[i] == record.first_c + i * record.c_step;
  if (!is_regular) record.c.assign(c.begin(), c.end());
  record.shadows = {shadows.begin(), shadows.end()};
  own_->bytes += record.c.size() * sizeof(Origin) + record.shadows.size() * sizeof(KeptShadow);
  const std::size_t granules = ceil_div(count, granule_nodes);
  const std::size_t first = number_granules(granules);
  record.first_node = first * granule_nodes;
  std::fill_n(&numbers_->granules[first], granules, Granule{.record = &record});
  return origin_at(record.first_node);
}

void Provenance::note_stored(Origin o) const {
  if (MultiplyRecord* const record = granule_of(o).record) record->is_stored = true;
}

void Provenance::forget_shadows(std::size_t multiply) {
  MultiplyRecord& record = *numbers_->multiplies[multiply];
  if (record.is_stored) return;
  own_->bytes -= record.shadows.size() * sizeof(KeptShadow);
  record.shadows = std::vector<KeptShadow>();
}

void Provenance::keep(Origin o, const Shadow& shadow) {
  granule_of(o).nodes->shadows[index_of(o) % granule_nodes] = KeptShadow(shadow);
}

Shadow Provenance::kept(Origin o, double value) const {
  const auto [nodes, record] = granule_of(o);
  const std::size_t within = index_of(o) % granule_nodes;
  Shadow shadow{value};
  if (record != nullptr) {
    if (!record->shadows.empty()) record->shadows[index_of(o) - record->first_node].unpack(shadow);
  } else if (nodes->shadows[within].is_set()) {
    nodes->shadows[within].unpack(shadow);
  } else {
    shadow.lost = nodes->nodes[within].kind == Node::Kind::lost;
  }
  return shadow;
}

}  // namespace lw::emulator
