#include <lanewise/validators/harness/inputs.hpp>

#include <algorithm>
#include <array>

#include <lanewise/reference/sparsity.hpp>

namespace lw::validators {
namespace {

using detail::Draw;
using reference::Bits;

/// No expression here draws twice where C++ leaves the order open: that would tie recordings to one compiler.
class Generator {
 public:
  Generator(const Form& form, support::Random& random)
      : form_(form),
        random_(&random),
        a_(form.a, random),
        b_(form.b, random),
        c_(form.c, random),
        d_(form.d, random),
        m_(reference::zero_matrices(form)) {}

  reference::Matrices generate(InputClass inputs) && {
    switch (inputs) {
        // clang-format off
      case InputClass::small_integers:   small_integers(); break;
      case InputClass::one_hot:          one_hot(); break;
      case InputClass::normal:           normal(); break;
      case InputClass::wide_exponents:   wide_exponents(); break;
      case InputClass::cancellation:     cancellation(); break;
      case InputClass::ties:             ties(); break;
      case InputClass::subnormals:       subnormals(); break;
      case InputClass::signed_zeros:     signed_zeros(); break;
      case InputClass::nan_and_infinity: nan_and_infinity(); break;
      case InputClass::overflow:         is_float(form_.a) ? overflow() : integer_overflow(); break;
      case InputClass::random_bits:      random_bits(); break;
      case InputClass::end:              break;
        // clang-format on
    }
    if (is_sparse(form_)) metadata();
    if (is_block_scaled(form_)) scales(inputs);
    return std::move(m_);
  }

 private:
  template <class A, class B, class C>
  void fill(A a, B b, C c) {
    std::ranges::generate(m_.a, a);
    std::ranges::generate(m_.b, b);
    std::ranges::generate(m_.c, c);
  }

  int around(int centre, int spread) { return centre + random_->between(-spread, spread); }

  /// Exponents for A and B that add up to `product`, as far as their types allow.
  std::pair<int, int> split(int product) {
    const int least = std::max(a_.least() - info(form_.a).fraction_bits, product - b_.greatest());
    const int most = std::min(a_.greatest(), product - b_.least() + info(form_.b).fraction_bits);
    const int a = least <= most ? random_->between(least, most) : product / 2;
    return {a, product - a};
  }

  void small_integers() {
    fill([&] { return a_.whole(3); }, [&] { return b_.whole(3); }, [&] { return c_.whole(64); });
  }

  void random_bits() {
    fill([&] { return a_.any(); }, [&] { return b_.any(); }, [&] { return c_.any(); });
  }

  /// A single 1 in A or in B picks one row or column of the other.
  void one_hot() {
    small_integers();
    const Operand hot = random_->one_in(2) ? Operand::a : Operand::b;
    std::vector<Bits>& values = m_[hot];
    std::ranges::fill(values, 0);
    std::ranges::fill(m_.c, 0);
    values[random_->below(static_cast<int>(values.size()))] = reference::encode(element_type(form_, hot), 1);
  }

  void normal() {
    fill([&] { return a_.bell(); }, [&] { return b_.bell(); }, [&] { return c_.bell(); });
  }

  /// Terms that straddle the alignment window, somewhere in D's range.
  void wide_exponents() {
    const int product = random_->between(std::max(d_.least(), a_.least() + b_.least()),
                                         std::min(d_.greatest(), a_.greatest() + b_.greatest()));
    const int spread = random_->between(2, info(form_.d).fraction_bits + 4);
    const auto [a, b] = split(product);
    fill([&, a = a] { return a_.at(a - random_->below(spread)); },
         [&, b = b] { return b_.at(b - random_->below(spread)); },
         [&] { return c_.at(around(product - spread / 2, spread)); });
  }

