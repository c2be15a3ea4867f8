#include <memory>
#include <nlohmann/json.hpp>

#include <lanewise/cli/output.hpp>
#include <lanewise/debug/check/arguments.hpp>
#include <lanewise/debug/check/build.hpp>
#include <lanewise/debug/check/check.hpp>
#include <lanewise/debug/check/report.hpp>
#include <lanewise/debug/program/program.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/support/text.hpp>

namespace lw::cli {
namespace {

struct CheckOptions {
  debug::ProgramRequest program;
  std::vector<std::string> files;
  std::string grid;
  std::string block;
  std::string cluster;
  std::string arch;
  bool quick = false;
  bool run = false;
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
  debug::ProgramRequest& program = options.program;
  debug::KernelRequest& request = program.options;
  const bool runs_host_code = options.run || !program.call.empty();
  // As with any command, a file's name may follow `--`.
  if (options.files.empty() && !runs_host_code) options.files = std::exchange(program.arguments, {});
  if (options.files.empty()) throw BadInput("name a file to check.");
  if (!runs_host_code && options.files.size() > 1)
    throw BadInput("check takes one file, unless --run or --call builds a program.");
  if (!options.run && !program.arguments.empty())
    throw BadInput("the arguments after -- are for a program, which needs --run.");
  if (options.run && request.arguments.size() + request.expectations.size() > 0)
    throw BadInput("--run takes no --arg or --expect, since the program makes its own buffers; --call does.");
  for (std::size_t i = 1; options.run && i < options.files.size(); ++i) {
    if (std::error_code ignored; !std::filesystem::exists(options.files[i], ignored))
      throw BadInput("there is no file " + options.files[i] + ". The program's own arguments go after --.");
  }
  program.files.assign(options.files.begin(), options.files.end());
  request.file = options.files[0];
  request.grid = parse_size(options.grid, "--grid");
  request.block = parse_size(options.block, "--block");
  request.cluster = parse_size(options.cluster, "--cluster");
  request.debug_build = !options.quick;
  if (!options.arch.empty()) request.arch = parse_arch(options.arch);
  const debug::KernelReport report = runs_host_code ? debug::check_program(program) : debug::check_kernel(request);
  options.output.emit(to_json(report), debug::to_text(report, use_colour()));
  if (has_errors(report.findings)) return Exit::check_failed;
  return report.limit.empty() ? Exit::ok : Exit::unavailable;
}

Action declare_check(Arguments& arguments) {
  const auto options = std::make_shared<CheckOptions>();
  debug::ProgramRequest& program = options->program;
  debug::KernelRequest& request = program.options;
  arguments.add("file", options->files, "A .cu or .ptx file; or for --run, all the sources or a built program");
  arguments.take_rest(program.arguments);
  const Argument run =
      arguments.flag("--run", options->run, "Run the whole program, with the arguments that follow --");
  const Argument call = arguments.add("--call", program.call, "Call a launcher, with the buffers that --arg names")
                            .value_name("CODE")
                            .excludes(run);
  // Host code says all this itself.
  const auto for_one_kernel = [&](Argument argument) { argument.excludes(run).excludes(call); };
  arguments.flag("--whole", program.is_whole, "With --run or --call: sample and skip nothing, however long it takes");
  arguments
      .add("--timeout", program.silence_seconds, "With --run or --call: how long host code may run without a CUDA call")
      .between(0.1, 1e9)
      .value_name("SECONDS");
  arguments.add("--kernel", request.kernel, "Which kernel, if there are several; or an instance of a template")
      .value_name("NAME");
  for_one_kernel(arguments.add("--grid", options->grid, "In blocks").value_name("X,Y,Z"));
  for_one_kernel(arguments.add("--block", options->block, "In threads").value_name("X,Y,Z"));
  for_one_kernel(arguments.add("--cluster", options->cluster, "In blocks, unless the kernel says").value_name("X,Y,Z"));
  for_one_kernel(
      arguments.add("--shared", request.shared_bytes, "Dynamic shared memory").between(0, 1 << 20).value_name("BYTES"));
  arguments.add("--arch", options->arch,
                "By default " + arch_name(debug::oldest_assumed) +
                    ", or for a program sm_90, unless the source asks for another");
  arguments
      .add("--arg", request.arguments,
           "One for each parameter. " + debug::argument_syntax() +
               ". The names A, B, C and D declare D = A x B + C, scalars named alpha and beta scale its terms, "
               "and "
               "without D the output is C")
      .value_name("SPEC")
      .one_at_a_time();
  arguments.add("-I", request.include_folders, "A folder of headers").value_name("DIR").one_at_a_time();
  arguments.add("-D", request.defines, "A macro").value_name("NAME=VALUE").one_at_a_time();
  arguments.add("--nvcc", request.nvcc_options, "One more option for nvcc, as in --nvcc=--use_fast_math")
      .value_name("OPTION")
      .one_at_a_time();
  arguments.add("--sms", request.sms, "The number of SMs").between(1, 1024).value_name("N");
  arguments.add("--expect", request.expectations, "What a buffer should hold at the end")
      .value_name("NAME=FILE")
      .one_at_a_time();
  arguments
      .add("--rtol", request.tolerance.rtol, "Allow this share of each expected value, in place of its own roundings")
      .between(0, 1e30)
      .value_name("X");
  arguments.add("--atol", request.tolerance.atol, "Likewise, an absolute error").between(0, 1e300).value_name("X");
  for_one_kernel(arguments.add("--dump", request.dump_line, "Show the fragments and shared tiles at a line")
                     .between(1, 1e9)
                     .value_name("LINE"));
  arguments.add("--steps", request.step_limit, "How long one block may run").between(1, 1e15);
  arguments.flag("--quick", options->quick, "Skip the -G build that finds unset variables");
  for_one_kernel(arguments.flag("--device", request.on_device, "Also run it on the GPU, and compare bits"));
  options->output.add_to(arguments);
  arguments.examples(
      {"lanewise check --run examples/debugging/tiled_gemm.cu",
       "lanewise check gemm.cu --call 'launch(A, B, C, 256, 256, 64)' --arg A=f16:256x64 --arg B=f16:64x256 --arg "
       "C=f32:256x256",
       "lanewise check k.cu --block 32 --arg A=f16:16x16 --arg B=f16:16x8 --arg C=f32:16x8 --arg D=f32:16x8",
       "lanewise check gemm.cu --kernel 'gemm<64>' --grid 2,2 --block 128 --dump 57"});
  return [options] { return check(*options); };
}

const Command check_command("check", "Run a program or a kernel without a GPU, and explain why its numbers are wrong",
                            declare_check);

}  // namespace
}  // namespace lw::cli
