#include <cstdio>

#include <lanewise/fragments/layouts.cuh>
#include <lanewise/ptx_atoms/lookup.hpp>

int main() try {
  const lw::Coord at = lw::layouts_of(lw::parse_form("m16n8k16.bf16"))[lw::Operand::a](5, 3, 1);
  std::printf("%d,%d\n", at.row, at.col);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