  /// Large products that cancel in pairs, exactly or nearly, and leave what alignment has kept of the small ones.
  void cancellation() {
    const int gap = random_->between(0, std::min(30, a_.greatest() - a_.least()));
    const int high = std::min(a_.greatest(), gap / 2);
    fill([&] { return a_.bell(high - gap); }, [&] { return b_.bell(); },
         [&] { return random_->one_in(2) ? c_.bell(high - gap) : 0; });
    // Partners lie `distance` apart, in one block or in two. B repeats so that they meet equal elements.
    const int stored = stored_k(form_);
    const int distance = 1 << random_->below(std::bit_width(static_cast<unsigned>(stored)) - 1);
    const int dense_distance = distance * form_.shape.k / stored;
    const int same_rows = dense_distance | (is_sparse(form_) ? sparse_chunk(form_) - 1 : 0);
    const std::size_t n = form_.shape.n;
    for (std::size_t i = 0; i < m_.b.size(); ++i)
      m_.b[i] = m_.b[(i / n & ~static_cast<std::size_t>(same_rows)) * n + i % n];
    const Bits last_bit = Bits{1} << reference::ignored_bits(form_.a);
    for (std::size_t i = 0; i < m_.a.size(); ++i) {
      if ((i & distance) != 0 || !random_->one_in(2)) continue;
      m_.a[i] = a_.at(high - 1);
      m_.a[i + distance] = a_.negated(m_.a[i]) ^ (random_->one_in(8) ? last_bit : 0);
    }
  }

  /// A few products of one or two bits, placed about half a unit below C's last bit, or at the alignment's cut.
  void ties() {
    const std::array depths{info(form_.d).fraction_bits + 1, 14, 25};
    const int depth = depths[random_->one_in(2) ? 0 : random_->below(3)];
    const int c = std::min(c_.greatest() - 1, depth / 2);
    const auto [a, b] = split(c - depth);
    const int odds = random_->between(1, stored_k(form_));
    const int kept = random_->one_in(2) ? info(form_.c).fraction_bits : 13;
    fill([&, a = a] { return random_->one_in(odds) ? a_.coarse(around(a, 1), 0) : 0; },
         [&, b = b] { return b_.coarse(b, random_->below(2)); },
         [&] { return c_.coarse(c, random_->one_in(8) ? 0 : kept); });
  }

  /// Subnormal inputs, and sums at the bottom of D's range or below it.
  void subnormals() {
    const int a_bits = info(form_.a).fraction_bits;
    const int depth = info(form_.d).fraction_bits + 12;
    int product = d_.least() - random_->between(-2, depth);
    auto [a, b] = split(product);
    if (random_->one_in(3) || product < a_.least() + b_.least() - 2 * a_bits) {
      a = a_.least() - random_->below(a_bits + 1);
      b = random_->between(b_.least() - 2, b_.greatest() / 2);
      product = random_->one_in(2) ? a + b : product;
    }
    // Even a subnormal C raises the block's exponent, and so hides its floor.
    const int c_odds = random_->one_in(2) ? random_->between(1, 2) : 64;
    const int a_odds = random_->one_in(4) ? stored_k(form_) : 1;
    fill([&, a = a] { return random_->one_in(a_odds) ? a_.at(around(a, 2)) : 0; },
         [&, b = b] { return b_.at(around(b, 2)); },
         [&] { return random_->one_in(c_odds) ? c_.at(around(product, 4)) : 0; });
  }

  /// Products that are zeros of one sign or of both, and sums that cancel or underflow to zero.
  void signed_zeros() {
    const int mode = random_->below(4);
    const Bits a_zero = a_.zero();
    const Bits b_sign = b_.zero();
    const Bits b_magnitude = ~reference::sign_bit(form_.b);
    const auto rarely = [&] { return random_->one_in(stored_k(form_)); };
    const auto a = [&] {
      if (mode < 2) return mode == 0 ? a_zero : a_.zero();
      return !rarely() ? a_zero : a_.coarse(mode == 2 ? 0 : a_.least() - 1, 0);
    };
    const auto b = [&] {
      const Bits value = mode == 3 ? b_.at(b_.least() - 1) : random_->one_in(4) ? 0 : b_.coarse(0, 0);
      return mode == 1 ? value : b_sign | (value & b_magnitude);
    };
    fill(a, b, [&] { return mode == 2 && random_->one_in(2) ? c_.coarse(0, 0) : c_.zero(); });
  }

