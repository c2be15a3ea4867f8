#include <lanewise/inspect/forms/warp_map.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <cmath>

#include <lanewise/fragments/same_lanes.cuh>
#include <lanewise/gemm/config/flags.hpp>
#include <lanewise/gemm/config/warps.cuh>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/reference/layout_query.hpp>
#include <lanewise/support/text.hpp>

namespace lw::inspect {
namespace {

constexpr Shape largest_mapped_block{512, 512, 1024};
constexpr int most_mapped_warps = 32;

bool tiles_evenly(Shape part, Shape whole) {
  return whole.m > 0 && whole.n > 0 && whole.k > 0 && whole.m % part.m == 0 && whole.n % part.n == 0 &&
         whole.k % part.k == 0;
}

}  // namespace

WarpMap::WarpMap(const Form& form, Shape block, Shape warp)
    : form_(form), block_(block), warp_(warp), layouts_(layouts_of(form)) {
  if (!is_multiply(form)) throw BadInput("a block's map is made of multiplies; name one, such as m16n8k16.bf16.");
  if (uses_quad_pairs(form))
    throw BadInput("this form computes four separate products, so it has no one way to tile a block; try m16n8k8.f16.");
  if (!tiles_evenly(form.shape, block)) {
    throw BadInput(fmt::format("a block must be a multiple of the form's {}, and {} is not; round it up.",
                               gemm::shape_name(form.shape), gemm::shape_name(block)));
  }
  if (!tiles_evenly(form.shape, warp)) {
    throw BadInput(fmt::format("a {}'s part must be a multiple of the form's {}, and {} is not; change --warp.",
                               runs_on_warpgroup(form) ? "warpgroup" : "warp", gemm::shape_name(form.shape),
                               gemm::shape_name(warp)));
  }
  if (!tiles_evenly(warp, block) || warp.k != block.k) {
    throw BadInput(
        fmt::format("the block's M and N must be multiples of the warp's {}, with the same K, and {} is not.",
                    gemm::shape_name(warp), gemm::shape_name(block)));
  }
  const Shape most = largest_mapped_block;
  if (block.m > most.m || block.n > most.n || block.k > most.k)
    throw BadInput(
        fmt::format("no SM holds a block of {}; give one within {}.", gemm::shape_name(block), gemm::shape_name(most)));
  if (warps() > most_mapped_warps) {
    throw BadInput(fmt::format("that takes {} warps, and a block has at most {}; give a larger --warp.", warps(),
                               most_mapped_warps));
  }
}

int WarpMap::warps() const { return gemm::consumers({block_, warp_}) * lanes(form_) / warp_lanes; }

MatrixSize WarpMap::size_within(Shape shape, Operand operand) const {
  if (operand == Operand::a) return {shape.m, shape.k / form_.shape.k * stored_k(form_)};
  return {operand == Operand::b ? shape.k : shape.m, shape.n};
}

BlockFragment WarpMap::fragment_at(Operand operand, Coord at) const {
  const MatrixSize size = fragment_size(operand);
  BlockFragment fragment{.origin = {at.row - at.row % size.rows, at.col - at.col % size.cols}};
  const gemm::Tile tile{block_, warp_};
  for (int consumer = 0; consumer < gemm::consumers(tile); ++consumer) {
    const Coord origin = gemm::consumer_origin(tile, consumer);
    const bool has_row = operand == Operand::b || at.row / warp_.m == origin.row / warp_.m;
    const bool has_col = operand == Operand::a || at.col / warp_.n == origin.col / warp_.n;
    if (has_row && has_col) fragment.warps.push_back(consumer * lanes(form_) / warp_lanes);
  }
  const int down = operand == Operand::b ? at.row / size.rows : at.row % warp_.m / size.rows;
  const int across = operand == Operand::a ? at.col / size.cols : at.col % warp_.n / size.cols;
  const int index =
      operand == Operand::a ? across * (warp_.m / size.rows) + down : down * (warp_.n / size.cols) + across;
  fragment.first_register = index * registers(form_, operand);
  return fragment;
}

std::vector<WarpPlace> WarpMap::holders(Operand operand, Coord at) const {
  if (operand == Operand::b && reads_b_from_shared(form_)) return {};
  const BlockFragment fragment = fragment_at(operand, at);
  const Layout& layout = layouts_[operand];
  const Coord within = at + fragment.origin * -1;
  const int lane = index_along(layout.lane, within);
  const Place place{lane % warp_lanes, fragment.first_register + index_along(layout.reg, within),
                    index_along(layout.slot, within)};
  std::vector<WarpPlace> places;
  places.reserve(fragment.warps.size());
  for (const int first : fragment.warps) places.push_back({first + lane / warp_lanes, place});
  return places;
}

output::Colour warp_colour(int warp) { return output::palette(warp, warp / 8); }

const char* axes_of(Operand operand) {
  if (operand == Operand::a) return "m \\ k";
  return operand == Operand::b ? "k \\ n" : "m \\ n";
}

output::Position position_of(Operand operand) {
  if (operand == Operand::a) return output::Position::left;
  return operand == Operand::b ? output::Position::top : output::Position::product;
}

namespace {

/// Pixels for each element along m and n, and along k, such that the product fits a screen.
std::pair<double, double> overview_scales(Shape block) {
  const int depth = std::min(block.k, 64);
  const double scale = std::min({7.0, 1100.0 / (block.n + depth), 640.0 / (block.m + depth)});
  return {scale, scale * depth / block.k};
}

/// Whether a cell holds the followed element, or a part of the row or column that it meets.
bool is_on_path(Operand operand, Coord first, MatrixSize size, BlockElement followed) {
  const bool same_row = followed.at.row >= first.row && followed.at.row < first.row + size.rows;
  const bool same_col = followed.at.col >= first.col && followed.at.col < first.col + size.cols;
  if (operand == followed.operand) return same_row && same_col;
  if (operand != Operand::d && followed.operand != Operand::d) return false;
  return operand == Operand::a || followed.operand == Operand::a ? same_row : same_col;
}

output::Cell overview_cell(const WarpMap& map, Operand operand, Coord first, MatrixSize size) {
  const std::string part =
      fmt::format("{}[{}][{}]", reference::title(operand), output::range_label(first.row, size.rows),
                  output::range_label(first.col, size.cols));
  const std::string of_a = fmt::format("of-a-{}", first.row);
  const std::string of_b = fmt::format("of-b-{}", first.col);
  const std::string own = operand == Operand::a ? of_a : of_b;
  output::Cell cell{"B", output::palette(7, 2), part + ": in shared memory", own, "fed-" + own};
  if (operand == Operand::d) {
    cell.groups = fmt::format("fed-{} fed-{}", of_a, of_b);
    cell.lights = of_a + ' ' + of_b;
  }
  const std::vector<WarpPlace> holders = map.holders(operand, first);
  if (holders.empty()) return cell;
  std::vector<int> warps(holders.size());
  std::ranges::transform(holders, warps.begin(), &WarpPlace::warp);
  const int reg = holders[0].place.reg;
  const int last_reg = map.holders(operand, first + Coord{size.rows - 1, size.cols - 1})[0].place.reg;
  cell.label = fmt::format("w{}{}:r{}", warps[0], warps.size() > 1 ? "+" : "", reg);
  cell.colour = warps.size() > 1 ? output::palette(warps[0], 3) : warp_colour(warps[0]);
  cell.detail = fmt::format("{}: warp {}, registers {}", part, support::as_ranges(warps, "-").text,
                            output::range_label(reg, last_reg - reg + 1));
  return cell;
}

}  // namespace

output::Section overview_section(const WarpMap& map, Operand operand, std::optional<BlockElement> followed) {
  const Form& form = map.form();
  const MatrixSize whole = map.extent(operand);
  MatrixSize size = map.fragment_size(operand);
  // wgmma repeats the fragments of an m16n8 mma.
  if (operand != Operand::b) size.rows = size.rows * warp_lanes / lanes(form);
  if (operand != Operand::a) size.cols = 8;
  output::Grid grid = output::make_grid(axes_of(operand), output::range_labels(whole.rows, size.rows),
                                        output::range_labels(whole.cols, size.cols));
  const auto [scale, k_scale] = overview_scales(map.block());
  grid.cell_width = static_cast<int>(std::ceil(operand == Operand::a ? k_scale * form.shape.k : scale * size.cols));
  grid.cell_height = static_cast<int>(std::ceil((operand == Operand::b ? k_scale : scale) * size.rows));
  for (int i = 0; i < grid.rows() * grid.cols(); ++i) {
    const Coord first{i / grid.cols() * size.rows, i % grid.cols() * size.cols};
    grid.cells[i] = overview_cell(map, operand, first, size);
    grid.cells[i].marked = followed && is_on_path(operand, first, size, *followed);
  }
  return {.title = reference::title(operand), .grid = std::move(grid), .position = position_of(operand)};
}

}  // namespace lw::inspect
