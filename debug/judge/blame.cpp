#include <lanewise/debug/judge/blame.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <set>

#include <lanewise/debug/judge/judge.hpp>
#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/reference/architectures.hpp>

namespace lw::debug::detail {

Blame::Arrangement Blame::arrangement(const TracedTerm& term, int side) {
  if (term.multiply < 0) return {};
  const auto [known, is_new] = arrangements_.try_emplace({term.multiply, side});
  if (!is_new) return known->second;
  const emulator::Multiply& multiply = p_.run.provenance.multiply(term.multiply);
  const int operand = side ^ static_cast<int>(term.swapped);
  const Shape shape = multiply.form.shape;
  const int width = operand == 0 ? multiply.depth : shape.n;
  const int height = operand == 0 ? shape.m : shape.k;
  std::map<std::array<int, 3>, int> seen;
  const auto agrees = [&](std::array<int, 3> key, int value) {
    return seen.try_emplace(key, value).first->second == value;
  };
  for (int i = 0; i < std::ssize(multiply.factors[operand]); ++i) {
    const int matrix = i / width / height;
    const int line = operand == 0 ? i / width % height : i % width;
    const int k = operand == 0 ? i % width : i / width % height;
    TracedTerm one;
    one.factor[side] = p_.element(multiply.factors[operand][i], k, side);
    if (!one.factor[side]) continue;
    known->second.is_grid &= agrees({0, matrix, line}, line_of(one, side)) && agrees({1, matrix, k}, k_of(one, side));
    known->second.lines_in_order &= agrees({2, matrix, 0}, line_of(one, side) - line);
    known->second.k_in_order &= agrees({3, matrix, 0}, k_of(one, side) - k);
  }
  return known->second;
}

/// How much suggests that one side has the wrong k, when the two disagree.
std::tuple<bool, bool, bool, bool, int> Blame::k_suspicion(const Sum& sum, const TracedTerm& witness, int side) {
  std::set<int> ks;
  for (const TracedTerm& term : sum.terms) ks.insert(k_of(term, side));
  const Arrangement arranged = arrangement(witness, side);
  return {!arranged.is_grid, ks.size() < sum.terms.size(), *ks.rbegin() >= depth_, !arranged.k_in_order,
          k_of(witness, side)};
}

void Blame::add_wrong(const Sum& sum, const TracedTerm& witness, int row, int col) {
  bool varies[2] = {};
  bool ks_differ = false;
  for (const TracedTerm& term : sum.terms) {
    for (const int side : {0, 1})
      varies[side] |=
          line_of(term, side) != line_of(witness, side) || term.factor[side].buffer != (side == 0 ? p_.a : p_.b);
    ks_differ |= k_of(term, 0) != k_of(term, 1) || k_of(term, 0) >= depth_;
  }
  const bool moved[] = {line_of(witness, 0) != row, line_of(witness, 1) != col};
  if (varies[0] || varies[1]) {
    mapping_[varies[0] ? 0 : 1].add(row, col, witness);
  } else if (ks_differ) {
    const bool of_a = moved[0] != moved[1] ? moved[0] : k_suspicion(sum, witness, 0) > k_suspicion(sum, witness, 1);
    mapping_[of_a ? 0 : 1].add(row, col, witness);
  } else {
    const Element own_c = p_.addend_of(line_of(witness, 0), line_of(witness, 1));
    displaced_.push_back({row, col, witness, std::ranges::find(sum.addends, own_c) != sum.addends.end()});
  }
}

/// A whole dot product in the wrong place is the store's fault, unless an operand's lines are out of order, or the
/// same product was computed twice.
void Blame::settle_displaced() {
  if (displaced_.empty()) return;
  std::map<std::pair<int, int>, emulator::Origin> found(right_.begin(), right_.end());
  const auto overruns = [&](int buffer) {
    return std::ranges::any_of(p_.run.faults, [&](const emulator::Fault& one) {
      return one.kind == FindingKind::out_of_bounds && one.buffer == p_.holder(buffer);
    });
  };
  const bool overrun[] = {overruns(p_.a), overruns(p_.b)};
  for (const auto& [row, col, term, with_own_c] : displaced_) {
    const int side = line_of(term, 0) != row ? 0 : 1;
    const bool one_side = side == 1 || line_of(term, 1) == col;
    const emulator::Origin twin = found.try_emplace({line_of(term, 0), line_of(term, 1)}, term.node).first->second;
    const bool recomputed = twin != term.node;
    const bool of_operand =
        !with_own_c && one_side && (recomputed || overrun[side] || !arrangement(term, side).lines_in_order);
    mapping_[of_operand ? side : 2].add(row, col, term);
  }
}

std::optional<BlamedFault> Blame::verdict() {
  settle_displaced();
  const auto* const worst = std::ranges::max_element(mapping_, {}, &BlameTally::count);
  if (worst->count == 0) return std::nullopt;
  return explain_mapping(p_, std::array{p_.a, p_.b, p_.d}[worst - mapping_], worst->row, worst->col, worst->term);
}

}  // namespace lw::debug::detail

namespace lw::debug {

// What can be said of the stored results without knowing which products they should hold.

namespace {

std::optional<BlamedFault> wrong_store(const emulator::Program& program, const emulator::Run& run, int index) {
  const Matrix buffer = Matrix::whole(run, index);
  const int width = buffer.type.bits;
  for (const auto [start, end] : run.stores[index].ranges) {
    for (std::size_t at = ceil_div<std::size_t>(start * 8, width); at < end * 8 / width; ++at) {
      const Site site = buffer.store_site(run, at);
      const Element element = buffer.element(index, at);
      const emulator::ValueReading reading =
          width < 8 ? emulator::ValueReading{}
                    : run.provenance.read(buffer.stored_origins(run, at), width / 8, buffer.get(at),
                                          run.provenance.buffer_type(index));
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
      return BlamedFault{fault};
    }
  }
  return std::nullopt;
}

}  // namespace

void judge_stores(const emulator::Program& program, const emulator::Run& run, Judgement& judgement) {
  for (int index = 0; index < std::ssize(run.buffers); ++index) {
    if (auto verdict = wrong_store(program, run, index)) judgement.verdicts.push_back(std::move(*verdict));
  }
}

std::vector<BlamedFault> emulated_forms(const emulator::Program& program, const emulator::Run& run) {
  std::vector<BlamedFault> verdicts;
  for (const auto& [site, form] : run.multiplies) {
    if (program.code[site].text.starts_with("tcgen05") || !reference::is_emulated(form, run.arch)) continue;
    verdicts.push_back(
        {{.kind = FindingKind::emulated_form,
          .site = site,
          .message =
              fmt::format("{} has no instruction for {}, so ptxas builds it from others, and it is slower. Prefer {}.",
                          arch_name(run.arch), program.code[site].text, reference::native_alternative(form))}});
  }
  return verdicts;
}

}  // namespace lw::debug