  /// From a special in a few sums to several in each, with zeros for them to meet.
  void nan_and_infinity() {
    const int odds = stored_k(form_) << random_->below(4);
    const auto draw = [&](Draw& type, int special_odds) {
      return random_->one_in(special_odds) ? type.special() : random_->one_in(8) ? type.zero() : type.bell();
    };
    fill([&] { return draw(a_, odds / 2); }, [&] { return draw(b_, odds / 2); }, [&] { return draw(c_, 6); });
  }

  void overflow() {
    const int product = d_.greatest() - random_->between(-2, 6);
    const auto [a, b] = split(product);
    const bool at_the_limit = random_->one_in(2);
    const int below = at_the_limit ? random_->below(info(form_.d).fraction_bits + 2) : 0;
    fill([&, a = a] { return a_.at(a - below - random_->below(2)); },
         [&, b = b] { return b_.at(b - random_->below(2)); },
         [&] {
           return at_the_limit ? c_.zero() | reference::largest(form_.c) : c_.at(c_.greatest() - random_->below(3));
         });
  }

  /// C so near a limit that partial sums cross it and may come back, which shows where a clamp applies.
  void integer_overflow() {
    const int slack = (1 << bits(form_.a) << bits(form_.b)) * random_->below(stored_k(form_) / 4 + 1);
    const auto draw = [&](Draw& type) { return random_->one_in(2) ? type.any() : type.extreme(random_->one_in(2), 0); };
    fill([&] { return draw(a_); }, [&] { return draw(b_); }, [&] { return c_.extreme(random_->one_in(2), slack); });
  }

  void metadata() {
    const std::vector<Bits> defined = reference::defined_metadata(form_);
    std::ranges::generate(m_.metadata, [&] { return defined[random_->below(static_cast<int>(defined.size()))]; });
  }

  void scales(InputClass inputs) {
    const int spread = is_one_of(inputs, InputClass::small_integers, InputClass::one_hot) ? 1 : 6;
    const int fraction_bits = info(form_.scale).fraction_bits;
    const auto scale = [&] {
      if (inputs == InputClass::random_bits) return random_->next() & reference::low_bits(bits(form_.scale));
      const auto exponent = static_cast<Bits>(around(reference::exponent_bias(form_.scale), spread));
      return exponent << fraction_bits | (spread == 1 ? 0 : random_->next() & reference::low_bits(fraction_bits));
    };
    std::ranges::generate(m_.scale_a, scale);
    std::ranges::generate(m_.scale_b, scale);
  }

  Form form_;
  support::Random* random_;
  Draw a_;
  Draw b_;
  Draw c_;
  Draw d_;
  reference::Matrices m_;
};

}  // namespace

const char* name(InputClass inputs) {
  constexpr std::array names{"small integers",   "one-hot",  "normal",     "wide exponents",
                             "cancellation",     "ties",     "subnormals", "signed zeros",
                             "NaN and infinity", "overflow", "random bits"};
  static_assert(names.size() == input_class_count);
  return names.at(static_cast<std::size_t>(inputs));
}

std::vector<InputClass> input_classes(const Form& form) {
  if (!is_multiply(form)) return {InputClass::random_bits};
  if (!is_float(form.a)) {
    return {InputClass::small_integers, InputClass::one_hot, InputClass::overflow, InputClass::random_bits};
  }
  std::vector<InputClass> all;
  all.reserve(input_class_count);
  for (int i = 0; i < input_class_count; ++i) all.push_back(static_cast<InputClass>(i));
  return all;
}

reference::Matrices generate(const Form& form, InputClass inputs, support::Random& random) {
  return Generator(form, random).generate(inputs);
}

}  // namespace lw::validators
