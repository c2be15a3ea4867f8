#include <lanewise/gemm/config/flags.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <sstream>
#include <type_traits>
#include <utility>

#include <lanewise/gemm/config/choice.hpp>
#include <lanewise/gemm/config/problem.hpp>
#include <lanewise/ptx_atoms/copy_sizes.hpp>
#include <lanewise/support/text.hpp>

namespace lw::gemm {
namespace {

/// Calls `visit(name, member, help)` for each member of a `Choice`.
template <class Visit>
void for_each_setting(const Visit& visit) {
  visit("pipeline", &Choice::pipeline, "auto is the fastest that the GPU has for the type");
  visit("block", &Choice::block, "A block's tile");
  visit("warp", &Choice::warp, "A warp's tile, or for wgmma a warpgroup's");
  visit("thread", &Choice::thread, "A thread's tile, for f32");
  visit("stages", &Choice::stages, "Stages in shared memory");
  visit("copy-bytes", &Choice::copy_bytes, "Of each cp.async: " + copy_sizes_text());
  visit("cluster", &Choice::cluster,
        "For wgmma: blocks that share their loads along m and n, and that split k. For tcgen05, 2x1 is a pair");
  visit("band", &Choice::band, "Tile rows that are visited together");
  visit("partition", &Choice::partition, "How blocks share the work");
  visit("splits", &Choice::splits, "Parts of k, for split-K");
  visit("store", &Choice::store, "How sums reach D");
  visit("operands", &Choice::operands, "For wgmma: if exchanged, a tile's M counts columns of D, and its N rows");
}

const auto& all_of_kind(PipelineKind /*unused*/) { return pipeline_kinds; }
const auto& all_of_kind(PartitionKind /*unused*/) { return partition_kinds; }
const auto& all_of_kind(EpilogueKind /*unused*/) { return epilogue_kinds; }
const auto& all_of_kind(Operands /*unused*/) { return operand_roles; }

/// How a value of one type is written and read. This one is for the kinds.
template <class Value>
struct Syntax {
  static constexpr const char* pattern = "";
  static std::string text(Value kind) { return name(kind); }
  static Value parse(std::string_view text, const std::string& /*flag*/) { return named(all_of_kind(Value{}), text); }
};

template <>
struct Syntax<int> {
  static constexpr const char* pattern = "N";
  static std::string text(int value) { return std::to_string(value); }
  static int parse(std::string_view text, const std::string& flag) { return support::parse_extents(text, 1, flag)[0]; }
};

template <>
struct Syntax<Cluster> {
  static constexpr const char* pattern = "MxN[xK]";
  static std::string text(Cluster cluster) { return cluster_name(cluster); }
  static Cluster parse(std::string_view text, const std::string& flag) {
    const bool splits = std::ranges::count(text, 'x') + std::ranges::count(text, 'X') > 1;
    const std::vector<int> sides = support::parse_extents(text, splits ? 3 : 2, flag);
    return {sides[0], sides[1], splits ? sides[2] : 1};
  }
};

template <>
struct Syntax<Shape> {
  static constexpr const char* pattern = "MxNxK";
  static std::string text(Shape shape) { return shape_name(shape); }
  static Shape parse(std::string_view text, const std::string& flag) {
    const std::vector<int> sides = support::parse_extents(text, 3, flag);
    return {sides[0], sides[1], sides[2]};
  }
};

template <class Value>
using Member = std::optional<Value> Choice::*;

}  // namespace

std::string shape_name(Shape shape) { return fmt::format("{}x{}x{}", shape.m, shape.n, shape.k); }

std::string cluster_name(const Cluster& cluster) {
  return fmt::format("{}x{}", cluster.m, cluster.n) + (cluster.k == 1 ? "" : fmt::format("x{}", cluster.k));
}

std::vector<Setting> settings() {
  std::vector<Setting> all;
  for_each_setting([&]<class Value>(const char* flag, Member<Value> /*unused*/, const std::string& help) {
    all.push_back({flag, help, Syntax<Value>::pattern});
    if constexpr (std::is_enum_v<Value>) all.back().words = names_of(all_of_kind(Value{}));
  });
  return all;
}

std::string flags_of(const Choice& choice) {
  std::string text;
  for_each_setting([&]<class Value>(const char* flag, Member<Value> member, const std::string& /*help*/) {
    const std::optional<Value>& value = choice.*member;
    if (value) text += fmt::format("{}--{} {}", text.empty() ? "" : " ", flag, Syntax<Value>::text(*value));
  });
  return text;
}

namespace {

/// Sets the member that such a flag, without its dashes, stands for. Throws BadInput.
void set_option(Choice& choice, std::string_view option, std::string_view value) {
  bool known = false;
  for_each_setting([&]<class Value>(const char* flag, Member<Value> member, const std::string& /*help*/) {
    if (option != flag) return;
    choice.*member = Syntax<Value>::parse(value, fmt::format("--{}", option));
    known = true;
  });
  if (!known) throw BadInput(fmt::format("A GEMM kernel has no setting called '{}'.", option));
}

}  // namespace

Choice parse_choice(const std::string& flags) {
  Choice choice;
  std::istringstream words(flags);
  for (std::string flag; words >> flag;) {
    std::string value;
    words >> value;
    set_option(choice, flag.substr(flag.starts_with("--") ? 2 : 0), value);
  }
  return choice;
}

std::vector<Choice> choices_from(const std::map<std::string, std::vector<std::string>>& values) {
  std::vector<Choice> choices(1);
  for (const Setting& setting : settings()) {
    const auto given = values.find(setting.name);
    if (given == values.end() || given->second.empty()) continue;
    for (Choice choice : std::exchange(choices, {})) {
      for (const std::string& value : given->second) {
        set_option(choice, setting.name, value);
        choices.push_back(choice);
      }
    }
  }
  return choices;
}

}  // namespace lw::gemm
