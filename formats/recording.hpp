// What a GPU answered to the validation suite, compact enough to commit. docs/formats.md describes the file.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/formats/numerics_finding.hpp>
#include <lanewise/formats/results.hpp>

namespace lw::formats {

inline constexpr int recording_version = 1;

/// The trials of one input class through one variant. Their inputs follow from the recording's seed.
struct RecordedRun {
  int variant = 0;
  int inputs = 0;
  int trials = 0;
  std::uint64_t digest = 0;  ///< Of each trial's input words, then its output words.
  int sample_trial = 0;
  std::vector<std::uint32_t> sample;  ///< That trial's first outputs, so that a replay can name a wrong element.

  bool operator==(const RecordedRun&) const = default;
};

struct RecordedForm {
  std::string form;
  bool agreed = false;  ///< Whether the GPU matched the model when it was recorded.
  std::vector<RecordedRun> runs;

  bool operator==(const RecordedForm&) const = default;
};

struct Recording {
  Source source = Source::gpu;
  Machine machine;
  std::string level;
  std::uint64_t seed = 0;
  std::vector<RecordedForm> forms;
  FittedRows fitted_rows;  ///< What stood in for the model's rows, on a GPU that lanewise did not know.

  bool operator==(const Recording&) const = default;
};

/// Folds `words` into a running digest, which starts at 0. Any one changed word changes it.
std::uint64_t digest(std::uint64_t so_far, std::span<const std::uint32_t> words);

std::string encode_runs(std::span<const RecordedRun> runs);
/// Throws BadInput if the bytes are not whole runs.
std::vector<RecordedRun> decode_runs(std::string_view bytes);

std::string encode_recording(const Recording& recording);

/// Throws BadInput, calling the file `name`, unless it is whole and of a version that this release reads.
Recording decode_recording(std::string_view bytes, std::string_view name);

/// Everything but the runs, which is much quicker.
Recording decode_recording_header(std::string_view bytes, std::string_view name);

}  // namespace lw::formats
