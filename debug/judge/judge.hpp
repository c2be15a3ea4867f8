// Judging the results of an emulated run.
#pragma once

#include <lanewise/debug/findings/findings.hpp>
#include <lanewise/debug/judge/expectation.hpp>
#include <lanewise/debug/judge/terms.hpp>

namespace lw::debug {

/// A fault in the results.
struct BlamedFault {
  emulator::Fault fault;
  Comparison comparison;
};

struct Judgement {
  std::vector<BlamedFault> verdicts;
  std::vector<std::string> covered;
  std::vector<std::string> caveats;
  std::vector<WorstError> worst_errors;  ///< One for each buffer that was judged.
  std::size_t wrong_values = 0;
  std::string limit;

  /// `what` is a sentence that says what was compared.
  void add(const NumberComparison& numbers, const std::string& what);
};

/// By each of the next three that applies.
Judgement judge_results(const emulator::Program& program, const emulator::Run& run, const Intent& intent);

/// Values stored as the wrong type, and stores into the padding between lines.
void judge_stores(const emulator::Program& program, const emulator::Run& run, Judgement& judgement);
/// False if the buffers cannot be judged as a product after all.
bool judge_product(DeclaredProduct& product, const Tolerance& tolerance, Judgement& judgement);
void judge_expectation(const emulator::Run& run, int index, const std::string& file, const Intent& intent,
                       Judgement& judgement);

/// One element that a kernel uses, beside the one that it should.
struct Misplaced {
  Element held;
  Element expected;
  int lane = -1;  ///< -1 where the operand is not in registers of a known layout.
  int reg = 0;
  int slot = 0;
};

/// Explains why `buffer`'s elements are in the wrong places, starting from one term of D[row][col].
BlamedFault explain_mapping(DeclaredProduct& product, int buffer, int row, int col, const TracedTerm& witness);

/// The change that would put every element right, if one simple change does.
std::string suggest_fix(const emulator::Buffer& buffer, std::span<const Misplaced> all, char operand,
                        std::string_view load);

}  // namespace lw::debug
