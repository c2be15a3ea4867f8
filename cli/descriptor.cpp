#include <memory>
#include <nlohmann/json.hpp>

#include <lanewise/cli/document_output.hpp>
#include <lanewise/inspect/shared_memory/descriptor.hpp>
#include <lanewise/inspect/shared_memory/swizzle_names.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/reference/layout_query.hpp>
#include <lanewise/support/text.hpp>

namespace lw::cli {
namespace {

struct DescriptorOptions {
  inspect::DescriptorQuery query;
  std::string word;
  std::string form = "m64n64k16.f16";
  std::string operand = "b";
  std::string major = name(Major::k);
  std::string swizzle;
  std::string box;
  std::string box_swizzle;
  std::optional<int> box_address;
  DocumentOutput output;
};

std::optional<inspect::TmaBox> box_of(const DescriptorOptions& options) {
  if (options.box.empty() && options.box_swizzle.empty() && !options.box_address) return std::nullopt;
  if (options.box.empty() || options.box_swizzle.empty()) throw BadInput("give both --tma-box and --tma-swizzle.");
  const std::vector<int> sides = support::parse_integers(options.box, 'x', 2, "--tma-box");
  return inspect::TmaBox{sides[0], sides[1], inspect::parse_swizzle_bytes(options.box_swizzle), options.box_address};
}

Exit descriptor(DescriptorOptions& options) {
  inspect::DescriptorQuery& query = options.query;
  query.form = parse_form(options.form);
  query.operand = reference::parse_operand(options.operand);
  query.major = options.major == name(Major::k) ? Major::k : Major::mn;
  query.box = box_of(options);
  if (!options.word.empty()) query.word = support::parse_unsigned(options.word, "a 64-bit descriptor");
  if (!options.swizzle.empty()) query.swizzle_bytes = inspect::parse_swizzle_bytes(options.swizzle);
  const inspect::DescriptorAnswer answer = inspect::answer(query);
  options.output.emit(
      {[&](bool) { return inspect::to_document(answer); }, [&] { return support::to_text(inspect::to_json(answer)); }});
  return answer.tma && !answer.tma->agrees ? Exit::check_failed : Exit::ok;
}

Action declare_descriptor(Arguments& arguments) {
  const auto options = std::make_shared<DescriptorOptions>();
  inspect::DescriptorQuery& query = options->query;
  Argument word = arguments.add("descriptor", options->word, "The 64 bits to decode; without them, one is built");
  arguments.add("--form", options->form, "The wgmma that reads the operand");
  arguments.add("--operand", options->operand, "a or b");
  arguments.add("--major", options->major, "The index that is contiguous").one_of({name(Major::k), name(Major::mn)});
  word.excludes(arguments.add("--swizzle", options->swizzle, "none, 32, 64 or 128; by default the box's, or 128"));
  word.excludes(arguments.add("--start", query.start, "The start address").value_name("BYTES"));
  word.excludes(arguments.add("--lbo", query.leading_offset, "The leading byte offset").value_name("BYTES"));
  word.excludes(arguments.add("--sbo", query.stride_offset, "The stride byte offset").value_name("BYTES"));
  word.excludes(arguments.add("--base-offset", query.base_offset, "The 128-byte line where the swizzle starts, 0-7"));
  arguments.add("--tma-box", options->box, "A TMA box to compare with, in elements").value_name("INNERxOUTER");
  arguments.add("--tma-swizzle", options->box_swizzle, "The tensor map's swizzle: none, 32, 64 or 128");
  arguments.add("--tma-address", options->box_address, "Where the first box lands").value_name("BYTES");
  options->output.add_to(arguments, false);
  arguments.examples({"lanewise descriptor --form m64n128k16.bf16 --swizzle 64",
                      "lanewise descriptor 0x4000004000010040",
                      "lanewise descriptor 0x4000004000010040 --tma-box 64x64 --tma-swizzle 128"});
  return [options] { return descriptor(*options); };
}

const Command descriptor_command("descriptor",
                                 "Build, decode and draw a wgmma descriptor, and compare it with a TMA box",
                                 declare_descriptor);

}  // namespace
}  // namespace lw::cli
