#include <fmt/core.h>

#include <lanewise/fragments/layouts.cuh>
#include <lanewise/inspect/emit/example.hpp>
#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/packing.hpp>

namespace lw::inspect::detail {
namespace {

constexpr const char* move_definitions = R"cuda(
constexpr int MATRICES = $count, ROWS = $rows, COLS = $cols;
using Element = $type;

struct Problem {
  Element in[MATRICES][ROWS][COLS];
  Element out[MATRICES][ROWS][COLS];
};

// `slot` counts the elements in a register from its low bits.
__global__ void kernel(Problem* p) {
  const int lane = threadIdx.x;
  $body
}

void prepare(Problem& p) {
  for (auto& matrix : p.in) {
    for (auto& row : matrix) {
      for (Element& element : row) element = 1 + std::rand() % $largest;
    }
  }
}

int count_wrong(const Problem& p) {
  int wrong = 0;
  for (int matrix = 0; matrix < MATRICES; ++matrix) {
    for (int row = 0; row < ROWS; ++row) {
      for (int col = 0; col < COLS; ++col) wrong += p.out[matrix]$out != p.in[matrix][row][col];
    }
  }
  return wrong;
}
)cuda";

constexpr const char* declare_tile = R"cuda(
// Each of the first MATRICES * ROWS lanes supplies the address of one 16-byte row. The others' addresses are ignored.
__shared__ alignas(16) Element tile[MATRICES][ROWS][COLS];
const int my_matrix = lane / ROWS % MATRICES, my_row = lane % ROWS;
Element* const my_line = tile[my_matrix][my_row];
const auto address = uint32_t(__cvta_generic_to_shared(my_line));)cuda";

constexpr const char* load_body = R"cuda($tile
if (lane < MATRICES * ROWS) {
  $fill_line
}
__syncwarp();

uint32_t d[$registers];
$instruction

// Each lane puts back what it received, where the layout says that it came from.
$scatter)cuda";

constexpr const char* store_body = R"cuda($tile

$gather
$instruction
__syncwarp();

if (lane < MATRICES * ROWS) memcpy(p->out[my_matrix][my_row], my_line, 16);)cuda";

constexpr const char* transpose_body = R"cuda($gather
uint32_t d[1];
$instruction

// The result has the layout of the source, so storing it alike gives the transposed matrix.
$scatter)cuda";

constexpr const char* pack_line =
    R"cuda(// Sixteen $bits-bit elements lie side by side, and padding follows. ldmatrix widens each to a byte.
memset(my_line, 0, 16);
for (int bit = 0; bit < 16 * $bits; ++bit) {
  my_line[bit / 8] |= (p->in[my_matrix][my_row][bit / $bits] >> bit % $bits & 1) << bit % 8;
})cuda";

std::string instruction(const Form& form) {
  AsmOperands operands;
  const int count = registers(form, Operand::d);
  std::string text = spelling(form) + ' ';
  if (form.family == Family::ldmatrix) {
    text += operands.add_array("=r", "d", count);
    text += ", [" + operands.add("r", "address") + ']';
  } else if (form.family == Family::stmatrix) {
    text += '[' + operands.add("r", "address") + "], ";
    text += operands.add_array("r", "a", count);
  } else {
    text += operands.add("=r", "d[0]");
    text += ", " + operands.add("r", "a[0]");
  }
  return guarded(form, operands.statement({text}));
}

std::string move_body(const Form& form) {
  const Operand operand = form.family == Family::movmatrix ? Operand::a : Operand::d;
  const std::string at = fmt::format("[{}][row][col]", form.count > 1 ? "matrix" : "0");
  const int count = registers(form, operand);
  const int width = bits(form.d);
  const std::map<std::string, std::string> values{
      {"tile", declare_tile},
      {"registers", std::to_string(count)},
      {"instruction", instruction(form)},
      {"fill_line", form.packing == Packing::none ? "memcpy(my_line, p->in[my_matrix][my_row], 16);"
                                                  : fill(pack_line, {{"bits", std::to_string(stored_bits(form))}})},
      {"gather",
       fmt::format("uint32_t a[{}] = {{}};\n", count) +
           for_each_element(form, operand, fmt::format("a[reg] |= uint32_t(p->in{}) << {} * slot;", at, width))},
      {"scatter", for_each_element(form, operand, fmt::format("p->out{} = Element(d[reg] >> {} * slot);", at, width))}};
  if (form.family == Family::movmatrix) return fill(transpose_body, values);
  return fill(form.family == Family::ldmatrix ? load_body : store_body, values);
}

}  // namespace

ExampleParts matrix_move_example(const Form& form) {
  const Geometry g = geometry(form, Operand::d);
  const bool transposes = form.family == Family::movmatrix;
  return {.purpose = transposes ? "One warp transposes a matrix in its registers."
                                : "One warp moves matrices between shared memory and its registers.",
          .definitions = fill(move_definitions, {{"count", std::to_string(g.matrices)},
                                                 {"rows", std::to_string(g.rows)},
                                                 {"cols", std::to_string(g.cols)},
                                                 {"type", fmt::format("uint{}_t", g.bits)},
                                                 {"body", move_body(form)},
                                                 {"largest", std::to_string((1 << stored_bits(form)) - 1)},
                                                 {"out", transposes ? "[col][row]" : "[row][col]"}}),
          .launch = "kernel<<<1, 32>>>(on_device);"};
}

}  // namespace lw::inspect::detail
