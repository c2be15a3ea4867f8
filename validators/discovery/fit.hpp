// The search for accumulation parameters that explain what an executor answered.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <lanewise/reference/trace.hpp>
#include <lanewise/validators/result/numerics.hpp>

namespace lw::validators::detail {

struct Observation {
  Form form;
  reference::DotProduct dot;
  reference::Bits result = 0;
};

/// Of forms that share a row of the model.
struct Observations {
  std::vector<Observation> simple;  ///< Few terms, of ordinary size. They guide the search to the right structure.
  std::vector<Observation> all;
};

struct Fit {
  reference::Numerics numerics;
  std::vector<std::size_t> missed;  ///< The observations that it does not explain.
  bool from_hint = false;
};

using Group = std::vector<std::string_view>;

/// Parameters that mask one another's effects, and so are varied together. The search varies no others.
std::vector<Group> groups_of(const reference::Numerics& numerics, const Form& form);

bool explains(const reference::Numerics& numerics, std::span<const Observation> observations);

/// Searches from neutral values. `hints` are further places to start from, should that fail.
Fit fit_numerics(const Observations& observations, std::span<const reference::Numerics> hints);

/// The parameters of `numerics`, each with the other values that explain the observations as well.
std::vector<FoundParameter> found_parameters(const reference::Numerics& numerics,
                                             std::span<const Observation> observations);

}  // namespace lw::validators::detail
