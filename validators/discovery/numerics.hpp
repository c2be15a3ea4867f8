// Deriving a GPU's arithmetic from its answers.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <lanewise/validators/harness/executor.hpp>
#include <lanewise/validators/harness/harness.hpp>
#include <lanewise/validators/harness/outcome.hpp>
#include <lanewise/validators/result/numerics.hpp>

namespace lw::validators {

/// Forms that accumulate alike on one GPU.
struct RowKind {
  reference::Inputs inputs = reference::Inputs::f16;
  Type result = Type::none;
  bool sparse = false;
  bool operator==(const RowKind&) const = default;
};

RowKind row_kind(const Form& form);

/// Such as "sparse bf16 to f32". Recordings hold these names.
std::string name(const RowKind& row);

/// The rows that the multiplies among `forms` use.
std::vector<RowKind> rows_of(std::span<const Form> forms);

/// `models`, with these rows in place of their own. Throws BadInput for a parameter that this release lacks.
Models with_rows(Models models, const FittedRows& rows);

/// A check of kind "numerics" that has not run yet.
Check blank_check(const RowKind& row);

/// Fits a row to crafted inputs, and tests it on fresh data of every input class. The executor's architecture plays no
/// part in the fit. Where it is a known one, the check fails unless `models` give the same answers, or
/// is skipped as unknown where they are in doubt. Throws Abandoned where another thread's kernel has faulted.
FormCheck discover_numerics(Executor& executor, const RowKind& row, const Models& models, std::uint64_t seed);

/// Why the model of a form's arithmetic may be wrong for a healthy GPU, as a clause. Empty if it cannot be.
std::string doubt_about(const Form& form, Arch arch);

/// Turns a failure into a skip that blames the model and not the GPU. `reason` is a clause.
void skip_as_unknown(Check& check, const std::string& reason);

/// Turns the failure of a form that is in doubt into a skip, if every SM gives the same answers and exact sums are
/// right.
void excuse_unknown_arithmetic(Check& check, const Form& form, Arch arch);

/// The rows to which a GPU is held in place of the model's: every consistent one if its architecture is not known, and
/// otherwise those that are unknown.
FittedRows rows_to_adopt(std::vector<NumericsFinding> findings, Arch arch);

}  // namespace lw::validators
