#include <lanewise/render/bank_document.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <nlohmann/json.hpp>

#include <lanewise/render/swizzle_names.hpp>

namespace lw::render {
namespace {

std::string flag_value(XorSwizzle swizzle) {
  if (swizzle.is_hardware()) return swizzle_name(Swizzle{swizzle.bits}.bytes());
  return fmt::format("{},{},{}", swizzle.bits, swizzle.base, swizzle.shift);
}

std::string expression(XorSwizzle swizzle) {
  return fmt::format("offset ^ ((offset >> {}) & {:#x})", swizzle.shift, swizzle.mask());
}

formats::Json swizzle_json(XorSwizzle swizzle) {
  return {{"name", flag_value(swizzle)},
          {"bits", swizzle.bits},
          {"base", swizzle.base},
          {"shift", swizzle.shift},
          {"expression", expression(swizzle)}};
}

Grid bank_grid(const WarpAccess& access, const Schedule& plan) {
  const int width = lanes_per_phase(access);
  const int banks = ceil_div(access.bytes, bank_bytes);
  Grid grid = make_grid("wavefront \\ bank", range_labels(plan.wavefronts), range_labels(bank_count, banks));
  int rows_used = 0;
  for (int lane = 0, first_row = 0; lane < warp_lanes; ++lane) {
    if (lane % width == 0) first_row = rows_used;
    if (!access.is_active(lane)) continue;
    const int row = first_row + plan.turn[lane];
    rows_used = std::max(rows_used, row + 1);
    Cell& cell = grid.at(row, access.address[lane] / bank_bytes % bank_count / banks);
    if (cell.label.empty()) {
      cell = {std::to_string(lane), palette(plan.turn[lane] == 0 ? 0 : 1, 1)};
    } else if (!cell.label.ends_with('+')) {
      cell.label += '+';
    }
    cell.detail += fmt::format("lane {} at byte {}. ", lane, access.address[lane]);
  }
  return grid;
}

void add_cures(Facts& facts, const BankAnswer& answer) {
  facts.emplace_back("padding", answer.padding
                                    ? fmt::format("--pad {} is conflict-free: rows {} bytes apart, no swizzle",
                                                  *answer.padding, answer.query.stride + *answer.padding)
                                    : "none is conflict-free");
  facts.emplace_back("swizzle", answer.swizzle ? fmt::format("--swizzle {} is conflict-free: {}, no padding",
                                                             flag_value(*answer.swizzle), expression(*answer.swizzle))
                                               : "no single XOR is conflict-free");
}

}  // namespace

Document to_document(const BankAnswer& answer) {
  const BankQuery& query = answer.query;
  const Schedule plan = schedule(answer.access);
  const bool on_tile = query.addresses.empty();
  Document document{fmt::format("{}, {} bytes a lane", query.instruction, answer.access.bytes)};
  if (on_tile) {
    document.facts.emplace_back(
        "tile", fmt::format("rows {} bytes apart, swizzle {}, {} lane{} in each row", query.stride + query.padding,
                            flag_value(query.swizzle), *query.lanes_per_row, *query.lanes_per_row == 1 ? "" : "s"));
  }
  document.facts.emplace_back("wavefronts", plan.ways <= 1
                                                ? fmt::format("{}: conflict-free, by the model", plan.wavefronts)
                                                : fmt::format("{} where {} would do: {}-way conflicts, by the model",
                                                              plan.wavefronts, plan.phases, plan.ways));
  if (on_tile && plan.ways > 1) add_cures(document.facts, answer);
  document.sections.push_back(
      {.title = "Which lane uses which bank",
       .notes = {fmt::format("Lanes are served {} at a time. A + marks lanes that share a word.",
                             lanes_per_phase(answer.access))},
       .grid = bank_grid(answer.access, plan)});
  return document;
}

formats::Json to_json(const BankAnswer& answer) {
  const BankQuery& query = answer.query;
  const Schedule plan = schedule(answer.access);
  formats::Json json = formats::make_result("banks", formats::Source::model);
  json.update({{"access", query.instruction},
               {"bytes", answer.access.bytes},
               {"wavefronts", plan.wavefronts},
               {"ideal", plan.phases},
               {"ways", plan.ways},
               {"conflict_free", plan.ways <= 1}});
  for (int lane = 0; lane < warp_lanes; ++lane) {
    if (answer.access.is_active(lane)) json["addresses"].push_back(answer.access.address[lane]);
  }
  if (!query.addresses.empty()) return json;
  json["tile"] = {{"stride", query.stride},
                  {"padding", query.padding},
                  {"lanes_per_row", *query.lanes_per_row},
                  {"swizzle", swizzle_json(query.swizzle)}};
  json["fix"] = {{"padding", answer.padding ? formats::Json(*answer.padding) : nullptr},
                 {"swizzle", answer.swizzle ? swizzle_json(*answer.swizzle) : nullptr}};
  return json;
}

}  // namespace lw::render
