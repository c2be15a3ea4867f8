// Layouts that were found on a GPU, drawn and saved as the model's are.
#pragma once

#include <lanewise/formats/layout_finding.hpp>
#include <lanewise/render/document.hpp>
#include <lanewise/render/layout_query.hpp>

namespace lw::render {

using formats::layout_differences;
using formats::LayoutFinding;
using formats::verdict;

Document to_document(const LayoutQuery& query, const LayoutFinding& finding, bool interactive);
formats::Json to_json(const LayoutQuery& query, const LayoutFinding& finding);
std::string to_csv(const LayoutQuery& query, const LayoutFinding& finding);

}  // namespace lw::render

/// So that calls find these by their arguments.
namespace lw::formats {
using render::to_csv;
using render::to_document;
using render::to_json;
}  // namespace lw::formats
