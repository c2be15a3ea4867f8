#include <memory>
#include <nlohmann/json.hpp>

#include <lanewise/cli/gemm_options.hpp>
#include <lanewise/cli/output.hpp>
#include <lanewise/gemm/advice.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/render/tiles.hpp>

namespace lw::cli {
namespace {

struct Options {
  OperandOptions operands;
  ChoiceOptions choices;
  std::string arch = "sm_90";
  bool compile = false;
  Output output;
};

Exit run_tiles(const Options& options) {
  const std::vector<gemm::Choice> choices = options.choices.choices();
  if (choices.size() > 1) throw BadInput("tiles examines one tile, so give each flag once.");
  const formats::Json result =
      gemm::advise(parse_arch(options.arch), options.operands.problem(), choices.front(), options.compile);
  options.output.emit(result, render::tiles_text(result, use_colour()));
  return result.at("legal") == true ? Exit::ok : Exit::check_failed;
}

Action declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  options->operands.add_to(arguments);
  options->choices.add_to(arguments);
  arguments.add("--arch", options->arch, "The target, such as sm_80");
  arguments.flag("--compile", options->compile, "Compile a legal tile too, and count its registers");
  options->output.add_to(arguments);
  arguments.examples({"lanewise tiles --dtype f32 --block 128x128x8 --thread 4x4x4",
                      "lanewise tiles --dtype bf16 --block 128x256x64 --stages 4 --arch sm_80",
                      "lanewise tiles --dtype e4m3"});
  return [options] { return run_tiles(*options); };
}

const Command command("tiles", "Whether a GEMM tile is legal, why not, and what is", declare);

}  // namespace
}  // namespace lw::cli
