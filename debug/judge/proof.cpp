#include <lanewise/debug/judge/proof.hpp>

#include <algorithm>

#include <lanewise/ptx_atoms/split_mix.cuh>
#include <lanewise/support/parallel.hpp>

namespace lw::debug::detail {
namespace {

std::uint64_t hash_of_k(int k) { return split_mix_scramble((k + 1) * split_mix_step); }

}  // namespace

Prover::Prover(const DeclaredProduct& product) : p_(product) {
  for (int k = 0; k < p_.buffer(p_.a).cols; ++k) whole_sum_ += hash_of_k(k);
}

const Prover::Fragment& Prover::fragment(const emulator::Multiply& multiply, int operand) {
  const auto& factors = multiply.factors[operand];
  const auto [known, is_new] = fragments_[operand].try_emplace(factors.data());
  Fragment& made = known->second;
  if (!is_new) return made;
  const int depth = multiply.depth;
  const int count = static_cast<int>(factors.size()) / depth;
  std::vector<int> first_ks;
  std::vector<int> ks(depth);
  for (int line = 0; line < count; ++line) {
    int own = -1;
    bool is_sound = true;
    for (int k = 0; k < depth && is_sound; ++k) {
      const emulator::Origin factor = factors[operand == 0 ? line * depth + k : k * count + line];
      // A zero fills the end of k.
      ks[k] = -1;
      if (factor == emulator::origin::plain) continue;
      const Element one = p_.element(factor, k, operand);
      if (made.matrix < 0) made.matrix = one.buffer;
      const auto [its_line, its_k] = one.buffer == p_.a ? std::pair(one.row, one.col) : std::pair(one.col, one.row);
      is_sound = one.buffer == made.matrix && is_one_of(one.buffer, p_.a, p_.b) && its_k >= 0 && its_line >= 0 &&
                 is_one_of(own, -1, its_line);
      own = its_line;
      ks[k] = its_k;
    }
    if (is_sound && own >= 0 && first_ks.empty()) first_ks = ks;
    made.lines.push_back(is_sound && ks == first_ks ? own : -1);
  }
  for (const int k : first_ks) {
    made.order = split_mix_scramble(made.order + hash_of_k(k) + 1);
    made.sum += k < 0 ? 0 : hash_of_k(k);
  }
  return made;
}

const Prover::Pair& Prover::pair(std::size_t multiply) {
  if (multiply >= pairs_.size()) pairs_.resize(multiply + 1);
  Pair& made = pairs_[multiply];
  if (made.n != 0) return made;
  const emulator::Multiply& given = p_.run.provenance.multiply(multiply);
  made.n = given.form.shape.n;
  if (is_sparse(given.form) || matrices(given.form) > 1) return made;
  made.a = &fragment(given, 0);
  const Fragment& b = fragment(given, 1);
  if (made.a->order == b.order && made.a->matrix != b.matrix) made.b = &b;
  return made;
}

const Prover::Fragment* Prover::right_fragment(const emulator::Node& node, int row, int col) {
  const auto& [a, b, n] = pair(node.a);
  if (b == nullptr) return nullptr;
  const auto [x, y] = a->matrix == p_.a ? std::pair(row, col) : std::pair(col, row);
  return a->lines[node.b / n] == x && b->lines[node.b % n] == y ? a : nullptr;
}

bool Prover::is_scale(const emulator::Node& node) const {
  return node.kind == emulator::Node::Kind::product && node.b == emulator::origin::constant && (p_.alpha || p_.beta);
}

std::optional<emulator::Origin> Prover::prove(int row, int col) {
  namespace origin = emulator::origin;
  using Kind = emulator::Node::Kind;
  const Matrix& d = p_.buffer(p_.d);
  const emulator::ValueReading reading = d.stored_value(p_.run, d.index(row, col));
  if (origin::is_faulty(reading.value) || reading.mistaken != Type::none || p_.alpha == 0) return std::nullopt;
  std::optional<emulator::Origin> first;
  std::uint64_t sum = 0;
  int addends = 0;
  open_.assign(1, reading.value);
  for (std::int64_t budget = 64 + 2LL * p_.buffer(p_.a).cols; !open_.empty(); --budget) {
    const emulator::Origin value = open_.back();
    open_.pop_back();
    if (value == origin::plain) continue;
    if (origin::is_input(value) && p_.c >= 0 && p_.element(value, 0, p_.c) == p_.addend_of(row, col)) {
      ++addends;
      continue;
    }
    if (budget < 0 || !origin::is_computed(value)) return std::nullopt;
    const emulator::Node& node = p_.run.provenance.node(value);
    if (node.kind == Kind::multiply) {
      const Fragment* a = right_fragment(node, row, col);
      if (a == nullptr) return std::nullopt;
      sum += a->sum;
      first = value;
    } else if (node.kind == Kind::sum) {
      open_.insert(open_.end(), {node.b, node.a});
    } else if (node.kind == Kind::convert || is_scale(node)) {
      open_.push_back(node.a);
    } else {
      return std::nullopt;
    }
    if (is_one_of(node.kind, Kind::multiply, Kind::product)) open_.push_back(node.c);
  }
  return sum == whole_sum_ && addends == (p_.c < 0 ? 0 : 1) ? first : std::nullopt;
}

std::vector<std::optional<emulator::Origin>> prove_all(const DeclaredProduct& product,
                                                       std::span<const std::size_t> places) {
  // The results of one tile share their instructions, which then stay in the cache.
  constexpr std::size_t tile = 16;
  constexpr std::size_t least_share = 1 << 14;
  const std::size_t cols = product.buffer(product.d).cols;
  std::vector<std::optional<emulator::Origin>> proofs(places.size());
  const std::size_t shares = std::min<std::size_t>(support::usable_cores(), places.size() / least_share + 1);
  support::parallel_for(shares, [&](std::size_t share) {
    std::vector<std::pair<std::size_t, std::size_t>> by_tile;
    for (std::size_t at = share * places.size() / shares; at < (share + 1) * places.size() / shares; ++at)
      by_tile.emplace_back(places[at] / cols / tile * cols + places[at] % cols / tile, at);
    std::ranges::sort(by_tile);
    Prover prover(product);
    for (const auto& [own_tile, at] : by_tile) {
      const auto row = static_cast<int>(places[at] / cols);
      const auto col = static_cast<int>(places[at] % cols);
      if (product.stored_at(row, col) != emulator::no_site) proofs[at] = prover.prove(row, col);
    }
  });
  return proofs;
}

}  // namespace lw::debug::detail
