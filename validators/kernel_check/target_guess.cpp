#include <lanewise/validators/kernel_check/target_guess.hpp>

#include <algorithm>
#include <regex>
#include <set>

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

/// The oldest architecture on the newer side of each test of __CUDA_ARCH__, such as 90 for `>= 900` or `< 900`.
std::set<int> guarded_archs(std::string_view source) {
  static const std::regex test(
      R"(__CUDA_ARCH(?:_SPECIFIC|_FAMILY_SPECIFIC)?__[\s)]*([<>=]=?)[\s(]*(\d{2,3})\d\b|__CUDA_ARCH_FEAT_SM(\d{2,3})_)");
  std::set<int> archs;
  for (std::size_t at = source.find("__CUDA_ARCH"); at != std::string_view::npos;
       at = source.find("__CUDA_ARCH", at + 1)) {
    const std::string text(source.substr(at, 64));
    std::smatch found;
    if (!std::regex_search(text, found, test, std::regex_constants::match_continuous)) continue;
    const int sm = std::stoi(found[found[3].matched ? 3 : 2]);
    // An upper limit beyond Hopper mostly keeps wgmma from the GPUs that lack it.
    if (sm <= 90 || !found[1].str().starts_with('<')) archs.insert(is_one_of(found[1].str(), ">", "<=") ? sm + 1 : sm);
  }
  return archs;
}

}  // namespace

std::vector<Arch> candidate_archs(std::string_view source) {
  std::vector<Arch> archs(std::ranges::find(known_archs, oldest_assumed), known_archs.end());
  // The newest guarded code goes first, but the emulator knows Hopper's better than Blackwell's.
  const std::set<int> guards = guarded_archs(source);
  int newest = 0;
  for (const int sm : guards) newest = sm <= 90 || (newest < 90 && !contains(source, "tcgen05")) ? sm : newest;
  if (is_one_of(newest, 86, 87)) archs.insert(archs.begin(), Arch{newest});
  std::ranges::stable_partition(archs, [newest](Arch arch) { return arch.sm >= newest; });
  for (const Sign& sign : signs) {
    if (!contains(source, sign.text) || (!sign.always && !contains(source, "__CUDA_ARCH"))) continue;
    const Arch first = first_arch(parse_form(sign.form));
    std::ranges::stable_partition(archs, [first](Arch arch) { return arch.sm >= first.sm; });
  }
  if (!guards.empty() && *guards.begin() <= oldest_assumed.sm) archs.push_back(oldest_assembled);
  return archs;
}

bool does_nothing(const emulator::Program& program) {
  const bool stops = program.uses("trap") || program.uses("brkpt") ||
                     std::ranges::count(program.functions, "__assertfail", &emulator::Function::name) != 0;
  return std::ranges::none_of(program.code, [&](const emulator::Instruction& in) {
    if (is_one_of(in.space, emulator::Space::param, emulator::Space::local)) return false;
    const auto starts = [&](std::string_view word) { return in.text.starts_with(word); };
    return std::ranges::any_of(std::array{"st.", "stmatrix", "atom", "red", "cp.", "wmma.store", "sust", "multimem"},
                               starts) ||
           (starts("call") && !stops);
  });
}

bool wants_other_target(const std::vector<runtime::PtxasError>& refusals) {
  return std::ranges::any_of(refusals, [](const runtime::PtxasError& one) {
    return contains(one.message, ".target") || contains(one.message, "sm_");
  });
}

}  // namespace lw::validators::kernel_check
