#include <lanewise/inspect/maps/block.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include <lanewise/fragments/descriptor.cuh>
#include <lanewise/fragments/matrix_move_for.cuh>
#include <lanewise/gemm/config/flags.hpp>
#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/inspect/forms/layout_map.hpp>
#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/text.hpp>

namespace lw::inspect {
namespace {

constexpr Operand block_operands[] = {Operand::a, Operand::b, Operand::d};
constexpr int tallest_box = 256;

FilledTile kernel_stage(const gemm::Config& config, Operand operand) {
  const SharedTile tile = gemm::stage_tile(config, operand);
  if (gemm::uses_tma(config.pipeline)) return {.tile = tile, .box_lines = gemm::box_lines(config, operand)};
  return {tile, gemm::threads(config), config.tile.copy_bytes};
}

/// As the GEMM's, which takes fewer types and sizes.
FilledTile usual_stage(const WarpMap& warps, Operand operand, Order order) {
  const Form& form = warps.form();
  const Type type = element_type(form, operand);
  const auto [rows, cols] = warps.extent(operand);
  const bool whole_slabs =
      runs_on_warpgroup(form) && operand == Operand::b && order == Order::row && warps.warp().n == cols;
  const SharedTile dense = shared_tile(rows, whole_slabs ? round_up(cols, widest_swizzle_bytes * 8 / bits(type)) : cols,
                                       container_bits(form) == bits(type) ? type : Type::b8, order);
  const char* const matrix = operand == Operand::a ? "A" : "B";
  if (dense.line_bytes() % chunk_bytes != 0) {
    throw BadInput(fmt::format("{}'s lines would be {} bytes long, and copies move {}; give a larger block.", matrix,
                               dense.line_bytes(), chunk_bytes));
  }
  const SharedTile tile = dense.swizzled(std::gcd(dense.line_bytes(), widest_swizzle_bytes));
  if (!runs_on_warpgroup(form)) return {tile, warps.warps() * warp_lanes};
  if (major_of(tile, operand) == Major::mn && !can_transpose(form))
    throw BadInput(fmt::format("wgmma reads this type's {} only with k contiguous; give --layout tn.", matrix));
  int box_lines = tile.lines();
  while (box_lines > tallest_box) box_lines /= 2;
  return {.tile = tile, .box_lines = box_lines};
}

output::Facts block_facts(const BlockMap& map) {
  const WarpMap& warps = map.warps;
  const FilledTile& a = map.a;
  const Form& form = warps.form();
  const Shape block = warps.block();
  const Shape warp = warps.warp();
  output::Facts facts{
      {"block",
       fmt::format("{}x{}x{}, by {} warp{}; each {} has {}x{} of D", block.m, block.n, block.k, warps.warps(),
                   warps.warps() == 1 ? "" : "s", runs_on_warpgroup(form) ? "warpgroup" : "warp", warp.m, warp.n)},
      {"copies", a.box_lines != 0 ? "by TMA. Warps count from the first that multiplies"
                                  : fmt::format("{} bytes at a time, by all {} threads", a.copy_bytes, a.threads)}};
  if (map.b.tile.cols > block.n)
    facts.emplace_back("padding",
                       fmt::format("B's stage is {} columns wide, and wgmma reads {}", map.b.tile.cols, block.n));
  if (is_sparse(form)) facts.emplace_back("sparse", "A's columns are the stored ones, and its metadata is not drawn");
  if (is_block_scaled(form)) facts.emplace_back("scales", "the scale factors are not drawn");
  return facts;
}

void require_answerable(BlockMap& map) {
  if (map.operand == Operand::c) map.operand = Operand::d;
  if (map.operand && std::ranges::count(block_operands, *map.operand) == 0)
    throw BadInput("a block's map has the operands a, b and d; leave out --block for the others.");
  if (map.lane && (*map.lane < 0 || *map.lane >= warp_lanes))
    throw BadInput("in a block's map, lanes count within each warp: 0-31.");
  if (const std::optional<BlockElement> followed = map.followed()) {
    const auto [rows, cols] = map.warps.extent(followed->operand);
    if (followed->at.row < rows && followed->at.col < cols) return;
    throw BadInput(fmt::format("the block's {} is {}x{}, so it has no element {},{}.",
                               reference::title(followed->operand), rows, cols, followed->at.row, followed->at.col));
  }
}

std::string holders_text(const std::vector<WarpPlace>& holders) {
  std::vector<int> warps(holders.size());
  std::ranges::transform(holders, warps.begin(), &WarpPlace::warp);
  const Place place = holders.at(0).place;
  return fmt::format("warp{} {}: lane {}, register {}, slot {}", warps.size() > 1 ? "s" : "", fmt::join(warps, ", "),
                     place.lane, place.reg, place.slot);
}

/// The lane whose address makes an ldmatrix read this element.
int address_lane(const BlockMap& map, BlockElement element, const FragmentRead& read) {
  const int line = map.stage(element.operand).tile.order == Order::row ? element.at.row : element.at.col;
  return map.warps.holders(element.operand, element.at).at(0).place.reg % read.matrices * 8 + line % 8;
}

/// Calls `visit(warp and place, coord)` for what the question selects of an operand.
template <class Visit>
void each_holding(const BlockMap& map, Operand operand, Visit visit) {
  const auto [rows, cols] = map.warps.extent(operand);
  for (int i = 0; i < rows * cols; ++i) {
    const Coord at{i / cols, i % cols};
    if (map.element && at != *map.element) continue;
    for (const WarpPlace& holder : map.warps.holders(operand, at)) {
      if (!map.lane || holder.place.lane == *map.lane) visit(holder, at);
    }
  }
}

std::vector<Operand> chosen_operands(const BlockMap& map) {
  if (map.operand || map.element) return {map.operand.value_or(Operand::d)};
  return {std::begin(block_operands), std::end(block_operands)};
}

}  // namespace

std::optional<BlockElement> BlockMap::followed() const {
  if (!element) return std::nullopt;
  return BlockElement{operand.value_or(Operand::d), *element};
}

BlockMap block_map(const reference::LayoutQuery& query, const BlockQuery& tile) {
  const Form& form = query.form;
  if (query.matrix) throw BadInput("a block has one product; leave out --matrix.");
  const Shape block = tile.block.value_or(tile.warp.value_or(form.shape));
  const Shape usual{std::gcd(block.m, 64), runs_on_warpgroup(form) ? block.n : std::gcd(block.n, 64), block.k};
  const WarpMap warps(form, block, tile.warp.value_or(usual));
  BlockMap map{warps,
               usual_stage(warps, Operand::a, tile.a_order),
               usual_stage(warps, Operand::b, tile.b_order),
               spelling(form),
               {},
               query.operand,
               query.lane,
               query.element};
  map.facts = block_facts(map);
  require_answerable(map);
  return map;
}

bool has_block_map(const gemm::Config& config) {
  return !is_one_of(config.pipeline, gemm::PipelineKind::simt, gemm::PipelineKind::tcgen05);
}

BlockMap block_map(const gemm::Config& config) {
  const WarpMap warps(gemm::multiply_form(config), config.tile.block, config.tile.warp);
  BlockMap map{warps, kernel_stage(config, Operand::a), kernel_stage(config, Operand::b), gemm::kernel_name(config)};
  map.facts = block_facts(map);
  map.facts.emplace(map.facts.begin(), "form", spelling(gemm::issued_form(config)));
  if (config.exchanged())
    map.facts.emplace_back("exchanged", "this A is your B transposed, and this D your D transposed");
  if (gemm::teams(config) > 1) map.facts.emplace_back("teams", "a second set of warps takes every other tile");
  return map;
}

output::Document outline_document(const gemm::Config& config) {
  const gemm::Tile& tile = config.tile;
  const int group = gemm::consumer_lanes(config) / warp_lanes;
  output::Grid grid = output::make_grid(axes_of(Operand::d), output::range_labels(tile.block.m, tile.warp.m),
                                        output::range_labels(tile.block.n, tile.warp.n));
  grid.cell_width = 3 * tile.warp.n;
  grid.cell_height = 3 * tile.warp.m;
  for (int i = 0; i < gemm::consumers(tile); ++i) {
    const Coord origin = gemm::consumer_origin(tile, i);
    const std::string warps = output::range_label(i * group, group);
    grid.at(origin.row / tile.warp.m, origin.col / tile.warp.n) = {"w" + warps, warp_colour(i), "warp " + warps};
  }
  return {gemm::kernel_name(config),
          {{"block", gemm::shape_name(tile.block)}},
          {{.title = "D", .notes = {"The warps that store each part."}, .grid = grid},
           memory_section(kernel_stage(config, Operand::a), "A"),
           memory_section(kernel_stage(config, Operand::b), "B")}};
}

FragmentRead fragment_read(const BlockMap& map, Operand operand, Coord origin) {
  const Form& form = map.warps.form();
  const SharedTile& tile = map.stage(operand).tile;
  if (runs_on_warpgroup(form))
    return {"wgmma", 0, fmt::format("{:#018x}", descriptor_of(tile, operand, 0, origin).encode())};
  const Geometry g = geometry(form, operand);
  if (!moves_as_matrices(g, tile)) return {"ld.shared"};
  // Small fragments share an ldmatrix with their neighbours along m or n.
  const int neighbours = operand == Operand::a ? map.warps.warp().m / g.rows : map.warps.warp().n / g.cols;
  const Form load = matrix_move_for(Family::ldmatrix, g, tile, neighbours * registers(g));
  return {fmt::format("ldmatrix.x{}{}", load.count, load.trans ? ".trans" : ""), load.count};
}

output::Facts path_of(const BlockMap& map, BlockElement element) {
  const auto [operand, at] = element;
  const std::vector<WarpPlace> holders = map.warps.holders(operand, at);
  output::Facts path{{"element", fmt::format("{}[{}][{}]", reference::title(operand), at.row, at.col)}};
  if (operand == Operand::d) {
    path.emplace_back("held by", holders_text(holders));
    path.emplace_back("fed by", fmt::format("row {} of A, and column {} of B", at.row, at.col));
    return path;
  }
  const FilledTile& stage = map.stage(operand);
  const int offset = stage.tile.offset(at);
  path.emplace_back("copied by", stage.copier_text(at));
  path.emplace_back("stored at", fmt::format("byte {} of the tile, in bank {}; {} before the swizzle", offset,
                                             bank_of(offset), stage.tile.unswizzled_offset(at)));
  const FragmentRead read = fragment_read(map, operand, map.warps.fragment_at(operand, at).origin);
  std::string how = read.instruction;
  if (read.matrices != 0) how += fmt::format(", from the address that lane {} gives", address_lane(map, element, read));
  if (!read.descriptor.empty()) how += ", through the descriptor " + read.descriptor;
  path.emplace_back("read by", how);
  if (!holders.empty()) path.emplace_back(read.descriptor.empty() ? "held by" : "if loaded", holders_text(holders));
  path.emplace_back("feeds",
                    operand == Operand::a ? fmt::format("row {} of D", at.row) : fmt::format("column {} of D", at.col));
  return path;
}

output::Document to_document(const BlockMap& map) {
  output::Document document{map.title, map.facts};
  if (map.lane) {
    output::Table table({{"element"}, {"warp"}, {"register"}, {"slot"}});
    for (const Operand operand : chosen_operands(map)) {
      each_holding(map, operand, [&](const WarpPlace& holder, Coord at) {
        table.add({fmt::format("{}[{}][{}]", reference::title(operand), at.row, at.col), std::to_string(holder.warp),
                   std::to_string(holder.place.reg), std::to_string(holder.place.slot)});
      });
    }
    document.sections.push_back({.title = fmt::format("Lane {} of each warp", *map.lane), .table = table});
    return document;
  }
  const std::optional<BlockElement> followed = map.followed();
  document.facts.emplace_back(
      "key", "w2:r8 is warp 2's registers from 8 on; w2+ is also held by other warps. T5 is lane or thread 5.");
  if (followed) {
    output::Section& steps = document.sections.emplace_back();
    const output::Facts path = path_of(map, *followed);
    steps.title = "The path of " + path[0].second;
    for (std::size_t i = 1; i < path.size(); ++i)
      steps.notes.push_back(fmt::format("{}. {} {}", i, path[i].first, path[i].second));
    steps.position = output::Position::corner;
  }
  const std::vector<Operand> chosen = chosen_operands(map);
  for (const Operand operand : block_operands) {
    if (followed || std::ranges::count(chosen, operand) != 0)
      document.sections.push_back(overview_section(map.warps, operand, followed));
  }
  for (const Operand operand : chosen) {
    if (!has_operand(map.warps.form(), operand)) continue;
    document.sections.push_back(fragment_section(map.warps.form(), operand, map.element));
  }
  for (const Operand operand : chosen) {
    if (operand != Operand::d)
      document.sections.push_back(memory_section(map.stage(operand), reference::title(operand), map.element));
  }
  return document;
}

std::string to_json_text(const BlockMap& map) {
  const auto sides = [](Shape shape) { return support::Json{shape.m, shape.n, shape.k}; };
  support::Json json = output::make_result("layout", output::Source::model);
  json.update({{"form", spelling(map.warps.form())},
               {"block", sides(map.warps.block())},
               {"warp", sides(map.warps.warp())},
               {"warps", map.warps.warps()}});
  if (const std::optional<BlockElement> followed = map.followed()) {
    for (const auto& [step, text] : path_of(map, *followed)) json["path"][step] = text;
  }
  // As a tree of JSON values, so many entries would take several times as long.
  std::string text = support::to_text(json);
  text.resize(text.rfind("\n}"));
  const char* separator = "";
  const auto entry = [&](const std::string& fields) {
    text.append(std::exchange(separator, ",")) += "\n      {" + fields + '}';
  };
  const auto member = [&](const char* key, const std::vector<Operand>& operands, const auto& add_entries) {
    text += fmt::format(",\n  \"{}\": {{", key);
    for (const Operand operand : operands) {
      text += fmt::format("{}\n    \"{}\": [", operand == operands[0] ? "" : ",", name(operand));
      separator = "";
      add_entries(operand);
      text += "\n    ]";
    }
    text += "\n  }";
  };
  std::vector<Operand> staged = chosen_operands(map);
  std::vector<Operand> held = staged;
  std::erase(staged, Operand::d);
  std::erase_if(held, [&](Operand operand) { return !has_operand(map.warps.form(), operand); });
  member("shared", staged, [&](Operand operand) {
    const FilledTile& stage = map.stage(operand);
    for (const Coord at : map.element ? std::vector{*map.element} : stage.copies()) {
      const int offset = stage.tile.offset(at);
      entry(fmt::format(R"("row": {}, "col": {}, "offset": {}, "bank": {}, "{}": {})", at.row, at.col, offset,
                        bank_of(offset), stage.box_lines == 0 ? "thread" : "box", stage.copier(at)));
    }
  });
  member("operands", held, [&](Operand operand) {
    each_holding(map, operand, [&](const WarpPlace& holder, Coord at) {
      entry(fmt::format(R"("warp": {}, "lane": {}, "register": {}, "slot": {}, "row": {}, "col": {})", holder.warp,
                        holder.place.lane, holder.place.reg, holder.place.slot, at.row, at.col));
    });
  });
  return text + "\n}\n";
}

std::string to_csv(const BlockMap& map) {
  std::string csv = "operand,warp,lane,register,slot,row,col\n";
  for (const Operand operand : chosen_operands(map)) {
    each_holding(map, operand, [&](const WarpPlace& holder, Coord at) {
      csv += fmt::format("{},{},{},{},{},{},{}\n", name(operand), holder.warp, holder.place.lane, holder.place.reg,
                         holder.place.slot, at.row, at.col);
    });
  }
  return csv;
}

}  // namespace lw::inspect
