// Who holds what, as JSON and CSV.
#pragma once

#include <string>

#include <lanewise/formats/results.hpp>
#include <lanewise/reference/layout_query.hpp>
#include <lanewise/reference/operands.hpp>

namespace lw::render {

using reference::answer;
using reference::Holding;
using reference::LayoutAnswer;
using reference::LayoutQuery;
using reference::OperandMap;
using reference::parse_operand;
using reference::shared_with_d;

formats::Json to_json(const LayoutAnswer& answer);
/// The same as text, which is far quicker to make.
std::string to_json_text(const LayoutAnswer& answer);
/// A line for each element.
std::string to_csv(const LayoutAnswer& answer);

}  // namespace lw::render

/// So that calls find these by their arguments.
namespace lw::reference {
using render::to_csv;
using render::to_json;
using render::to_json_text;
}  // namespace lw::reference
