// From some of a kernel's settings to all of them. It needs no GPU.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lanewise/gemm/problem.hpp>
#include <lanewise/gemm/rules.cuh>

namespace lw::gemm {

/// What the caller insists on. Dispatch chooses the rest.
struct Choice {
  std::optional<PipelineKind> pipeline;
  std::optional<Shape> block;
  std::optional<Shape> warp;
  std::optional<int> stages;
  std::optional<Cluster> cluster;
  std::optional<int> band;
  std::optional<Shape> thread;
  std::optional<int> copy_bytes;
  std::optional<PartitionKind> partition;
  std::optional<int> splits;  ///< Parts of k for split-K. A problem with fewer stages gets one part a stage.
  std::optional<EpilogueKind> store;

  bool operator==(const Choice&) const = default;
};

/// `choice` names a pipeline and a block. Its other gaps get the most usual values that make a legal kernel, or if
/// none do, those that keep the most rules.
Config complete(Arch arch, const Problem& problem, const Choice& choice);

/// The choice's block, or else the usual ones that might suit the rest of it, most usual first.
std::vector<Shape> blocks_to_try(PipelineKind pipeline, Type type, const Choice& choice);

/// The choice that gives exactly `config`.
Choice choice_of(const Config& config, std::optional<int> splits = {});

/// Such as "--block 128x128x64 --stages 3".
std::string flags_of(const Choice& choice);

/// Sets the member that such a flag, without its dashes, stands for. Throws BadInput.
void set_option(Choice& choice, std::string_view option, std::string_view value);

/// The reverse of `flags_of`. Throws BadInput.
Choice parse_choice(const std::string& flags);

/// The rule, and the numbers that break it, as one sentence.
std::string explain(const Violation& violation);

/// Throws BadInput with that sentence.
void require_legal(const Config& config);

}  // namespace lw::gemm
