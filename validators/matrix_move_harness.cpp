// ldmatrix, stmatrix and movmatrix, on rows scattered through shared memory.
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include <lanewise/ptx_atoms/packing.hpp>
#include <lanewise/validators/harness.hpp>

namespace lw::validators {
namespace {

using reference::Bits;

constexpr int shared_words = matrix_move_shared_bytes / 4;

Setup setup_for(const Form& form) {
  const int register_words = image_words(form, Operand::d);
  return {.form = form,
          .kernel = {"matrix_move_kernel.cuh", "check_matrix_move<" + detail::form_expression(form) + ">"},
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
      each_element(trial, [&](std::size_t index, int bit) {
        std::memcpy(std::as_writable_bytes(out).data() + bit / 8, &elements[index], bits(form.d) / 8);
      });
      return;
    }
    if (form.family == Family::movmatrix) {
      elements = reference::Placement(form, Operand::a, layouts_[Operand::a]).unpack(data);
    } else {
      each_element(trial, [&](std::size_t index, int bit) {
        const std::size_t word = bit / 32;
        const Bits window = data[word] | (word + 1 < data.size() ? Bits{data[word + 1]} << 32 : 0);
        elements[index] = window >> bit % 32 & reference::low_bits(stored_bits(setup().form));
      });
    }
    d_.pack(elements, out);
  }

  [[nodiscard]] formats::Mismatch describe(std::size_t index, Bits expected, Bits got) const override {
    if (setup().form.family == Family::stmatrix) return Harness::describe(index, expected, got);
    return describe_register(layouts_[Operand::d], index, expected, got);
  }

 private:
  /// Calls `visit(logical index, bit address in shared memory)`.
  template <class Visit>
  void each_element(std::span<const Word> row_offsets, Visit visit) const {
    const Axis suppliers = address_lanes(setup().form);
    const reference::Extent extent = reference::extent(setup().form, Operand::d);
    for (int lane = 0; lane < suppliers.size; ++lane) {
      const Coord at = suppliers(lane);
      for (int column = 0; column < extent.cols; ++column) {
        visit(extent.index(at.row, column, at.matrix),
              static_cast<int>(row_offsets[lane]) * 8 + column * stored_bits(setup().form));
      }
    }
  }

  FormLayouts layouts_;
  reference::Placement d_;
};

}  // namespace

Harnesses detail::matrix_move_harnesses(const reference::Model& model) {
  Harnesses harnesses;
  harnesses.push_back(std::make_unique<MatrixMoveHarness>(model));
  return harnesses;
}

}  // namespace lw::validators
