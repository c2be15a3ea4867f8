#include <lanewise/render/eval_answer.hpp>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/render/explanation.hpp>

namespace lw::render {
namespace {

std::string origin_of(const EvalAnswer& answer) {
  if (answer.gpu) return "the GPU, " + answer.gpu->gpu;
  return "the host model of " +
         (reference::is_known(answer.arch) ? target_name(answer.arch) : architecture_text(answer.arch));
}

}  // namespace

formats::Json to_json(const EvalAnswer& answer, bool with_d) {
  formats::Json result = answer.gpu ? formats::make_result("eval", formats::Source::gpu, *answer.gpu)
                                    : formats::make_result("eval", formats::Source::model);
  result.update({{"form", spelling(answer.form)},
                 {"arch", target_name(answer.arch)},
                 {"numerics", numerics_json(answer.form, answer.arch)},
                 {"type", name(answer.form.d)},
                 {"shape", answer.d.shape}});
  formats::Json& changes = result["changed_inputs"] = formats::Json::array();
  for (const auto& [operand, change] : answer.changes) {
    changes.push_back({{"operand", name(operand)},
                       {"how", name(change.kind)},
                       {"count", change.count},
                       {"of", change.total},
                       {"message", change_text(change)}});
  }
  if (with_d) result["d"] = array_json(answer.d);
  if (const auto& explained = answer.explained)
    result["explanation"] = explanation_json(answer.form, explained->element, explained->trace);
  return result;
}

std::string to_text(const EvalAnswer& answer, bool with_d) {
  std::string text = fmt::format("# {}, from {}\n", spelling(answer.form), origin_of(answer));
  for (const auto& [operand, change] : answer.changes)
    text += fmt::format("# Operand {}: {}\n", name(operand), change_text(change));
  if (const auto& explained = answer.explained) {
    text += fmt::format("# {}\n\n{}", numerics_text(answer.form, answer.arch),
                        explanation_text(answer.form, reference::numerics_for(answer.form, answer.arch),
                                         explained->element, explained->trace));
  }
  return with_d ? text + formats::to_array_text(answer.d) : text;
}

}  // namespace lw::render
