#include <lanewise/render/descriptor_document.hpp>

#include <fmt/core.h>
#include <map>
#include <nlohmann/json.hpp>

#include <lanewise/fragments/banks.cuh>
#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/render/form_summary.hpp>
#include <lanewise/render/swizzle_names.hpp>

namespace lw::render {
namespace {

Cell chunk_cell(const DescriptorAnswer& answer, const Chunk& chunk) {
  const bool k_major = answer.query.major == Major::k;
  const int elements = 8 * chunk_bytes / container_bits(answer.query.form);
  const std::string label =
      fmt::format("{}{} k{}", answer.query.operand == Operand::a ? 'm' : 'n',
                  range_label(chunk.mn, k_major ? 1 : elements), range_label(chunk.k, k_major ? elements : 1));
  const int line = k_major ? chunk.mn : chunk.k;
  const std::string group = fmt::format("line-{}", line);
  return {label, palette((k_major ? chunk.k : chunk.mn) / elements, line / 8 % 2 * 2),
          fmt::format("{} at byte {}", label, chunk.address), group, group};
}

Section picture(const DescriptorAnswer& answer) {
  constexpr std::size_t most_rows = 64;
  std::map<int, std::vector<Chunk>> by_row;
  for (const Chunk& chunk : answer.chunks) by_row[chunk.address / wavefront_bytes].push_back(chunk);
  Section section{.title = "Shared memory",
                  .notes = {"Each cell is 16 bytes. Rows that hold none of the operand are left out."}};
  if (by_row.size() > most_rows) {
    section.notes.push_back(
        fmt::format("These are the first {} rows of {}; --json has all.", most_rows, by_row.size()));
    by_row.erase(std::next(by_row.begin(), most_rows), by_row.end());
  }
  Grid& grid = section.grid.emplace(make_grid("byte", {}, {}));
  for (int byte = 0; byte < wavefront_bytes; byte += chunk_bytes) grid.col_labels.push_back(fmt::format("+{}", byte));
  for (const auto& [row, chunks] : by_row) {
    grid.row_labels.push_back(std::to_string(row * wavefront_bytes));
    grid.cells.resize(grid.cells.size() + grid.cols());
    for (const Chunk& chunk : chunks) {
      grid.at(grid.rows() - 1, (chunk.address & (wavefront_bytes - 1)) / chunk_bytes) = chunk_cell(answer, chunk);
    }
  }
  return section;
}

std::string offset_fact(const DescriptorAnswer& answer, bool leading) {
  const Descriptor& descriptor = answer.descriptor;
  const int bytes = leading ? descriptor.leading_offset : descriptor.stride_offset;
  const bool k_major = answer.query.major == Major::k;
  const char* mn = answer.query.operand == Operand::a ? "m" : "n";
  const bool over_lines = leading == Descriptor::exchanges_offsets(answer.query.major, descriptor.swizzle_bytes);
  const int step = over_lines ? 8 : 8 * descriptor.swizzle_bytes / container_bits(answer.query.form);
  const bool along_k = over_lines != k_major;
  const bool used = step < (along_k ? answer.k_extent : answer.mn_extent);
  return fmt::format("{} bytes (field {}): {}", bytes, descriptor_field(bytes),
                     used ? fmt::format("steps {} by {}", along_k ? "k" : mn, step) : "unused by this operand");
}

}  // namespace

Document to_document(const DescriptorAnswer& answer) {
  const DescriptorQuery& query = answer.query;
  const Descriptor& descriptor = answer.descriptor;
  Document document{
      "Descriptor " + hex(descriptor),
      {{"operand", fmt::format("{} of {}, {}-major", title(query.operand), spelling(query.form),
                               query.major == Major::k ? "K" : "MN")},
       {"start", fmt::format("byte {} (field {})", descriptor.start, descriptor_field(descriptor.start))},
       {"LBO", offset_fact(answer, true)},
       {"SBO", offset_fact(answer, false)},
       {"base offset", std::to_string(descriptor.base_offset)},
       {"swizzle", fmt::format("{} (field {})", swizzle_name(descriptor.swizzle_bytes), descriptor.mode())}},
      {picture(answer)}};
  for (const std::string& warning : answer.warnings) document.facts.emplace_back("warning", warning);
  if (!answer.tma) return document;
  Section& verdict = document.sections.emplace_back();
  verdict.title = fmt::format("The {}x{} TMA box with swizzle {} {}", query.box->inner, query.box->outer,
                              swizzle_name(query.box->swizzle_bytes), answer.tma->agrees ? "agrees" : "does not agree");
  verdict.notes = {"By the model, " + answer.tma->reason + '.'};
  for (const std::string& fix : answer.tma->fixes) verdict.notes.push_back("Fix: " + fix + '.');
  return document;
}

formats::Json to_json(const DescriptorAnswer& answer) {
  const Descriptor& descriptor = answer.descriptor;
  formats::Json json = formats::make_result("descriptor", formats::Source::model);
  json.update({{"form", spelling(answer.query.form)},
               {"operand", name(answer.query.operand)},
               {"major", name(answer.query.major)},
               {"descriptor", hex(descriptor)},
               {"start", descriptor.start},
               {"leading_offset", descriptor.leading_offset},
               {"stride_offset", descriptor.stride_offset},
               {"base_offset", descriptor.base_offset},
               {"swizzle", swizzle_name(descriptor.swizzle_bytes)},
               {"warnings", answer.warnings}});
  if (const auto& tma = answer.tma) {
    json["tma"] = {{"agrees", tma->agrees}, {"reason", tma->reason}, {"fixes", tma->fixes}};
    if (tma->matching_descriptor) json["tma"]["matching_descriptor"] = hex(*tma->matching_descriptor);
  }
  for (const auto [mn, k, address] : answer.chunks)
    json["chunks"].push_back({{"mn", mn}, {"k", k}, {"address", address}});
  return json;
}

}  // namespace lw::render
