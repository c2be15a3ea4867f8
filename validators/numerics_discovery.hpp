// How a GPU adds up its products, derived from its answers alone.
#pragma once

#include <lanewise/validators/check_outcome.hpp>
#include <lanewise/validators/executor.hpp>
#include <lanewise/validators/row_kind.hpp>

namespace lw::validators {

/// A check of kind "numerics" that has not run yet.
formats::Check blank_check(const RowKind& row);

/// Fits a row to crafted inputs, and tests it on fresh data of every input class. The executor's architecture plays no
/// part in the fit. Where it is a known one, the check fails unless `models` give the same answers, or
/// is skipped as unknown where they are in doubt. Throws Abandoned where another thread's kernel has faulted.
FormCheck discover_numerics(Executor& executor, const RowKind& row, const Models& models, std::uint64_t seed);

/// Why the model of a form's arithmetic may be wrong for a healthy GPU, as a clause. Empty if it cannot be.
std::string doubt_about(const Form& form, Arch arch);

/// Turns the failure of a form that is in doubt into a skip, if every SM gives the same answers and exact sums are
/// right.
void excuse_unknown_arithmetic(formats::Check& check, const Form& form, Arch arch);

/// The rows to which a GPU is held in place of the model's: every consistent one if its architecture is not known, and
/// otherwise those that are unknown.
formats::FittedRows rows_to_adopt(std::vector<formats::NumericsFinding> findings, Arch arch);

}  // namespace lw::validators
