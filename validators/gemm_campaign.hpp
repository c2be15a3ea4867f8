// A fuzzing campaign's bookkeeping, apart from the GPU.
#pragma once

#include <functional>
#include <vector>

#include <lanewise/runtime/children.hpp>
#include <lanewise/validators/gemm_fuzz.hpp>

namespace lw::validators::detail {

using RunCases = std::function<void(const std::vector<int>& indices, const runtime::Send&)>;

/// `prepare` sends the "machine" and the "cases". `run` sends "started" for each index that it is given, and then a
/// "status" or a "fault".
formats::Json run_campaign(const GemmFuzz& fuzz, const runtime::ChildWork& prepare, const RunCases& run);

}  // namespace lw::validators::detail
