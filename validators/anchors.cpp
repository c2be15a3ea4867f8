#include <lanewise/validators/anchors.hpp>

#include <algorithm>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/validators/bit_traces.hpp>

namespace lw::validators::detail {
namespace {

class F64AnchorHarness final : public Harness {
 public:
  explicit F64AnchorHarness(Operand operand)
      : Harness({.form = parse_form("m8n8k4.f64"),
                 .kernel = f64_anchor_kernel(),
                 .choice = {.branch = static_cast<int>(operand)},
                 .input_words = 2 * warp_lanes,
                 .output_words = 2 * warp_lanes}),
        operand_(operand) {}

  void generate(InputClass /*inputs*/, Random& random, std::span<Word> trial) const override { random.fill(trial); }

  void expect(std::span<const Word> trial, std::span<Word> out) const override {
    layout_of(setup().form, operand_).each([&](Place place, Coord at) {
      const std::ptrdiff_t element =
          operand_ == Operand::a ? at.row * f64_anchor_line + at.col : at.col * f64_anchor_line + at.row;
      std::copy_n(trial.begin() + 2 * element, 2, out.begin() + std::ptrdiff_t{2} * place.lane);
    });
  }

 private:
  Operand operand_;
};

}  // namespace

Anchor load_anchor(Executor& executor, int element_bits, Operand operand, int& trials) {
  const bool is_f64 = element_bits == 64;
  const int line_bits = is_f64 ? f64_anchor_line * element_bits : row_bits;
  const Places tile({Role::a, 8, line_bits / element_bits, element_bits});
  const std::vector<int> sources = is_f64 ? trace_bits(executor, F64AnchorHarness(operand), {}, trials)
                                          : trace_move(executor, parse_form("ldmatrix.m8n8.x1.b16"), trials);
  const char* const by = is_f64 ? "wmma.load" : "ldmatrix";
  return {by, tile.fit(in_memory(tile, sources, line_bits, element_bits), by)};
}

KernelCode f64_anchor_kernel() { return {"anchor_kernel.cuh", "load_f64_anchor"}; }

std::optional<Anchor> find_anchor(Executor& executor, const Form& form, Operand operand, int& trials) {
  if (uses_quad_pairs(form)) return std::nullopt;
  try {
    return load_anchor(executor, geometry(form, operand).bits, operand, trials);
  } catch (const CannotRun&) {
    return std::nullopt;
  }
}

}  // namespace lw::validators::detail
