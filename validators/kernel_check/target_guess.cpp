#include <lanewise/validators/kernel_check/target_guess.hpp>

#include <algorithm>

#include <lanewise/formats/text.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>

namespace lw::validators::kernel_check {
namespace {

using formats::contains;

/// Text that shows that a source needs the architecture that brought some form.
struct Sign {
  const char* text;
  const char* form;
  bool always = false;  ///< It counts even in a source that has no __CUDA_ARCH__.
};

/// Oldest first.
constexpr Sign signs[] = {{".e4m3.", "m16n8k32.e4m3"},
                          {".e5m2.", "m16n8k32.e5m2"},
                          {"wgmma.", "m64n8k16.f16", true},
                          {"cp.async.bulk", "cp.async.bulk", true},
                          {"__cluster_dims__", "cp.async.bulk.multicast::cluster", true},
                          {"stmatrix.", "stmatrix.x1"},
                          {"mbarrier.try_wait", "mbarrier.try_wait.parity"},
                          {"x16_p", "ldmatrix.m8n16.x1.b8x16.b4x16_p64"},
                          {".trans.shared.b8", "ldmatrix.m16n16.x1.trans.b8"},
                          {".kind::", "m16n8k32.kind::f8f6f4.e2m1"}};

}  // namespace

std::vector<Arch> candidate_archs(std::string_view source) {
  std::vector<Arch> archs(std::ranges::find(known_archs, oldest_assumed), known_archs.end());
  for (const Sign& sign : signs) {
    if (!contains(source, sign.text) || (!sign.always && !contains(source, "__CUDA_ARCH"))) continue;
    const Arch first = first_arch(parse_form(sign.form));
    std::ranges::stable_partition(archs, [first](Arch arch) { return arch.sm >= first.sm; });
  }
  return archs;
}

bool wants_other_target(const std::vector<runtime::PtxasError>& refusals) {
  return std::ranges::any_of(refusals, [](const runtime::PtxasError& one) {
    return contains(one.message, ".target") || contains(one.message, "sm_");
  });
}

}  // namespace lw::validators::kernel_check
