#pragma once

#include <string>
#include <vector>

#include <lanewise/formats/form_list.hpp>
#include <lanewise/formats/results.hpp>

namespace lw::render {

using formats::FormList;
using formats::list_forms;
using formats::ListedForm;
using formats::ListQuery;
using formats::VerifiedForms;
using formats::Witness;

std::string to_text(const FormList& list);
formats::Json to_json(const FormList& list);

/// The names of the targets that take `form` and that current toolkits assemble for.
std::vector<std::string> target_names(const Form& form);

}  // namespace lw::render

/// So that calls find these by their arguments.
namespace lw::formats {
using render::to_json;
using render::to_text;
}  // namespace lw::formats
