// Layouts that were found on a GPU, and how they differ from the model's.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lanewise/formats/results.hpp>
#include <lanewise/fragments/layouts.cuh>

namespace lw::formats {

struct LayoutFinding {
  Source source = Source::gpu;
  Machine machine;
  std::optional<FormLayouts> layouts;    ///< Empty if the answers fit none.
  std::vector<std::string> anchors;      ///< Sentences: what gave rows, columns and k their numbers.
  bool up_to_relabelling = false;        ///< Whether some of those numbers could only be taken from the model.
  std::vector<std::string> differences;  ///< From the model.
  int trials = 0;
  std::size_t elements = 0;  ///< Outputs on which the layouts were then confirmed.
};

/// A sentence for each bit of lane, register or slot that adds something else in `found` than in `model`.
std::vector<std::string> layout_differences(Operand operand, const Layout& model, const Layout& found);

/// "agrees with the model", with any reservation, or "differs from the model".
std::string verdict(const LayoutFinding& finding);

}  // namespace lw::formats
