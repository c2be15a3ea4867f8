// One element of D, computed plainly and step by step. It defines what the fast paths must give.
#pragma once

#include <vector>

#include <lanewise/fragments/layout.cuh>
#include <lanewise/reference/multiply.hpp>

namespace lw::reference {

struct Product {
  int k = 0;  ///< The row of B, which is the dense column of A.
  Bits a = 0;
  Bits b = 0;
  Bits scale_a = 0;  ///< Block-scaled forms only.
  Bits scale_b = 0;
};

/// The inputs of one element of D: a product for each stored element of its row of A, with negations applied, and C.
struct DotProduct {
  std::vector<Product> products;
  Bits c = 0;
};

DotProduct dot_product(const Form& form, const Matrices& operands, Coord element, const Immediates& immediates = {});

/// One addend of a step.
struct Term {
  enum class Source : unsigned char { products, c, earlier_step };
  Source source = Source::products;
  int index = 0;  ///< Of its first product, or of the earlier step.
  int count = 1;  ///< Of products.
  double value = 0;
  int exponent = 0;             ///< Aligned steps: what it offers to the alignment, if it is finite and `aligns`.
  double kept = 0;              ///< Aligned steps: what is left of it after the cut. Otherwise its value.
  bool aligns_at_zero = false;  ///< Of a group: see `AligningGroups`.

  [[nodiscard]] bool aligns() const { return value != 0 || aligns_at_zero; }
};

/// A sum that is rounded, wrapped or clamped once.
struct Step {
  enum class Operation : unsigned char { aligned_sum, fma, add, convert, integer_sum };
  Operation operation = Operation::aligned_sum;
  std::vector<Term> terms;
  int exponent = 0;  ///< Aligned steps: the exponent that the terms are aligned to.
  double sum = 0;    ///< Aligned and integer steps: the exact sum of what is kept.
  Type type = Type::none;
  Bits result = 0;
};

/// The element's bits. Appends how they came about to `steps`, if given.
Bits accumulate(const Form& form, const Numerics& numerics, const DotProduct& dot, std::vector<Step>* steps = nullptr);

struct ExactSum {
  double value = 0;  ///< The nearest double.
  Bits rounded = 0;  ///< The nearest value of D's type, ties to even, rounded once.
};

/// What arithmetic without any error gives.
ExactSum exact_sum(const Form& form, const DotProduct& dot);

struct Trace {
  DotProduct dot;
  std::vector<Step> steps;
  Bits result = 0;
  ExactSum exact;
};

Trace trace(const Form& form, const Numerics& numerics, const DotProduct& dot);

}  // namespace lw::reference
