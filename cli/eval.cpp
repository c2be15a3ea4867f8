#include <fmt/core.h>
#include <memory>
#include <nlohmann/json.hpp>

#include <lanewise/cli/output.hpp>
#include <lanewise/formats/evaluation.hpp>
#include <lanewise/formats/files.hpp>
#include <lanewise/formats/integers.hpp>
#include <lanewise/formats/text.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/render/explanation.hpp>
#include <lanewise/validators/executor.hpp>

namespace lw::cli {
namespace {

struct Options {
  std::string form;
  std::string arch;
  std::map<Operand, std::string> paths;
  int selector = 0;
  bool registers = false;
  bool device = false;
  int gpu = 0;
  std::string explain;
  Output output;
};

Arch chosen_arch(const Options& options, const Form& form) {
  constexpr Arch hopper{90};
  if (options.arch.empty()) return supports(hopper, form) ? hopper : first_arch(form);
  const Arch arch = parse_arch(options.arch);
  require_support(form, arch);
  return arch;
}

/// The GPU that --device asks for, once it is known to take the form and to be what --arch says.
std::unique_ptr<validators::Executor> open_gpu(const Options& options, const Form& form) {
  auto gpu = validators::gpu_executor(options.gpu);
  const Arch arch = gpu->arch();
  if (!supports(arch, form))
    throw Unavailable("this GPU cannot run that form: " + unsupported_reason(form, arch) + ".");
  if (!options.arch.empty() && parse_arch(options.arch) != arch) {
    throw Unavailable(
        fmt::format("this GPU is {}, not {}; leave out --arch or --device.", target_name(arch), options.arch));
  }
  return gpu;
}

Coord parse_element(const std::string& text) {
  const std::vector<int> numbers = formats::parse_integers(text, ',', 0, "--explain");
  if (numbers.size() == 2) return {numbers[0], numbers[1]};
  if (numbers.size() == 3) return {numbers[1], numbers[2], numbers[0]};
  throw BadInput(fmt::format("--explain takes ROW,COL, or MATRIX,ROW,COL in a batch, not {}.", formats::excerpt(text)));
}

void save(const std::filesystem::path& path, const formats::Array& d, const formats::Json& result) {
  const std::filesystem::path extension = path.extension();
  formats::write_file_atomically(path, extension == ".json"  ? formats::to_text(result)
                                       : extension == ".csv" ? formats::to_array_text(d, ",")
                                       : extension == ".txt" ? formats::to_array_text(d)
                                                             : formats::to_npy(d));
}

Exit evaluate(const Options& options) {
  const Form form = parse_form(options.form);
  const auto gpu = options.device ? open_gpu(options, form) : nullptr;
  const Arch arch = gpu ? gpu->arch() : chosen_arch(options, form);
  const reference::Model model = reference::model_for(form, arch);
  std::map<Operand, formats::Array> arrays;
  for (const auto& [operand, path] : options.paths) {
    if (!path.empty()) arrays[operand] = formats::read_array(path);
  }
  const formats::Evaluation evaluation({model, reference::plain_issue(form, {.selector = options.selector})}, arrays,
                                       options.registers ? formats::View::registers : formats::View::matrices);
  const auto on_gpu = [&](const reference::Evaluator& evaluator, std::span<const reference::RawOperands> batch) {
    return validators::run_raw(*gpu, validators::MultiplyHarness(model, evaluator.issue()), batch);
  };
  const formats::Array d = gpu ? evaluation.run(on_gpu) : evaluation.run();

  const std::string& out = options.output.path;
  formats::Json result = gpu ? formats::make_result("eval", gpu->source(), gpu->machine())
                             : formats::make_result("eval", formats::Source::model);
  result.update({{"form", spelling(form)},
                 {"arch", target_name(arch)},
                 {"numerics", render::numerics_json(form, arch)},
                 {"type", name(form.d)},
                 {"shape", d.shape}});
  if (out.empty() ? options.output.json : out.ends_with(".json")) result["d"] = render::array_json(d);
  std::string origin = gpu ? "the GPU, " + gpu->machine().gpu : "the host model of " + target_name(arch);
  if (!gpu && !reference::is_known(arch)) {
    origin += fmt::format(" (unknown, so taken as {})", reference::architecture_name(arch));
  }
  std::string text = fmt::format("# {}, from {}\n", spelling(form), origin);
  if (!options.explain.empty()) {
    const Coord element = parse_element(options.explain);
    const reference::Trace trace = evaluation.trace(element);
    result["explanation"] = render::explanation_json(form, element, trace);
    text += fmt::format("# {}\n\n{}", render::numerics_text(form, arch),
                        render::explanation_text(form, model.numerics, element, trace));
  } else if (out.empty() && !options.output.json) {
    text += formats::to_array_text(d);
  }
  if (!out.empty()) {
    save(out, d, result);
    if (out == "/dev/stdout") return Exit::ok;
    text += fmt::format("Wrote D, {}, to {}.\n", formats::shape_text(d.shape), out);
  }
  print(options.output.json ? formats::to_text(result) : text);
  return Exit::ok;
}

Action declare(Arguments& arguments) {
  auto options = std::make_shared<Options>();
  const auto file = [&](const char* flag, Operand operand, const char* help) {
    return arguments.add(flag, options->paths[operand], help).value_name("FILE");
  };
  arguments.add("form", options->form, "An mma or wgmma form, such as m16n8k16.bf16").required();
  arguments.add("--arch", options->arch, "Whose arithmetic; sm_90 if it takes the form, else the first that does");
  file("--a", Operand::a, "A, MxK, as .npy or text. An unsigned array holds a float type's bit patterns").required();
  file("--b", Operand::b, "B, KxN").required();
  file("--c", Operand::c, "C, MxN; zero if left out");
  file("--meta", Operand::metadata, "A sparse form's 4-bit metadata entries; A is then its stored half");
  file("--scale-a", Operand::scale_a, "A block-scaled form's factors for each row of A");
  file("--scale-b", Operand::scale_b, "A block-scaled form's factors for each column of B");
  arguments.add("--selector", options->selector, "Which lanes supply the metadata");
  arguments.flag("--registers", options->registers, "Files are uint32 [trials, lanes, registers], but for wgmma's B");
  const auto explain = arguments.add("--explain", options->explain, "Show how the model gets one element of D")
                           .value_name("[MATRIX,]ROW,COL");
  arguments.flag("--device", options->device, "Give the GPU's result in place of the model's").excludes(explain);
  arguments.add("--gpu", options->gpu, "Which GPU --device uses").value_name("N");
  options->output.add_to(arguments, "Save D: as text if the name ends in .txt, .csv or .json, else as .npy");
  arguments.examples({"lanewise eval m16n8k16.bf16 --a a.npy --b b.npy --out d.npy",
                      "lanewise eval m16n8k16.f16 --arch sm_80 --a a.txt --b b.txt --explain 3,5"});
  return [options] { return evaluate(*options); };
}

const Command command("eval", "Compute the bits that a tensor core gives for your matrices", declare);

}  // namespace
}  // namespace lw::cli
