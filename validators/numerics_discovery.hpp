// How a GPU adds up its products, derived from its answers alone.
#pragma once

#include <lanewise/validators/check_outcome.hpp>
#include <lanewise/validators/executor.hpp>
#include <lanewise/validators/row_kind.hpp>

namespace lw::validators {

/// A check of kind "numerics" that has not run yet.
formats::Check blank_check(const RowKind& row);

/// Fits a row to crafted inputs, and tests it on fresh data of every input class. The executor's architecture plays no
/// part in the fit. Where it is a known one, the check fails unless `models` give the same answers. Throws Abandoned
/// where another thread's kernel has faulted.
FormCheck discover_numerics(Executor& executor, const RowKind& row, const Models& models, std::uint64_t seed);

}  // namespace lw::validators
