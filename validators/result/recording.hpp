// What a GPU answered, kept so that the model can be held to it without one.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/output/result.hpp>
#include <lanewise/ptx_atoms/targets.cuh>
#include <lanewise/validators/result/numerics.hpp>

namespace lw::validators {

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
  output::Source source = output::Source::gpu;
  output::Machine machine;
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

/// A GPU that agreed with the model.
struct Witness {
  std::string gpu;
  Arch arch;
};

/// By the spelling of the form.
using VerifiedForms = std::multimap<std::string, Witness>;

inline constexpr const char* own_quick_recording = "h100-quick";
inline constexpr const char* own_full_recording = "h100-full";

/// The forms on which those GPUs agreed with the model.
VerifiedForms verified_forms();

/// A recording's file, or where there is no such file, the own recording of that name.
Recording load_recording(const std::string& name);

/// What `command`, "bench" or "gemm", gave on the project's H100. Its source is `recording`.
support::Json own_result(std::string_view command);

}  // namespace lw::validators
