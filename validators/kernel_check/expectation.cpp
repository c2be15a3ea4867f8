// A buffer against the numbers that it should hold.
#include <fmt/core.h>
#include <algorithm>
#include <cmath>

#include <lanewise/formats/printed_precision.hpp>
#include <lanewise/validators/kernel_check/buffer_values.hpp>
#include <lanewise/validators/kernel_check/judge.hpp>
#include <lanewise/validators/kernel_check/number_comparison.hpp>
#include <lanewise/validators/typical.hpp>

namespace lw::validators::kernel_check {
namespace {

/// The numbers of an `--expect` file, and how near to them a result must come.
struct Expectation {
  std::vector<double> values;   ///< Rounded to the buffer's type.
  std::vector<double> printed;  ///< As a text file gives them; otherwise the same.
  formats::PrintedPrecision precision;
  double share = 0;
  double typical = 0;

  [[nodiscard]] bool accepts(double got, std::size_t at) const {
    const double want = values[at];
    if (!std::isfinite(want)) return got == want || (std::isnan(got) && std::isnan(want));
    const double bound = share * (std::abs(want) + typical);
    return std::abs(got - want) <= bound || std::abs(got - printed[at]) <= bound + precision.error(printed[at]);
  }

  [[nodiscard]] std::string tolerance_text() const {
    if (share == 0) return "exactly";
    return fmt::format("to within {:.2g} of each value plus a typical one{}", share,
                       precision.decimals ? fmt::format(", and the file's rounding to {} decimal{}",
                                                        *precision.decimals, precision.decimals == 1 ? "" : "s")
                                          : "");
  }
};

Expectation read_expectation(const emulator::Buffer& buffer, const std::string& file, int least_precision) {
  const auto [array, is_printed] = formats::read_array_file(file);
  Expectation expected;
  for (const std::uint64_t bits : elements_of(buffer, array, file)) expected.values.push_back(buffer.type.decode(bits));
  expected.printed = expected.values;
  if (!is_float(buffer.type.format)) return expected;

  // A kernel that only moves data gets no more slack than six digits need.
  expected.share = std::max(std::ldexp(4.0, -least_precision), 1e-5);
  expected.typical = root_mean_square(expected.values);
  if (array.kind == formats::Array::Kind::floating && is_printed) {
    for (std::size_t i = 0; i < array.items.size(); ++i) expected.printed[i] = array.value(i);
    expected.precision = formats::printed_precision(expected.printed);
  }
  return expected;
}

std::vector<bool> wrong_elements(std::span<const double> got, const Expectation& expected) {
  std::vector<bool> wrong(got.size());
  for (std::size_t i = 0; i < got.size(); ++i) wrong[i] = !expected.accepts(got[i], i);
  return wrong;
}

bool is_rearrangement(std::vector<double> got, Expectation expected) {
  for (std::vector<double>* values : {&got, &expected.values, &expected.printed})
    std::ranges::sort(*values, [](double x, double y) { return std::isnan(y) ? !std::isnan(x) : x < y; });
  return std::ranges::none_of(wrong_elements(got, expected), std::identity());
}

}  // namespace

void judge_expectation(const emulator::Run& run, int index, const std::string& file, Judgement& judgement) {
  const emulator::Buffer& buffer = run.buffers[index];
  const Expectation expected = read_expectation(buffer, file, run.least_precision);
  judgement.covered.push_back(fmt::format("Compared {} with {}, {}.", buffer.name, file, expected.tolerance_text()));
  const std::vector<double> got = values_of(buffer);
  const std::vector<bool> wrong = wrong_elements(got, expected);
  const auto wrong_count = std::count(wrong.begin(), wrong.end(), true);
  if (wrong_count == 0) return;

  judgement.wrong_values += wrong_count;
  const auto first = static_cast<int>(std::ranges::find(wrong, true) - wrong.begin());
  const int row = first / buffer.cols;
  const int col = first % buffer.cols;
  Verdict verdict{{.site = store_site(run, index, buffer.index(row, col)), .buffer = index},
                  compare_numbers(buffer, expected.printed, row, col, wrong)};
  verdict.fault.message =
      fmt::format("{}[{}][{}] {}, not {}. {} of {} elements differ.", buffer.name, row, col,
                  verdict.fault.site == emulator::no_site ? "is never stored" : fmt::format("is {}", got[first]),
                  expected.printed[first], wrong_count, got.size());
  if (is_rearrangement(got, expected)) {
    verdict.fault.kind = formats::FindingKind::lane_mapping;
    verdict.fault.message += " All the right values are there, in other places: check the indices of the store.";
  }
  judgement.verdicts.push_back(std::move(verdict));
}

}  // namespace lw::validators::kernel_check
