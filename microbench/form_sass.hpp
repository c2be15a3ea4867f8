#pragma once

#include <lanewise/formats/form_list.hpp>

namespace lw::microbench {

/// Fills in each form's implementation and SASS. Throws BadInput unless the list is for one architecture.
void add_sass(formats::FormList& list);

}  // namespace lw::microbench
