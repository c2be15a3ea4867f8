// The rows of an accumulation model, and models with other rows.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <lanewise/formats/numerics_finding.hpp>
#include <lanewise/validators/harness.hpp>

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
Models with_rows(Models models, const formats::FittedRows& rows);

}  // namespace lw::validators
