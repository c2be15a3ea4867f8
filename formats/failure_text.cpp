// A failed check in words, for a terminal and for JUnit alike.
#include <fmt/core.h>

#include <lanewise/formats/validation.hpp>

namespace lw::formats {
namespace {

std::string mismatch_text(const Mismatch& m) {
  const std::string place = m.lane < 0 ? "" : fmt::format("lane {}, register {}, slot {}, ", m.lane, m.reg, m.slot);
  return fmt::format("{}{}: expected {}, got {}", place, m.element, m.expected, m.got);
}

}  // namespace

std::string failure_text(const Check& check) {
  if (!check.failure) return fmt::format("{}\n  {}\n", check.name, check.reason);
  const Failure& f = *check.failure;
  std::string text = fmt::format("{}\n  {}: {}\n", check.name, f.kind, f.cause);
  if (!f.variant.empty()) text += fmt::format("  issued with {}\n", f.variant);
  if (!f.inputs.empty()) {
    text += fmt::format("  inputs: {}{}{}\n", f.inputs, f.trial < 0 ? "" : fmt::format(", trial {}", f.trial),
                        f.sm < 0 ? "" : fmt::format(", on SM {}", f.sm));
  }
  if (f.first) text += fmt::format("  {}\n", mismatch_text(*f.first));
  if (check.wrong_elements != 0) {
    text += fmt::format("  {} of {} elements are wrong\n", check.wrong_elements, check.elements);
  }
  if (!f.shrunk.empty()) {
    text += check.kind == check_kind::numerics ? "  the simplest of them:\n"
                                               : "  shrunk to these inputs, with the rest zero:\n";
  }
  for (const std::string& line : f.shrunk) text += fmt::format("    {}\n", line);
  if (!f.repeat.empty()) text += fmt::format("  repeat with: {}\n", f.repeat);
  return text;
}

}  // namespace lw::formats
