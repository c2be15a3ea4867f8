// Layouts that were found on a GPU, beside the model's.
#pragma once

#include <lanewise/render/document.hpp>
#include <lanewise/render/layout_query.hpp>

namespace lw::render {

struct LayoutFinding {
  formats::Source source = formats::Source::gpu;
  formats::Machine machine;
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

Document to_document(const LayoutQuery& query, const LayoutFinding& finding, bool interactive);
formats::Json to_json(const LayoutQuery& query, const LayoutFinding& finding);
std::string to_csv(const LayoutQuery& query, const LayoutFinding& finding);

}  // namespace lw::render
