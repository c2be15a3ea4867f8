// Comparing a buffer with a file of expected values.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <lanewise/arrays/array.hpp>
#include <lanewise/debug/findings/accuracy.hpp>
#include <lanewise/debug/findings/findings.hpp>
#include <lanewise/debug/judge/product.hpp>

namespace lw::debug {

/// What a buffer should hold, row-major, and how well that is known.
struct Expected {
  std::vector<std::size_t> places;  ///< The element that each value is for, as row x columns + column, in order.
  std::vector<double> values;
  std::vector<std::uint64_t> integers;  ///< For a buffer of integers, the bits, which a double may be too short for.
  bool is_from_file = false;            ///< Another program computed it, with roundings of its own.
  Type file_type = Type::f64;
  arrays::PrintedPrecision printed;
  std::vector<double>
      sum_errors;  ///< What summing in f32 does to each, if that is known. It serves where shadows are lost.
};

class NumberComparison {
 public:
  enum class Outcome : unsigned char {
    right,
    undecided,  ///< It differs, and its roundings were not followed.
    swamped,    ///< The arithmetic is right, but its roundings or an overflow leave little of the result.
    wrong,
  };

  NumberComparison(const emulator::Run& run, Matrix matrix, Expected expected, const Tolerance& tolerance);

  [[nodiscard]] const Expected& expected() const { return expected_; }
  [[nodiscard]] Outcome outcome(std::size_t at) const { return outcomes_[at]; }
  [[nodiscard]] bool is_wrong(std::size_t at) const { return outcomes_[at] >= Outcome::swamped; }
  [[nodiscard]] std::size_t wrong_count() const;
  [[nodiscard]] std::size_t count(Outcome outcome) const;
  /// The elements that passed, but are so sensitive to rounding that an error of several percent would have too.
  [[nodiscard]] std::size_t loose_count() const { return loose_count_; }
  [[nodiscard]] const WorstError& worst() const { return worst_; }
  /// Whether the wrong elements hold one another's values.
  [[nodiscard]] bool is_rearrangement() const;

  /// The 16-bit type of the file's values, if computing in that type would explain every wrong element; or `none`.
  [[nodiscard]] Type coarse_file_type() const;

  /// "is 3, not 2".
  [[nodiscard]] std::string difference_text(std::size_t at) const;
  /// Why a swamped element is wrong, and the fix.
  [[nodiscard]] std::string swamping_text(std::size_t at) const;
  /// The numbers around one element, beside those expected.
  [[nodiscard]] Comparison picture(int row, int col) const;

 private:
  struct Measure {
    Outcome outcome = Outcome::right;
    double error = 0;
    double allowed = 0;
    Type rounded_to = Type::none;
    bool is_loose = false;
  };

  [[nodiscard]] std::size_t index_of(std::size_t at) const;
  [[nodiscard]] double value(std::size_t at) const { return buffer_.type.decode(buffer_.get(index_of(at))); }
  [[nodiscard]] emulator::Shadow shadow(std::size_t at) const { return buffer_.shadow(run_, index_of(at)); }
  /// Of the buffer's element `at` against the expected one `from`.
  [[nodiscard]] Measure measure(std::size_t at, std::size_t from) const;
  [[nodiscard]] std::pair<double, double> expected_slack(const emulator::Shadow& own, bool is_computed,
                                                         double want) const;
  [[nodiscard]] Measure measure_float(std::size_t at, std::size_t from) const;
  [[nodiscard]] Measure measure_integer(std::size_t at, std::size_t from) const;
  [[nodiscard]] Measure measure_conversion(double got, double exact, double want) const;
  [[nodiscard]] double file_error(double want) const;
  /// Whether every expected value is one of `type`'s, as far as the file shows.
  [[nodiscard]] bool file_fits(Type type) const;

  const emulator::Run& run_;
  Matrix buffer_;
  Type type_;
  Expected expected_;
  Tolerance tolerance_;
  double typical_;
  bool is_file_rounded_;  ///< To the buffer's type.
  std::vector<Outcome> outcomes_;
  std::size_t loose_count_ = 0;
  WorstError worst_;
};

arrays::ArrayFile read_for(const emulator::Buffer& buffer, const std::string& file);

/// `array`, which came from `file` and must have the buffer's shape, as bits of the buffer's type.
std::vector<std::uint64_t> elements_of(const emulator::Buffer& buffer, const arrays::Array& array,
                                       const std::string& file);

}  // namespace lw::debug
