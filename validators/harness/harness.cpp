#include <lanewise/validators/harness/harness.hpp>

#include <fmt/core.h>
#include <stdexcept>

#include <lanewise/reference/images.hpp>

namespace lw::validators {

using reference::Bits;

Models standard_models(Arch arch) {
  return [arch](const Form& form) {
    return is_multiply(form) ? reference::model_for(form, arch) : reference::Model{form, {}, layouts_of(form)};
  };
}

Mismatch Harness::describe(std::size_t index, Bits expected, Bits got) const {
  const int width = setup_.output_element_bits;
  return {.element = fmt::format("byte {} of the destination", index * width / 8),
          .expected = fmt::format("{:#0{}x}", expected, 2 + width / 4),
          .got = fmt::format("{:#0{}x}", got, 2 + width / 4)};
}

Mismatch Harness::describe_register(const Layout& layout, std::size_t index, Bits expected, Bits got) const {
  const Place place = reference::ImageOrder::of(layout).place(static_cast<int>(index));
  const Coord at = layout(place);
  const Form& form = setup_.form;
  const auto spell_value = [&](Bits value) {
    const std::string digits = reference::hex(form.d, value);
    return is_multiply(form) ? fmt::format("{} ({})", digits, reference::decimal(form.d, value)) : digits;
  };
  const std::string which = matrices(form) > 1 ? fmt::format(" of matrix {}", at.matrix) : "";
  return {.lane = place.lane,
          .reg = place.reg,
          .slot = place.slot,
          .element = fmt::format("D[{}][{}]{}", at.row, at.col, which),
          .expected = spell_value(expected),
          .got = spell_value(got)};
}

std::vector<Word> Harness::expect_all(std::span<const Word> trials) const {
  const std::size_t in = setup_.input_words;
  const std::size_t out = setup_.output_words;
  std::vector<Word> expected(trials.size() / in * out, poison_word);
  for (std::size_t i = 0; i < trials.size() / in; ++i) {
    expect(trials.subspan(i * in, in), std::span(expected).subspan(i * out, out));
  }
  return expected;
}

Harnesses harnesses_for(const reference::Model& model) {
  switch (model.form.family) {
    case Family::mma:
    case Family::wgmma:
      return detail::multiply_harnesses(model);
    case Family::ldmatrix:
    case Family::stmatrix:
    case Family::movmatrix:
      return detail::matrix_move_harnesses(model);
    case Family::cp_async:
      return detail::cp_async_harnesses(model.form);
    case Family::bulk_copy:
      return detail::bulk_copy_harnesses(model.form);
    case Family::mbarrier:
      return detail::barrier_harnesses(model.form);
  }
  throw std::logic_error("a form has no family.");
}

std::string source_prelude(const std::set<std::string>& headers) {
  std::string source;
  for (const std::string& header : headers) source += fmt::format("#include <lanewise/validators/{}>\n", header);
  return source + "using namespace lw;\nusing namespace lw::validators;\n";
}

std::string module_source(std::span<const KernelCode> kernels) {
  std::set<std::string> headers;
  for (const KernelCode& kernel : kernels) headers.insert(kernel.header);
  std::string source = source_prelude(headers);
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    source += fmt::format("extern \"C\" __global__ void {}(const CheckLaunch launch) {{ {}(launch); }}\n",
                          check_symbol(i), kernels[i].call);
  }
  return source;
}

std::string check_symbol(std::size_t index) { return fmt::format("check_{}", index); }

}  // namespace lw::validators
