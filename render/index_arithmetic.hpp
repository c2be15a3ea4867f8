#pragma once

#include <string>
#include <vector>

#include <lanewise/fragments/layout.cuh>

namespace lw::render {

/// A C++ expression and the name of what it computes.
struct Formula {
  std::string name;
  std::string expression;
};

/// `row`, `col` and, if there are several, `matrix`, in terms of `lane`, `reg` and `slot`. Where a selector leaves
/// some lanes or slots out, `holds` says which take part.
std::vector<Formula> index_arithmetic(const Layout& layout);

/// "const int row = lane / 4;" and so on.
std::vector<std::string> declarations(const std::vector<Formula>& formulas);

}  // namespace lw::render
