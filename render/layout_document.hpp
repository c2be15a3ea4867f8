#pragma once

#include <lanewise/render/document.hpp>
#include <lanewise/render/layout_query.hpp>

namespace lw::render {

/// The form's summary, then a map of each operand with its index arithmetic. A question about one lane or element gets
/// tables instead. What only an HTML page uses takes most of the time, so it is left out unless `interactive`.
Document to_document(const LayoutAnswer& answer, bool interactive = true);

}  // namespace lw::render

/// So that calls find these by their arguments.
namespace lw::reference {
using render::to_document;
}  // namespace lw::reference
