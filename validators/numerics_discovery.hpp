// How a GPU adds up its products, derived from its answers alone.
#pragma once

#include <lanewise/formats/numerics_finding.hpp>
#include <lanewise/validators/form_check.hpp>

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

/// A check of kind "numerics" that has not run yet.
formats::Check blank_check(const RowKind& row);

/// Fits a row to crafted inputs, and tests it on fresh data of every input class. The executor's architecture plays no
/// part in the fit. Where it is a known one, the check fails unless `models` give the same answers. Throws Abandoned
/// where another thread's kernel has faulted.
FormCheck discover_numerics(Executor& executor, const RowKind& row, const Models& models, std::uint64_t seed);

/// `models`, with these rows in place of their own. Throws BadInput for a parameter that this release lacks.
Models with_rows(Models models, const formats::FittedRows& rows);

}  // namespace lw::validators
