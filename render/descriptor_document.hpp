#pragma once

#include <lanewise/formats/results.hpp>
#include <lanewise/render/descriptor_query.hpp>
#include <lanewise/render/document.hpp>

namespace lw::render {

/// The descriptor's fields, the verdict on the box, and a picture of the shared memory that it reads.
Document to_document(const DescriptorAnswer& answer);
formats::Json to_json(const DescriptorAnswer& answer);

}  // namespace lw::render

/// So that calls find these by their arguments.
namespace lw::reference {
using render::to_document;
using render::to_json;
}  // namespace lw::reference
