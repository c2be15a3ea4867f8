#include <memory>
#include <nlohmann/json.hpp>

#include <lanewise/cli/output.hpp>
#include <lanewise/debug/check/arguments.hpp>
#include <lanewise/debug/check/build.hpp>
#include <lanewise/debug/check/check.hpp>
#include <lanewise/debug/check/report.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/support/text.hpp>

namespace lw::cli {
namespace {

struct CheckOptions {
  debug::KernelRequest request;
  std::string file;
  std::string grid;
  std::string block;
  std::string cluster;
  std::string arch;
  bool quick = false;
  Output output;
};

std::optional<emulator::Dim3> parse_size(const std::string& text, const std::string& option) {
  if (text.empty()) return std::nullopt;
  std::vector<int> sides = support::parse_integers(text, ',', 0, option);
  if (sides.size() > 3) throw BadInput(option + " takes X, X,Y or X,Y,Z.");
  sides.resize(3, 1);
  return emulator::Dim3{sides[0], sides[1], sides[2]};
}

Exit check(CheckOptions& options) {
  debug::KernelRequest& request = options.request;
  request.file = options.file;
  request.grid = parse_size(options.grid, "--grid");
  request.block = parse_size(options.block, "--block");
  request.cluster = parse_size(options.cluster, "--cluster");
  request.debug_build = !options.quick;
  if (!options.arch.empty()) request.arch = parse_arch(options.arch);
  const debug::KernelReport report = debug::check_kernel(request);
  options.output.emit(to_json(report), debug::to_text(report, use_colour()));
  if (has_errors(report.findings)) return Exit::check_failed;
  return report.limit.empty() ? Exit::ok : Exit::unavailable;
}

Action declare_check(Arguments& arguments) {
  const auto options = std::make_shared<CheckOptions>();
  debug::KernelRequest& request = options->request;
  arguments.add("file", options->file, "A .cu or .ptx file").required();
  arguments.add("--kernel", request.kernel, "Which kernel, if there are several; or an instance of a template")
      .value_name("NAME");
  arguments.add("--grid", options->grid, "In blocks").value_name("X,Y,Z");
  arguments.add("--block", options->block, "In threads").value_name("X,Y,Z");
  arguments.add("--cluster", options->cluster, "In blocks, unless the kernel says").value_name("X,Y,Z");
  arguments.add("--shared", request.shared_bytes, "Dynamic shared memory").between(0, 1 << 20).value_name("BYTES");
  arguments.add("--arch", options->arch,
                "By default " + arch_name(debug::oldest_assumed) + ", or the lowest above it that takes the kernel");
  arguments
      .add("--arg", request.arguments,
           "One for each parameter. " + debug::argument_syntax() +
               ". The names A, B, C and D declare D = A x B + C, scalars named alpha and beta scale its terms, "
               "and "
               "without D the output is C")
      .value_name("SPEC");
  arguments.add("-I", request.include_folders, "A folder of headers").value_name("DIR");
  arguments.add("-D", request.defines, "A macro").value_name("NAME=VALUE");
  arguments.add("--nvcc", request.nvcc_options, "One more option for nvcc, as in --nvcc=--use_fast_math")
      .value_name("OPTION");
  arguments.add("--sms", request.sms, "The number of SMs").between(1, 1024).value_name("N");
  arguments.add("--expect", request.expectations, "What a buffer should hold at the end").value_name("NAME=FILE");
  arguments
      .add("--rtol", request.tolerance.rtol, "Allow this share of each expected value, in place of its own roundings")
      .between(0, 1e30)
      .value_name("X");
  arguments.add("--atol", request.tolerance.atol, "Likewise, an absolute error").between(0, 1e300).value_name("X");
  arguments.add("--dump", request.dump_line, "Show the fragments and shared tiles at a line")
      .between(1, 1e9)
      .value_name("LINE");
  arguments.add("--steps", request.step_limit, "How long one block may run").between(1, 1e15);
  arguments.flag("--quick", options->quick, "Skip the -G build that finds unset variables");
  arguments.flag("--device", request.on_device, "Also run it on the GPU, and compare bits");
  options->output.add_to(arguments);
  arguments.examples(
      {"lanewise check examples/debugging/ones.cu",
       "lanewise check k.cu --block 32 --arg A=f16:16x16 --arg B=f16:16x8 --arg C=f32:16x8 --arg D=f32:16x8",
       "lanewise check gemm.cu --kernel 'gemm<64>' --grid 2,2 --block 128 --dump 57"});
  return [options] { return check(*options); };
}

const Command check_command("check", "Run a kernel without a GPU, and explain why its numbers are wrong",
                            declare_check);

}  // namespace
}  // namespace lw::cli
