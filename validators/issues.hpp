// The ways in which the suite issues a multiply: selectors, negations, sources, majors and swizzles.
#pragma once

#include <string>
#include <vector>

#include <lanewise/reference/evaluator.hpp>
#include <lanewise/validators/check_launch.cuh>

namespace lw::validators {

/// Each needs an instruction of its own in the check kernel, so one branch varies several immediates at once.
std::vector<Branch> standard_branches(const Form& form);

/// The plainest comes first. Recordings name them by position: only ever append.
std::vector<reference::Issue> standard_issues(const Form& form);

Branch branch_of(const reference::Issue& issue);

/// `branch`, for a kernel's source.
std::string branch_expression(const Branch& branch);

std::string describe(const Form& form, const reference::Issue& issue);

}  // namespace lw::validators
