// A buffer against the numbers in an `--expect` file.
#include <fmt/core.h>

#include <lanewise/formats/findings.hpp>
#include <lanewise/formats/elements.hpp>
#include <lanewise/validators/kernel_check/buffer_values.hpp>
#include <lanewise/validators/kernel_check/judge.hpp>

namespace lw::validators::kernel_check {
namespace {

Expected read_expected(const emulator::Buffer& buffer, const std::string& file) {
  const formats::ArrayFile read = read_for(buffer, file);
  const formats::Array& array = read.array;
  std::vector<std::uint64_t> elements = elements_of(buffer, array, file);
  Expected expected{.is_from_file = true};
  const bool are_patterns = formats::holds_bit_patterns(array, buffer.type.format);
  for (std::size_t i = 0; i < elements.size(); ++i)
    expected.values.push_back(are_patterns ? buffer.type.decode(elements[i]) : array.value(i));
  if (!is_float(buffer.type.format)) {
    expected.integers = std::move(elements);
  } else if (array.kind == formats::Array::Kind::floating) {
    expected.file_type = array.float_type();
    if (read.printed) expected.printed = formats::printed_precision(expected.values);
  }
  return expected;
}

}  // namespace

void judge_expectation(const emulator::Run& run, int index, const std::string& file, const Intent& intent,
                       Judgement& judgement) {
  const emulator::Buffer& buffer = run.buffers[index];
  const NumberComparison numbers(run, index, read_expected(buffer, file), intent.tolerance);
  judgement.add(numbers, fmt::format("Compared {} with {}.", buffer.name, file));
  if (numbers.wrong_count() == 0) return;

  int first = 0;
  while (!numbers.is_wrong(first)) ++first;
  const int row = first / buffer.cols;
  const int col = first % buffer.cols;
  Verdict verdict{{.site = store_site(run, index, buffer.index(row, col)), .buffer = index}, numbers.picture(row, col)};
  verdict.fault.message =
      fmt::format("{}[{}][{}] {}{}. {} of {} elements differ.", buffer.name, row, col,
                  verdict.fault.site == emulator::no_site ? "is never stored, and " : "",
                  numbers.difference_text(first), numbers.wrong_count(), numbers.expected().values.size());
  if (numbers.outcome(first) == NumberComparison::Outcome::swamped) {
    verdict.fault.message += " " + numbers.swamping_text(first);
  } else if (numbers.is_rearrangement()) {
    verdict.fault.kind = formats::FindingKind::lane_mapping;
    verdict.fault.message += " All the right values are there, in other places: check the indices of the store.";
  } else if (const Type coarse = numbers.coarse_file_type(); coarse != Type::none) {
    verdict.fault.message += fmt::format(
        " The file holds {0} values, and every error is within a few units in {0}'s last place, so the file may be "
        "the less accurate side: compute it in float32 or float64, and round it only at the end, if at all.",
        name(coarse));
  }
  judgement.verdicts.push_back(std::move(verdict));
}

}  // namespace lw::validators::kernel_check
