// What can be said of the stored results without knowing which products they should hold.
#include <fmt/core.h>
#include <algorithm>
#include <cmath>

#include <lanewise/validators/kernel_check/arguments.hpp>
#include <lanewise/validators/kernel_check/judge.hpp>

namespace lw::validators::kernel_check {

using formats::FindingKind;

void judge_stores(const emulator::Program& program, const emulator::Run& run, Judgement& judgement) {
  for (int index = 0; index < std::ssize(run.buffers); ++index) {
    const emulator::Buffer& buffer = run.buffers[index];
    const std::vector<Site>& sites = run.stores[index].sites;
    for (std::size_t at = 0; at < sites.size() * 8 / buffer.type.bits; ++at) {
      const Site site = sites[at * buffer.type.bits / 8];
      if (site == emulator::no_site) continue;
      const Element element = buffer.element(index, at);
      const emulator::Reading reading = stored_value(run, index, at);
      const bool in_padding = !buffer.is_inferred() && (element.row >= buffer.rows || element.col >= buffer.cols);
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

formats::Comparison compare_numbers(const emulator::Buffer& got, std::span<const double> expected, int row, int col) {
  formats::Comparison comparison{got.name};
  const int left = col / 4 * 4;
  const int right = std::min(left + 6, got.cols);
  for (int c = left; c < right; ++c) comparison.column_names.push_back(fmt::format("col {}", c));
  for (int r = row; r < std::min(row + 4, got.rows); ++r) {
    comparison.row_names.push_back(fmt::format("row {}", r));
    for (int c = left; c < right; ++c) {
      comparison.got.push_back(fmt::format("{:.6g}", got.value(r, c)));
      comparison.expected.push_back(fmt::format("{:.6g}", expected[std::size_t{1} * r * got.cols + c]));
    }
  }
  return comparison;
}

void judge_expectation(const emulator::Run& run, int index, const std::string& file, Judgement& judgement) {
  const emulator::Buffer& buffer = run.buffers[index];
  std::vector<double> expected;
  std::vector<double> got;
  double squares = 0;
  for (const std::uint64_t bits : read_elements(buffer, file)) {
    const auto at = static_cast<int>(got.size());
    got.push_back(buffer.value(at / buffer.cols, at % buffer.cols));
    expected.push_back(buffer.type.decode(bits));
    if (std::isfinite(expected.back())) squares += expected.back() * expected.back();
  }
  // Text holds about six digits. A kernel that only moves data gets no more slack than that.
  const bool rounds = is_float(buffer.type.format);
  const double share = rounds ? std::max(std::ldexp(4.0, -run.least_precision), 1e-5) : 0;
  const double typical = std::sqrt(squares / static_cast<double>(expected.size()));
  const auto agree = [&](double x, double y) {
    return x == y || (std::isnan(x) && std::isnan(y)) ||
           (std::isfinite(y) && std::abs(x - y) <= share * (std::abs(y) + typical));
  };
  judgement.covered.push_back(
      fmt::format("Compared {} with {}, {}.", buffer.name, file,
                  rounds ? fmt::format("to within {:.2g} of each value plus a typical one", share) : "exactly"));
  const auto first = static_cast<int>(std::ranges::mismatch(got, expected, agree).in1 - got.begin());
  if (first == std::ssize(got)) return;

  const int row = first / buffer.cols;
  const int col = first % buffer.cols;
  int wrong = 0;
  for (std::size_t i = 0; i < got.size(); ++i) wrong += agree(got[i], expected[i]) ? 0 : 1;
  judgement.wrong_values += wrong;
  const std::vector<Site>& sites = run.stores[index].sites;
  Verdict verdict{{.site = sites.empty() ? emulator::no_site : sites[buffer.index(row, col) * buffer.type.bits / 8],
                   .buffer = index},
                  compare_numbers(buffer, expected, row, col)};
  verdict.fault.message =
      fmt::format("{}[{}][{}] {}, not {}. {} of {} elements differ.", buffer.name, row, col,
                  verdict.fault.site == emulator::no_site ? "is never stored" : fmt::format("is {}", got[first]),
                  expected[first], wrong, got.size());
  for (std::vector<double>* values : {&got, &expected})
    std::ranges::sort(*values, [](double x, double y) { return std::isnan(y) ? !std::isnan(x) : x < y; });
  if (std::ranges::equal(got, expected, agree)) {
    verdict.fault.kind = FindingKind::lane_mapping;
    verdict.fault.message += " All the right values are there, in other places: check the indices of the store.";
  }
  judgement.verdicts.push_back(std::move(verdict));
}

}  // namespace lw::validators::kernel_check
