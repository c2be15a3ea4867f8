// ldmatrix, stmatrix and movmatrix, on rows scattered through shared memory.
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/reference/matrix_moves.hpp>
#include <lanewise/validators/harness.hpp>

namespace lw::validators {
namespace {

using reference::Bits;

constexpr int shared_words = matrix_move_shared_bytes / 4;

Setup setup_for(const Form& form) {
  const int register_words = image_words(form, Operand::d);
  return {.form = form,
          .kernel = {"matrix_move_kernel.cuh", "check_matrix_move<" + form_expression(form) + ">"},
          .input_words = warp_lanes + (form.family == Family::ldmatrix ? shared_words : register_words),
          .output_words = form.family == Family::stmatrix ? shared_words : register_words,
          .output_element_bits = bits(form.d),
          .shared_bytes = matrix_move_shared_bytes};
}

class MatrixMoveHarness final : public Harness {
 public:
  explicit MatrixMoveHarness(const reference::Model& model)
      : Harness(setup_for(model.form)),
        layouts_(model.layouts),
        d_(model.form, Operand::d, model.layouts[Operand::d]) {}

  void generate(InputClass /*inputs*/, Random& random, std::span<Word> trial) const override {
    std::array<Word, matrix_move_shared_bytes / chunk_bytes> rows{};
    std::iota(rows.begin(), rows.end(), 0);
    random.shuffle<Word>(rows);
    for (int lane = 0; lane < warp_lanes; ++lane) trial[lane] = rows.at(lane) * chunk_bytes;
    random.fill(trial.subspan(warp_lanes));
  }

  void expect(std::span<const Word> trial, std::span<Word> out) const override {
    const Form& form = setup().form;
    const std::span<const Word> data = trial.subspan(warp_lanes);
    std::vector<Bits> elements(d_.elements());
    if (form.family == Family::stmatrix) {
      elements = d_.unpack(data);
      for (std::size_t i = 0; i < elements.size(); ++i) {
        std::memcpy(&bytes_of(out)[trial[places_[i].lane] + places_[i].bit / 8], &elements[i], bits(form.d) / 8);
      }
      return;
    }
    if (form.family == Family::movmatrix) {
      elements = reference::Placement(form, Operand::a, layouts_[Operand::a]).unpack(data);
    } else {
      for (std::size_t i = 0; i < elements.size(); ++i) {
        elements[i] = reference::element_in_row(form, bytes_of(data).subspan(trial[places_[i].lane]), places_[i].bit);
      }
    }
    d_.pack(elements, out);
  }

  [[nodiscard]] formats::Mismatch describe(std::size_t index, Bits expected, Bits got) const override {
    if (setup().form.family == Family::stmatrix) return Harness::describe(index, expected, got);
    return describe_register(layouts_[Operand::d], index, expected, got);
  }

 private:
  FormLayouts layouts_;
  reference::Placement d_;
  std::vector<reference::RowPlace> places_ = reference::row_places(setup().form);
};

}  // namespace

Harnesses detail::matrix_move_harnesses(const reference::Model& model) {
  Harnesses harnesses;
  harnesses.push_back(std::make_unique<MatrixMoveHarness>(model));
  return harnesses;
}

}  // namespace lw::validators
