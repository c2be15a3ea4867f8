#include <array>
#include <memory>
#include <nlohmann/json.hpp>

#include <lanewise/cli/document_output.hpp>
#include <lanewise/inspect/forms/feeds.hpp>
#include <lanewise/inspect/forms/layout.hpp>
#include <lanewise/inspect/forms/layout_map.hpp>
#include <lanewise/inspect/forms/tcgen05_layout.hpp>
#include <lanewise/inspect/maps/pages.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/ptx_atoms/tcgen05/catalogue.hpp>
#include <lanewise/support/text.hpp>
#include <lanewise/validators/discovery/layouts.hpp>

namespace lw::cli {
namespace {

struct LayoutOptions {
  reference::LayoutQuery query;
  std::string form;
  std::string arch;
  std::string operand;
  std::string element;
  std::string scale_a = "0,0";
  std::string scale_b = "0,0";
  std::string block;
  std::string warp;
  std::string orders = "tn";
  std::string feeds;
  bool device = false;
  int gpu = 0;
  DocumentOutput output;
};

template <class Pair>
Pair parse_pair(const std::string& text, const char* flag) {
  const std::vector<int> numbers = support::parse_integers(text, ',', 2, flag);
  return {numbers[0], numbers[1]};
}

reference::LayoutQuery query_of(const LayoutOptions& options) {
  reference::LayoutQuery query = options.query;
  query.form = parse_form(options.form);
  if (!options.arch.empty()) require_support(query.form, parse_arch(options.arch));
  if (!options.operand.empty()) query.operand = reference::parse_operand(options.operand);
  if (!options.element.empty()) query.element = parse_pair<Coord>(options.element, "--element");
  query.immediates.scale_a = parse_pair<ScaleSelector>(options.scale_a, "--scale-a");
  query.immediates.scale_b = parse_pair<ScaleSelector>(options.scale_b, "--scale-b");
  return query;
}

void require_whole_operands(const LayoutOptions& options) {
  if (options.query.lane || options.query.matrix || !options.element.empty())
    throw BadInput("that format describes whole operands; leave out --lane, --element and --matrix.");
}

Exit discover(const LayoutOptions& options, const reference::LayoutQuery& query) {
  const validators::LayoutFinding finding = validators::discover_layouts_on(options.gpu, query.form, query.immediates);
  options.output.emit({[&](bool interactive) { return inspect::to_document(query, finding, interactive); },
                       [&] { return support::to_text(inspect::to_json(query, finding)); },
                       [&] { return inspect::to_csv(query, finding); }});
  return finding.differences.empty() ? Exit::ok : Exit::check_failed;
}

/// Tensor memory has no thread to select, so the flag may leave that out.
int scale_byte(const std::string& text, const char* flag) {
  const std::vector<int> numbers = support::parse_integers(text, ',', 0, flag);
  if (numbers.size() == 1 || (numbers.size() == 2 && numbers[1] == 0)) return numbers[0];
  throw BadInput(std::string(flag) + " takes only a byte for tcgen05, from 0 to 3.");
}

Exit tensor_memory_layout(const LayoutOptions& options) {
  inspect::TensorQuery query{.form = tcgen05::parse_form(options.form),
                             .options = {.selector = options.query.immediates.selector,
                                         .scale_a_byte = scale_byte(options.scale_a, "--scale-a"),
                                         .scale_b_byte = scale_byte(options.scale_b, "--scale-b")},
                             .lane = options.query.lane};
  if (query.form.op == tcgen05::Op::mma) query.form = tcgen05::parse_multiply(options.form);
  if (!options.arch.empty()) require_support(query.form, parse_arch(options.arch));
  if (options.query.matrix) throw BadInput("a tcgen05 form has one matrix; leave out --matrix.");
  if (!options.operand.empty()) query.operand = reference::parse_operand(options.operand);
  if (!options.element.empty()) query.element = parse_pair<Coord>(options.element, "--element");
  inspect::TensorAnswer answer = inspect::answer(query);
  if (options.device) inspect::discover(answer, *validators::gpu_executor(options.gpu));
  options.output.emit({[&](bool interactive) { return inspect::to_document(answer, interactive); },
                       [&] { return inspect::to_json_text(answer); },
                       [&] { return inspect::to_csv(answer); },
                       {},
                       [&](inspect::Notation notation) {
                         require_whole_operands(options);
                         return export_text({inspect::register_layout(query.form)}, notation);
                       }});
  return answer.differences.empty() ? Exit::ok : Exit::check_failed;
}

std::optional<Shape> optional_shape(const std::string& text, const char* flag) {
  if (text.empty()) return std::nullopt;
  const std::vector<int> sides = support::parse_extents(text, 3, flag);
  return Shape{sides[0], sides[1], sides[2]};
}

Exit block_layout(const LayoutOptions& options) {
  const auto order = [&](int which) { return options.orders[which] == 't' ? Order::row : Order::col; };
  const inspect::BlockMap map = inspect::block_map(
      query_of(options),
      {optional_shape(options.block, "--block"), optional_shape(options.warp, "--warp"), order(0), order(1)});
  options.output.emit({[&](bool) { return inspect::to_document(map); }, [&] { return inspect::to_json_text(map); },
                       [&] { return inspect::to_csv(map); }, [&] { return inspect::block_page(map); }});
  return Exit::ok;
}

Exit layout_feeds(const LayoutOptions& options) {
  const inspect::Feeding feeding = inspect::feeding(query_of(options).form, parse_form(options.feeds));
  options.output.emit({[&](bool) { return inspect::to_document(feeding); },
                       [&] { return support::to_text(inspect::to_json(feeding)); }});
  return Exit::ok;
}

Exit layout(const LayoutOptions& options) {
  const bool of_block = !options.block.empty() || !options.warp.empty();
  if (tcgen05::is_meant(options.form) || tcgen05::is_meant(options.feeds)) {
    if (!of_block && options.feeds.empty()) return tensor_memory_layout(options);
    throw BadInput("--block, --warp and --feeds are for mma and wgmma, whose sums are in registers.");
  }
  if (of_block) return block_layout(options);
  if (options.orders != "tn") throw BadInput("--layout says how a block's A and B are stored; add --block.");
  if (!options.feeds.empty()) return layout_feeds(options);
  const reference::LayoutAnswer answer = reference::answer(query_of(options));
  if (options.device) return discover(options, answer.query);
  const auto exported = [&](inspect::Notation notation) {
    require_whole_operands(options);
    std::vector<inspect::OperandLayout> operands;
    for (const reference::OperandMap& map : answer.operands)
      operands.push_back(inspect::operand_layout(answer.query.form, map.operand, map.layout));
    return export_text(operands, notation);
  };
  options.output.emit({[&](bool interactive) { return inspect::to_document(answer, interactive); },
                       [&] { return inspect::to_json_text(answer); },
                       [&] { return inspect::to_csv(answer); },
                       {},
                       exported});
  return Exit::ok;
}

Action declare_layout(Arguments& arguments) {
  const auto options = std::make_shared<LayoutOptions>();
  arguments.add("form", options->form, "A PTX opcode, or a short form such as m16n8k16.bf16").names_forms().required();
  const std::array parts{
      arguments.add("--operand", options->operand, "Only a, b, c, d, meta, scale_a or scale_b"),
      arguments.add("--lane", options->query.lane, "What this lane holds; 0-127 for wgmma and tcgen05.mma"),
      arguments.add("--element", options->element, "Who holds this element and, for D, what feeds it")
          .value_name("R,C"),
      arguments.add("--matrix", options->query.matrix, "Only this matrix, where a form has several")};
  const std::array selectors{
      arguments.add("--selector", options->query.immediates.selector, "The sparsity selector"),
      arguments.add("--scale-a", options->scale_a, "The selector of A's scale factors").value_name("BYTE,THREAD"),
      arguments.add("--scale-b", options->scale_b, "The selector of B's scale factors").value_name("BYTE,THREAD")};
  arguments.add("--arch", options->arch, "Refuse the form unless this target takes it");
  const Argument device =
      arguments.flag("--device", options->device, "Discover the maps on the GPU, and compare them with the model's");
  Argument block =
      arguments.add("--block", options->block, "Map a whole block's tile").value_name("MxNxK").excludes(device);
  Argument warp = arguments.add("--warp", options->warp, "A warp's part of it, or for wgmma a warpgroup's")
                      .value_name("MxNxK")
                      .excludes(device);
  arguments.add("--layout", options->orders, "How the block's A and B are stored: t is row-major")
      .one_of({"tn", "nn", "nt", "tt"});
  Argument feeds = arguments.add("--feeds", options->feeds, "Whether D can be this form's A with no shuffle")
                       .value_name("FORM")
                       .names_forms()
                       .excludes(device)
                       .excludes(block)
                       .excludes(warp);
  for (const Argument& part : parts) feeds.excludes(part);
  for (const Argument& selector : selectors) {
    for (Argument* view : {&block, &warp, &feeds}) view->excludes(selector);
  }
  arguments.gpu(options->gpu, "Which GPU --device uses");
  options->output.add_to(arguments, true);
  arguments.examples({"lanewise layout m16n8k16.bf16", "lanewise layout m16n8k16.f16 --operand a --element 9,3",
                      "lanewise layout ldmatrix.m8n8.x4.trans.b16 --lane 5",
                      "lanewise layout m16n8k32.s8 --out map.html",
                      "lanewise layout m16n8k16.bf16 --block 128x128x32 --warp 64x32x32 --out block.html",
                      "lanewise layout HMMA.16816.F32 --operand a --format cute",
                      "lanewise layout m64n64k16.bf16 --feeds m64n128k16.bf16", "lanewise layout m16n8k16.f16 --device",
                      "lanewise layout tcgen05.mma.m64n32k16.bf16", "lanewise layout tcgen05.ld.16x256b.x2"});
  return [options] { return layout(*options); };
}

const Command layout_command("layout", "Show which lane and register hold each element of a form's operands",
                             declare_layout);

}  // namespace
}  // namespace lw::cli
