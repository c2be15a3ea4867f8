#include <memory>
#include <nlohmann/json.hpp>
#include <tuple>

#include <lanewise/cli/document_output.hpp>
#include <lanewise/cli/gemm_options.hpp>
#include <lanewise/gemm/dispatch/dispatch.hpp>
#include <lanewise/inspect/maps/pages.hpp>
#include <lanewise/inspect/tiles.hpp>
#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/ptx_atoms/h100.cuh>
#include <lanewise/support/text.hpp>

namespace lw::cli {
namespace {

struct TilesFlags {
  OperandOptions operands;
  ChoiceOptions choices;
  std::string arch = arch_name(h100_arch);
  std::string shape;
  std::optional<int> batches;
  int sm_count = h100_sms;
  bool compile = false;
  Output output;
};

void draw_kernel(const gemm::Config& config, const std::string& path) {
  const DocumentOutput picture{{.path = path}};
  if (!inspect::has_block_map(config)) return picture.emit({[&](bool) { return inspect::outline_document(config); }});
  const inspect::BlockMap map = inspect::block_map(config);
  picture.emit(
      {.document = [&](bool) { return inspect::to_document(map); }, .page = [&] { return inspect::block_page(map); }});
}

Exit run_tiles(const TilesFlags& options) {
  const std::vector<gemm::Choice> choices = options.choices.choices();
  if (choices.size() > 1) throw BadInput("tiles examines one tile, so give each flag once.");
  const Arch arch = parse_arch(options.arch);
  gemm::Problem problem = options.operands.problem();
  if (!options.shape.empty()) {
    const std::vector<int> sides = support::parse_extents(options.shape, 3, "--shape");
    std::tie(problem.m, problem.n, problem.k) = std::tuple(sides[0], sides[1], sides[2]);
    problem.batches = options.batches.value_or(1);
  } else if (options.batches) {
    throw BadInput("--batches counts the products of --shape, so give that too.");
  } else if (problem.f32tc) {
    problem.k = gemm::least_split_k;
  }
  const inspect::TileAdvice advice = options.shape.empty()
                                         ? inspect::advise(arch, problem, choices.front(), options.compile)
                                         : inspect::advise_for_shape(gemm::imagined_device(arch, options.sm_count),
                                                                     problem, choices.front(), options.compile);
  const bool draws = names_picture(options.output.path);
  const Output output = draws ? Output{.json = options.output.json} : options.output;
  output.emit(inspect::to_result(advice), inspect::tiles_text(advice, use_colour()));
  if (draws && advice.kernel) draw_kernel(advice.kernel->config, options.output.path);
  if (draws && !advice.kernel) tell("only a legal tile is drawn, so nothing was saved.");
  return advice.legal() ? Exit::ok : Exit::check_failed;
}

Action declare_tiles(Arguments& arguments) {
  const auto options = std::make_shared<TilesFlags>();
  options->operands.add_to(arguments);
  options->choices.add_to(arguments);
  arguments.add("--arch", options->arch, "The target, such as sm_80");
  arguments.add("--shape", options->shape, "Show the kernel that this problem would get, untuned").value_name("MxNxK");
  arguments.add("--batches", options->batches, "Products of that shape");
  arguments.add("--sms", options->sm_count, "The SMs of the GPU that --shape is for").between(1, 4096);
  arguments.flag("--compile", options->compile, "Compile a legal tile too, and count its registers");
  options->output.draws = true;
  options->output.add_to(arguments, "Draw the kernel as .html, .svg or .png, or else save the result as JSON");
  arguments.examples({"lanewise tiles --dtype f32 --block 128x128x8 --thread 4x4x4",
                      "lanewise tiles --dtype bf16 --block 128x256x64 --stages 4 --arch sm_80",
                      "lanewise tiles --dtype e4m3", "lanewise tiles --shape 3000x5000x2000"});
  return [options] { return run_tiles(*options); };
}

const Command tiles_command("tiles", "Whether a GEMM tile is legal, why not, and what is", declare_tiles);

}  // namespace
}  // namespace lw::cli
