#include <lanewise/microbench/gemm/rival.hpp>

#include <algorithm>
#include <cmath>

#include <lanewise/microbench/gemm/timing.hpp>

namespace lw::microbench {

Rival::Rival(std::span<const validators::GemmCandidate> candidates, std::span<const double> screened) {
  for (std::size_t i = 0; i < candidates.size(); ++i)
    entries_.push_back({candidates[i], screened[i], std::isinf(screened[i])});
}

bool Rival::contends(const Entry& entry) const {
  const auto is_far_ahead = [&](const Entry& other) {
    return !other.rejected && screening_margin * other.seconds < entry.seconds;
  };
  return !entry.rejected && (&entry == &entries_.front() || std::ranges::none_of(entries_, is_far_ahead));
}

std::vector<validators::GemmCandidate> Rival::contenders() const {
  std::vector<validators::GemmCandidate> found;
  for (const Entry& entry : entries_) {
    if (contends(entry)) found.push_back(entry.candidate);
  }
  return found;
}

int Rival::rejected() const { return static_cast<int>(std::ranges::count_if(entries_, &Entry::rejected)); }

std::vector<validators::GemmVerdict> Rival::verify_beside(std::span<const validators::GemmCandidate> ours,
                                                          std::span<Rival* const> rivals, const Verify& verify) {
  std::vector<Entry*> pending;
  for (Rival* rival : rivals) {
    for (Entry& entry : rival->entries_) {
      if (!entry.verified && rival->contends(entry)) pending.push_back(&entry);
    }
  }
  std::vector<validators::GemmCandidate> candidates(ours.begin(), ours.end());
  for (const Entry* entry : pending) candidates.push_back(entry->candidate);
  if (candidates.empty()) return {};
  std::vector<validators::GemmVerdict> verdicts = verify(candidates);
  for (std::size_t i = 0; i < pending.size(); ++i) {
    pending[i]->verified = verdicts[ours.size() + i].passed();
    pending[i]->rejected = !pending[i]->verified;
  }
  verify_beside({}, rivals, verify);
  verdicts.resize(ours.size());
  return verdicts;
}

}  // namespace lw::microbench
