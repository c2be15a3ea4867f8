// The settings that a user insists on, and how the rest are filled in.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lanewise/gemm/config/flags.hpp>
#include <lanewise/gemm/config/problem.hpp>
#include <lanewise/gemm/config/rules.cuh>

namespace lw::gemm {

/// The rule, and the numbers that break it, as one sentence.
std::string explain(const Violation& violation);

/// Throws BadInput with that sentence.
void require_legal(const Config& config);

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
  std::optional<Operands> operands;  ///< A block or warp tile without this is for the operands as given.

  bool operator==(const Choice&) const = default;
};

/// All of `complete` but the tiles within the block, the size of a copy and the stages that fit.
Config outline(Arch arch, const Problem& problem, const Choice& choice);

/// `choice` names a pipeline and a block. Its other gaps get the most usual values that make a legal kernel, or if
/// none do, those that keep the most rules.
Config complete(Arch arch, const Problem& problem, const Choice& choice);

/// Whether that pipeline is one for the problem's types and fusion.
bool suits(PipelineKind pipeline, const Problem& problem);

/// A `config` that is legal but for its shared memory, with as many of its stages as fit in `room` bytes.
Config with_stages_within(Config config, int room);

/// The choice's block, or else the usual ones that might suit the rest of it, most usual first.
std::vector<Shape> blocks_to_try(PipelineKind pipeline, Type type, const Choice& choice);

/// The kernel on CUDA cores that takes over an f32tc problem whose split would lose bits. It reads A and B where they
/// lie, so that it costs only its launch when it is not needed.
Config standby_config(Arch arch, Problem problem);

/// The choice that gives exactly `config`.
Choice choice_of(const Config& config, std::optional<int> splits = {});

}  // namespace lw::gemm
