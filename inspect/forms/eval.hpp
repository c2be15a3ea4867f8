// `eval`: one multiply on a user's matrices, by the model or on a GPU.
#pragma once

#include <map>
#include <optional>
#include <string>

#include <lanewise/arrays/array.hpp>
#include <lanewise/arrays/evaluation.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/reference/trace.hpp>

namespace lw::inspect {

struct EvalAnswer {
  struct Explained {
    Coord element;
    reference::Trace trace;
  };

  Form form;
  std::string form_name;
  Arch arch;
  reference::Numerics numerics;
  reference::Basis basis = reference::Basis::inferred;
  arrays::Array d;
  std::optional<output::Machine> gpu;  ///< Unset if D is the model's.
  std::optional<Explained> explained;
  arrays::InputChanges changes;
};

struct EvalRequest {
  Form form;
  std::optional<tcgen05::Form> tcgen05_mma;  ///< In place of `form`.
  std::optional<Arch> arch;                  ///< By default the GPU's; else the form's `default_arch`.
  std::map<Operand, std::string> paths;      ///< An empty one is left out.
  int selector = 0;
  arrays::View view = arrays::View::matrices;
  std::optional<int> gpu;  ///< Unset for the model.
  std::optional<Coord> explain;
};

EvalAnswer evaluate(const EvalRequest& request);

/// D's elements may be many, so both give them only if `with_d`.
support::Json to_json(const EvalAnswer& answer, bool with_d);
std::string to_text(const EvalAnswer& answer, bool with_d);

}  // namespace lw::inspect
