// What `eval` found, as text and as a result.
#pragma once

#include <optional>

#include <lanewise/formats/array.hpp>
#include <lanewise/formats/results.hpp>
#include <lanewise/reference/trace.hpp>

namespace lw::render {

struct EvalAnswer {
  struct Explained {
    Coord element;
    reference::Trace trace;
  };

  Form form;
  Arch arch;
  formats::Array d;
  std::optional<formats::Machine> gpu;  ///< Unset if D is the model's.
  std::optional<Explained> explained;
};

/// D's elements may be many, so both give them only if `with_d`.
formats::Json to_json(const EvalAnswer& answer, bool with_d);
std::string to_text(const EvalAnswer& answer, bool with_d);

}  // namespace lw::render
