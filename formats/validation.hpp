// The results of `validate`.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <lanewise/formats/conditions.hpp>
#include <lanewise/formats/numerics_finding.hpp>
#include <lanewise/formats/results.hpp>

namespace lw::formats {

enum class Status : unsigned char { passed, failed, skipped };
inline constexpr Status statuses[] = {Status::passed, Status::failed, Status::skipped};

const char* name(Status status);

/// The values of `Check::kind`.
namespace check_kind {
inline constexpr const char* form = "form";
inline constexpr const char* numerics = "numerics";
inline constexpr const char* layout = "layout";
inline constexpr const char* soak = "soak";
inline constexpr const char* gpu = "gpu";  ///< Only where a GPU was lost.
}  // namespace check_kind

/// The values of `Failure::kind`.
namespace failure_kind {
inline constexpr const char* layout = "layout";
inline constexpr const char* dtype = "dtype";
inline constexpr const char* rounding = "rounding";
inline constexpr const char* one_sm = "one-sm";
inline constexpr const char* intermittent = "intermittent";
inline constexpr const char* stuck_bit = "stuck-bit";
inline constexpr const char* fault = "fault";
inline constexpr const char* unexplained = "unexplained";
/// A soak ended without having run on every tensor core.
inline constexpr const char* missed = "missed";
/// A replay cannot ask the GPU anything more, so all its differences are of this kind.
inline constexpr const char* replay = "replay";
}  // namespace failure_kind

/// One wrong output element. The place is -1 where the output is memory rather than registers.
struct Mismatch {
  int lane = -1;
  int reg = -1;
  int slot = -1;
  std::string element;
  std::string expected;
  std::string got;
};

struct Failure {
  std::string kind;
  std::string cause;  ///< What led to `kind`, as a sentence.
  std::string variant;
  std::string inputs;
  int trial = -1;
  int sm = -1;
  std::optional<Mismatch> first;
  std::vector<std::string> shrunk;  ///< The fewest non-zero inputs that still fail, then what they give.
  std::string repeat;               ///< A command.
};

struct Check {
  std::string name;  ///< A form's spelling, where `kind` is "form".
  std::string kind = check_kind::form;
  std::string group;  ///< `group_of` a form, or else the kind.
  int gpu = 0;
  Status status = Status::passed;
  std::string reason;  ///< Why it was skipped, or what a check that is not a form's found.
  int variants = 0;
  std::uint64_t elements = 0;  ///< Outputs compared, bit for bit.
  std::uint64_t wrong_elements = 0;
  std::map<std::string, std::uint64_t> elements_by_inputs;
  std::optional<Failure> failure;
  bool up_to_relabelling = false;  ///< Of a layout: as in `LayoutFinding`.
  /// It was skipped because lanewise does not know this arithmetic: every SM gives the same answers, but not the
  /// model's.
  bool unknown = false;
};

struct Validation {
  Source source = Source::gpu;
  std::map<int, Machine> machines;  ///< By GPU number.
  std::string level;
  std::uint64_t seed = 0;
  bool interrupted = false;
  std::vector<Check> checks;
  std::map<int, ConditionsRange> conditions;  ///< Of a soak, by GPU number.
  std::vector<NumericsFinding> numerics;
  std::set<int> fitted_gpus;  ///< Those that lanewise does not know, and so holds to rows fitted to themselves.

  [[nodiscard]] int count(Status status) const;
  /// "matches Hopper", "new behaviour, self-consistent", "differs from the model of its architecture" or "faulty".
  /// It goes on to say how many checks met arithmetic that lanewise does not know, and whether the run was interrupted.
  /// Empty if there is no finding for this GPU.
  [[nodiscard]] std::string verdict(int gpu) const;
};

void to_json(Json& json, const Check& check);
void from_json(const Json& json, Check& check);

Json to_result(const Validation& validation);
std::string to_junit(const Validation& validation);

/// All that is known about a failed check, on several lines.
std::string failure_text(const Check& check);

}  // namespace lw::formats
