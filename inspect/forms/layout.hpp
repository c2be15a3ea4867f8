// The answer of `layout`, as JSON and CSV.
#pragma once

#include <string>

#include <lanewise/output/document.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/reference/layout_query.hpp>
#include <lanewise/validators/discovery/layouts.hpp>

namespace lw::inspect {

support::Json to_json(const reference::LayoutAnswer& answer);
/// The same as text, which is far quicker to make.
std::string to_json_text(const reference::LayoutAnswer& answer);
/// A line for each element.
std::string to_csv(const reference::LayoutAnswer& answer);

output::Document to_document(const reference::LayoutQuery& query, const validators::LayoutFinding& finding,
                             bool interactive);
support::Json to_json(const reference::LayoutQuery& query, const validators::LayoutFinding& finding);
std::string to_csv(const reference::LayoutQuery& query, const validators::LayoutFinding& finding);

}  // namespace lw::inspect
