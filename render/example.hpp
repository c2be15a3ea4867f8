#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lanewise/formats/results.hpp>
#include <lanewise/ptx_atoms/targets.cuh>

namespace lw::render {

struct ExampleOptions {
  std::optional<Arch> arch;  ///< By default, the oldest that takes the form.
  bool shared_a = false;     ///< wgmma: A comes from shared memory.
};

/// A CUDA program that needs only the toolkit, runs one instruction, and checks it against a loop on the host.
struct Example {
  std::string source;
  std::vector<std::string> nvcc_flags;
};

/// Throws BadInput if the options do not suit the form.
Example make_example(const Form& form, const ExampleOptions& options = {});

/// The result of `emit`.
formats::Json to_json(const Form& form, const Example& example);

}  // namespace lw::render
