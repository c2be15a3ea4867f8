// The products that reach each element of a result.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <lanewise/debug/findings/accuracy.hpp>
#include <lanewise/emulator/emulator.hpp>

namespace lw::debug {

/// The buffers of D = A x B + C.
struct Operands {
  int a = -1;
  int b = -1;
  int c = -1;  ///< -1 if there is none, and `d` if the output is updated in place.
  int d = -1;
};

/// Buffers named A, B, C and D, in either case, declare a product. Without D the output is C. Without C, `has_beta`
/// means that D is updated in place.
std::optional<Operands> declared_product(const emulator::Run& run, bool has_beta);

/// -1 if there is none.
int buffer_named(std::span<const emulator::Buffer> buffers, std::string_view name);

std::string lower_case(std::string_view name);

/// As a finding names it.
inline std::string operand_name(const emulator::Buffer& buffer) { return lower_case(buffer.name); }

using emulator::Element;
using emulator::Site;

/// What the user said of the results, beyond the names of the buffers.
struct Intent {
  std::vector<std::string> expectations;  ///< NAME=FILE.
  Tolerance tolerance;
  std::optional<double> alpha;
  std::optional<double> beta;
};

/// A product of an element of A and one of B.
struct TracedTerm {
  Element factor[2];            ///< From A, then from B, whichever operand each came through.
  bool swapped = false;         ///< A came through operand b.
  int multiply = -1;            ///< The instruction's record, or -1 for a scalar product.
  int element = 0;              ///< Of that instruction's result.
  std::array<int, 2> places{};  ///< In its operands a and b.
  Site site = emulator::no_site;
  emulator::Origin node = 0;  ///< The value that it is part of.
};

/// A value as a sum.
struct Sum {
  std::vector<TracedTerm> terms;
  std::vector<TracedTerm> zeroed;  ///< Products of one element with a constant zero.
  std::vector<Element> addends;
  bool followed = true;  ///< False if anything else went into it.
  bool faulty = false;
  bool sparse = false;
};

/// The buffers of D = alpha x A x B + beta x C in one run.
class DeclaredProduct {
 public:
  DeclaredProduct(const emulator::Program& code, const emulator::Run& ended, const Operands& operands,
                  const Intent& intent);

  const emulator::Program& program;
  const emulator::Run& run;
  int a, b, c, d;  ///< `c` may be -1, or `d`.
  std::optional<double> alpha;
  std::optional<double> beta;

  [[nodiscard]] const emulator::Buffer& buffer(int index) const { return run.buffers[index]; }
  /// `no_site` if the element was never stored.
  [[nodiscard]] Site stored_at(int row, int col) const;
  /// Valid until the next call.
  const Sum& sum_at(int row, int col);
  [[nodiscard]] Element element(emulator::Origin value, int position = 0) const;
  [[nodiscard]] std::string text(Element element) const { return element_text(run.buffers, element, element); }

 private:
  void add_product(TracedTerm term, emulator::Origin x, emulator::Origin y, int x_position, int y_position);

  Sum sum_;
  std::vector<emulator::Origin> open_;
};

/// The last store to one element of a buffer, or `no_site`.
Site store_site(const emulator::Run& run, int buffer, std::size_t index);

/// What the kernel left in one element of a buffer that it stored to.
emulator::ValueReading stored_value(const emulator::Run& run, int buffer, std::size_t index);

}  // namespace lw::debug
