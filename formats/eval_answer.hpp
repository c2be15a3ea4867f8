// What `eval` found.
#pragma once

#include <optional>

#include <lanewise/formats/elements.hpp>
#include <lanewise/formats/results.hpp>
#include <lanewise/reference/trace.hpp>

namespace lw::formats {

struct EvalAnswer {
  struct Explained {
    Coord element;
    reference::Trace trace;
  };

  Form form;
  Arch arch;
  Array d;
  std::optional<Machine> gpu;  ///< Unset if D is the model's.
  std::optional<Explained> explained;
  InputChanges changes;
};

}  // namespace lw::formats
