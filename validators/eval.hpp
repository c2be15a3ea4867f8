// One multiply on a user's matrices, by the model or on a GPU.
#pragma once

#include <map>
#include <optional>
#include <string>

#include <lanewise/formats/eval_answer.hpp>
#include <lanewise/formats/evaluation.hpp>

namespace lw::validators {

struct EvalRequest {
  Form form;
  std::optional<Arch> arch;              ///< By default the GPU's; else the form's `default_arch`.
  std::map<Operand, std::string> paths;  ///< An empty one is left out.
  int selector = 0;
  formats::View view = formats::View::matrices;
  std::optional<int> gpu;  ///< Unset for the model.
  std::optional<Coord> explain;
};

formats::EvalAnswer evaluate(const EvalRequest& request);

}  // namespace lw::validators
