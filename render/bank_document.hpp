#pragma once

#include <lanewise/formats/results.hpp>
#include <lanewise/render/bank_pattern.hpp>
#include <lanewise/render/document.hpp>

namespace lw::render {

/// The count, the cures, and a picture of which lane uses which bank in each wavefront.
Document to_document(const BankAnswer& answer);
formats::Json to_json(const BankAnswer& answer);

}  // namespace lw::render

/// So that calls find these by their arguments.
namespace lw::reference {
using render::to_document;
using render::to_json;
}  // namespace lw::reference
