// The products that reach each element of a result.
#pragma once

#include <lanewise/debug/judge/product.hpp>

namespace lw::debug {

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
  bool is_scaled = false;  ///< A constant multiplies some part of it.
};

/// One product in one run. Its matrices have numbers, which are what an `Element` of it names.
class DeclaredProduct {
 public:
  DeclaredProduct(const emulator::Program& code, const emulator::Run& ended, const Product& product);

  const emulator::Program& program;
  const emulator::Run& run;
  static constexpr int number_of_a = 0;
  const int a = number_of_a;
  const int b = 1;
  const int d = 2;
  int c;  ///< -1 if there is none, and `d` if the output is updated in place.
  std::optional<double> alpha;
  std::optional<double> beta;
  bool is_inferred;
  bool is_partial;

  /// After A, B, D and C come all the run's buffers, for the elements that are in none of those.
  [[nodiscard]] const Matrix& buffer(int number) const { return matrices_[number]; }
  /// The run's buffer in which a matrix lies.
  [[nodiscard]] int holder(int number) const { return buffer(number).holder; }
  /// `no_site` if the element was never stored.
  [[nodiscard]] Site stored_at(int row, int col) const { return buffer(d).store_site(run, buffer(d).index(row, col)); }
  /// The elements of D that are judged, each as row x columns + column, in order.
  [[nodiscard]] std::vector<std::size_t> places() const;
  /// The element of C that belongs to one of D.
  [[nodiscard]] Element addend_of(int row, int col) const;
  /// An element of C, as it was before the kernel ran.
  [[nodiscard]] std::uint64_t initial_c(std::size_t index) const;
  /// Valid until the next call.
  const Sum& sum_at(int row, int col);
  /// Of matrices that overlap, `preferred` is taken.
  [[nodiscard]] Element element(emulator::Origin value, int position, int preferred) const;
  [[nodiscard]] std::string text(Element one) const { return buffer(one.buffer).text(one.row, one.col); }

 private:
  static constexpr int own_c = 3;

  void add_product(TracedTerm term, emulator::Origin x, emulator::Origin y, int x_position, int y_position);

  std::vector<Matrix> matrices_;
  Matrix overwritten_c_;
  Sum sum_;
  std::vector<emulator::Origin> open_;
};

}  // namespace lw::debug
