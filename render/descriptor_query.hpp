#pragma once

#include <lanewise/reference/descriptor_query.hpp>

namespace lw::render {

using reference::answer;
using reference::Chunk;
using reference::DescriptorAnswer;
using reference::DescriptorQuery;
using reference::hex;
using reference::TmaBox;
using reference::TmaVerdict;

}  // namespace lw::render
