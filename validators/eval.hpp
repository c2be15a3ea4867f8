// One multiply on a user's matrices, by the model or on a GPU.
#pragma once

#include <map>
#include <optional>
#include <string>

#include <lanewise/formats/evaluation.hpp>
#include <lanewise/render/eval_answer.hpp>

namespace lw::validators {

struct EvalRequest {
  Form form;
  std::optional<Arch> arch;  ///< By default the GPU's; else sm_90, or failing that the first that takes the form.
  std::map<Operand, std::string> paths;  ///< An empty one is left out.
  int selector = 0;
  formats::View view = formats::View::matrices;
  std::optional<int> gpu;  ///< Unset for the model.
  std::optional<Coord> explain;
};

render::EvalAnswer evaluate(const EvalRequest& request);

}  // namespace lw::validators
