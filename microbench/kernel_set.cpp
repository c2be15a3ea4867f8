#include <lanewise/microbench/kernel_set.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <set>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/parallel.hpp>

namespace lw::microbench {
namespace {

using Done = std::function<void(std::size_t, const BuiltKernel&, Listing)>;

/// Each module pays for parsing the headers and starting the disassembler, and large ones leave cores idle.
constexpr std::size_t fewest_in_module = 4;
constexpr std::size_t most_in_module = 48;
constexpr const char* wait_limit = "-DLW_WAIT_LIMIT_CYCLES=4000000000LL";

std::string name_of(std::size_t position) { return fmt::format("probe_{}", position); }

runtime::Source source_for(std::span<const ProbeKernel> kernels, std::span<const std::size_t> chosen, Arch target) {
  std::set<std::string> headers;
  for (const std::size_t index : chosen) headers.insert(kernels[index].header);
  std::string text;
  for (const std::string& header : headers) text += fmt::format("#include <lanewise/microbench/{}>\n", header);
  text += "using namespace lw;\nusing namespace lw::microbench;\n";
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const ProbeKernel& kernel = kernels[chosen[i]];
    text += fmt::format(
        "extern \"C\" __global__ void __launch_bounds__({}, 1) {}(const __grid_constant__ ProbeLaunch launch) {{\n"
        "  {}(launch);\n}}\n",
        kernel.most_threads, name_of(i), kernel.call);
  }
  return {.text = text, .target = target, .options = {wait_limit}, .name = "probes.cu"};
}

BuiltKernel not_built(const runtime::CompileError& error) {
  for (const runtime::PtxasError& refusal : runtime::ptxas_errors(error.log())) {
    if (!refusal.fatal) return {.error = "the compiler does not take it: " + refusal.message, .lacking = true};
  }
  return {.error = error.what()};
}

/// A module that does not compile is halved until the kernels at fault stand alone.
void build_module(std::span<const ProbeKernel> kernels, std::span<const std::size_t> chosen, Arch target,
                  const Done& done) {
  std::shared_ptr<const runtime::Binary> binary;
  try {
    binary = std::make_shared<runtime::Binary>(runtime::compile(source_for(kernels, chosen, target)));
  } catch (const runtime::CompileError& error) {
    if (chosen.size() == 1) return done(chosen.front(), not_built(error), {});
    build_module(kernels, chosen.first(chosen.size() / 2), target, done);
    build_module(kernels, chosen.subspan(chosen.size() / 2), target, done);
    return;
  }
  runtime::Disassembly sass;
  std::string unread;
  try {
    sass = runtime::disassemble(*binary);
  } catch (const Unavailable& reason) {
    unread = reason.what();
  }
  for (std::size_t i = 0; i < chosen.size(); ++i) done(chosen[i], {binary, name_of(i), unread}, sass[name_of(i)]);
}

}  // namespace

void build_kernels(std::span<const ProbeKernel> kernels, Arch target, const Done& done) {
  const std::size_t even_share = ceil_div<std::size_t>(kernels.size(), runtime::usable_cores());
  const std::size_t size = std::clamp(even_share, fewest_in_module, most_in_module);
  // Neighbours cost alike, so runs of them, which share a form, are dealt out in turn.
  std::vector<std::vector<std::size_t>> modules(ceil_div(kernels.size(), size));
  for (std::size_t i = 0; i < kernels.size(); ++i) modules[i / fewest_in_module % modules.size()].push_back(i);
  runtime::parallel_for(modules.size(), [&](std::size_t i) { build_module(kernels, modules[i], target, done); });
}

}  // namespace lw::microbench
