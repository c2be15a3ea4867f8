#include <lanewise/validators/discovery/dot_products.hpp>

#include <numeric>

#include <lanewise/reference/parameters.hpp>
#include <lanewise/reference/sparsity.hpp>
#include <lanewise/validators/harness/inputs.hpp>

namespace lw::validators::detail {
namespace {

/// Deeper than any alignment that the model can express.
constexpr int deepest = reference::most_alignment_bits + 2;

/// Fills one row of A, one column of B and their element of C. Terms are numbered as stored, with C last.
class DotWriter {
 public:
  DotWriter(const Form& form, reference::Matrices& operands, int index, support::Random& random)
      : form_(form),
        operands_(&operands),
        index_(index),
        random_(&random),
        a_(form.a, random),
        b_(form.b, random),
        c_(form.c, random),
        columns_(stored_k(form)),
        terms_(stored_k(form) + 1) {
    reference::dense_columns(form, operands.metadata, index, columns_);
    std::iota(terms_.begin(), terms_.end(), 0);
    // Half of the probes keep to a few neighbours, which even small blocks bring together.
    const bool neighbours = random.one_in(2) && products() > 4;
    if (neighbours) std::swap(terms_[4], terms_.back());
    random.shuffle(std::span(terms_).first(neighbours ? 5 : terms_.size()));
  }

  void write(DotProbe probe) {
    switch (probe) {
        // clang-format off
      case DotProbe::survivor:  return survivor();
      case DotProbe::remainder: return remainder();
      case DotProbe::widening:  return widening();
      case DotProbe::floor:     return floor();
      case DotProbe::specials:  return specials();
        // clang-format on
    }
  }

 private:
  [[nodiscard]] int products() const { return stored_k(form_); }
  [[nodiscard]] int highest_product() const { return a_.greatest() + b_.greatest(); }
  Bits& a(int term) { return operands_->a[index_ * products() + term]; }
  Bits& b(int term) { return operands_->b[columns_[term] * form_.shape.n + index_]; }
  Bits& c() { return operands_->c[index_ * form_.shape.n + index_]; }

  /// Leaves room below for small terms, and above for a block's result.
  [[nodiscard]] int top() const { return std::min({highest_product(), c_.greatest() - 2, deepest / 2}); }
  int some_bits() { return random_->one_in(2) ? 0 : random_->between(1, info(form_.c).fraction_bits); }

  /// A term of random sign near 2^`exponent`. Its factors are normal where they can be.
  void put(int term, int exponent, int fraction_bits) {
    if (term == products()) return void(c() = c_.coarse(exponent + shift_, fraction_bits));
    int least = std::max(a_.least(), exponent - b_.greatest());
    int most = std::min(a_.greatest(), exponent - b_.least());
    if (exponent > highest_product()) least = most;
    if (least > most) least = most = std::max(most, a_.least() - info(form_.a).fraction_bits);
    const int of_a = random_->between(least, most);
    a(term) = a_.coarse(of_a, fraction_bits);
    b(term) = b_.coarse(exponent - of_a, fraction_bits);
  }

  /// Makes `term` the negative of the product `other`.
  void cancel(int term, int other) {
    if (term == products()) {
      const double product = reference::decode(form_.a, a(other)) * reference::decode(form_.b, b(other));
      c() = reference::encode(form_.c, -product);
    } else {
      a(term) = a_.negated(a(other));
      b(term) = b(other);
    }
  }

  int first_product() {
    if (terms_[0] == products()) std::swap(terms_[0], terms_[1]);
    return terms_[0];
  }

  void survivor() {
    const int exponent = random_->one_in(8) ? std::min(highest_product(), deepest) : top();
    put(first_product(), exponent, 0);
    cancel(terms_[1], terms_[0]);
    put(terms_[2], exponent - random_->between(1, deepest), some_bits());
  }

  void remainder() {
    put(terms_[0], top() - 1, some_bits());
    const int depth = random_->between(0, info(form_.d).fraction_bits + 4);
    for (int i = random_->between(1, 3); i > 0; --i) put(terms_[i], top() - 1 - depth, some_bits());
  }

  void widening() {
    const int exponent = std::min(b_.greatest(), top() - a_.least());
    a(0) = a_.coarse(a_.least() - random_->between(1, info(form_.a).fraction_bits), 0);
    b(0) = b_.coarse(exponent, 0);
    cancel(1, 0);
    put(random_->between(2, products()), a_.least() + exponent - random_->between(8, 36), some_bits());
  }

  void floor() {
    const int tie = c_.least() - info(form_.d).fraction_bits - 1;
    int exponent = random_->one_in(2) ? tie + random_->below(2) : random_->between(tie, c_.least());
    if (form_.scale == Type::ue8m0) {
      scale_by(exponent - top());
      exponent = top();
    }
    put(0, exponent, 0);
    put(random_->one_in(4) ? random_->between(1, products()) : 1, exponent - random_->between(1, 32), 0);
  }

  void specials() {
    const int term = first_product();
    put(term, 0, some_bits());
    if (!random_->one_in(3)) a(term) = a_.special();
    if (!random_->one_in(3)) b(term) = random_->one_in(4) ? b_.zero() : b_.special();
    if (random_->one_in(2)) c() = c_.special();
  }

  /// Moves every term by 2^`exponent`, which is how narrow products reach the bottom of D's range.
  void scale_by(int exponent) {
    shift_ = exponent;
    const int scales = scales_per_row(form_);
    const int bias = reference::exponent_bias(form_.scale);
    for (int i = 0; i < scales; ++i) {
      operands_->scale_a[index_ * scales + i] = bias + exponent / 2 - (i == 0 ? 0 : random_->below(32));
      operands_->scale_b[i * form_.shape.n + index_] = bias + exponent - exponent / 2;
    }
  }

  Form form_;
  reference::Matrices* operands_;
  int index_;
  support::Random* random_;
  Draw a_;
  Draw b_;
  Draw c_;
  std::vector<int> columns_;
  std::vector<int> terms_;  ///< In the order in which a probe takes them.
  int shift_ = 0;
};

}  // namespace

reference::Matrices craft(const Form& form, DotProbe probe, support::Random& random) {
  reference::Matrices operands = reference::zero_matrices(form);
  for (int i = 0; i < probes_in_a_trial; ++i) DotWriter(form, operands, i, random).write(probe);
  return operands;
}

}  // namespace lw::validators::detail
