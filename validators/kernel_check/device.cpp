#include <lanewise/formats/findings.hpp>
#include <lanewise/formats/kernel_report.hpp>
#include <lanewise/validators/kernel_check/device.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cmath>

#include <lanewise/formats/text.hpp>
#include <lanewise/validators/kernel_check/buffer_names.hpp>

namespace lw::validators::kernel_check {
namespace {

/// A GPU drops what overflows its printf buffer.
constexpr std::size_t most_compared_output = 1 << 14;

/// Threads print in any order, and may share a line, so only the count of each character is certain to agree.
bool prints_alike(std::string x, std::string y) {
  std::ranges::sort(x);
  std::ranges::sort(y);
  return x == y;
}

/// Says what it covered, and returns what differs, if anything.
std::string compare_output(const emulator::Run& run, const DeviceRun& real, std::vector<std::string>& covered) {
  if (run.output.empty() && real.output.empty()) return {};
  if (prints_alike(run.output, real.output)) {
    covered.push_back(fmt::format("On {}, it prints the same characters as in the emulator{}.", real.gpu,
                                  run.output == real.output ? "" : ", in another order"));
    return {};
  }
  if (run.inexact || run.output.size() > most_compared_output || run.output.find("0x") != std::string::npos) {
    covered.push_back(fmt::format(
        "On {}, it prints other text, which addresses, approximate instructions or its length may explain.", real.gpu));
    return {};
  }
  const auto model = formats::split_lines(run.output);
  for (const std::string_view line : formats::split_lines(real.output)) {
    if (std::ranges::find(model, line) == model.end())
      return fmt::format("Only the GPU prints {}", formats::excerpt(line));
  }
  return "The GPU prints another number of lines";
}

/// Likewise.
std::string compare_buffers(const emulator::Run& run, const DeviceRun& real, std::vector<std::string>& covered,
                            formats::Finding& finding) {
  const Difference difference = compare_bits(run, real.contents);
  if (difference.elements == 0) return {};
  covered.push_back(fmt::format("On {}, {} of {} elements have the same bits as in the emulator{}.", real.gpu,
                                difference.elements - difference.unequal, difference.elements,
                                difference.unequal > 0 && difference.beyond_bounds == 0
                                    ? ", and the rest are within the bounds of approximate instructions"
                                    : ""));
  if (difference.beyond_bounds == 0) return {};
  finding.operand = operand_name(run.buffers[difference.buffer]);
  return difference.first;
}

}  // namespace

Difference compare_bits(const emulator::Run& run, const Contents& device) {
  Difference difference;
  for (int index = 0; index < std::ssize(run.buffers); ++index) {
    const emulator::Buffer& model = run.buffers[index];
    emulator::Buffer real = model;
    real.bytes = device.at(index);
    const std::size_t count = std::min(model.bytes.size(), real.bytes.size()) * 8 / model.type.bits;
    double typical = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double value = model.type.decode(model.get(i));
      if (std::isfinite(value)) typical += std::abs(value) / static_cast<double>(count);
    }
    const double share = std::max(inexact_share, std::ldexp(4.0, -info(model.type.format).fraction_bits));
    difference.elements += count;
    for (std::size_t i = 0; i < count; ++i) {
      if (model.get(i) == real.get(i)) continue;
      ++difference.unequal;
      const double x = model.type.decode(model.get(i));
      const double y = model.type.decode(real.get(i));
      if (run.inexact && is_float(model.type.format) && std::abs(x - y) <= share * (std::abs(x) + typical)) continue;
      if (difference.beyond_bounds++ > 0) continue;
      const emulator::Element element = model.element(index, i);
      difference.buffer = index;
      difference.first = fmt::format("{} is {} ({:#x}) on the GPU and {} ({:#x}) in the emulator",
                                     element_text(run.buffers, element, element), y, real.get(i), x, model.get(i));
    }
  }
  return difference;
}

void judge_device(const emulator::Run& run, const DeviceRun& real, const std::string& file, formats::KernelReport& report) {
  formats::Finding finding{.kind = formats::FindingKind::wrong_result, .file = file};
  const std::size_t said = report.covered.size();
  if (!real.failure.empty()) {
    finding.message = fmt::format("On {} the kernel failed: {}", real.gpu, real.failure);
  } else {
    const std::string stored = compare_buffers(run, real, report.covered, finding);
    const std::string printed = compare_output(run, real, report.covered);
    if (!stored.empty() || !printed.empty()) {
      finding.message = (stored.empty() ? printed : stored) +
                        ". The kernel may depend on timing, or the model may be wrong for this GPU: `lanewise "
                        "validate` tells.";
    } else if (report.covered.size() == said) {
      report.covered.push_back(
          fmt::format("It ran on {}, but it uses no buffer and prints nothing, so nothing was compared.", real.gpu));
    }
  }
  if (finding.message.empty()) return;
  if (has_errors(report.findings)) {
    report.covered.push_back(finding.message);
  } else {
    report.findings.insert(report.findings.begin(), finding);
  }
}

}  // namespace lw::validators::kernel_check
