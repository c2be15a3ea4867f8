// A `Choice`, to and from the flags that spell it.
#include <fmt/core.h>

#include <sstream>

#include <lanewise/formats/shapes.hpp>
#include <lanewise/gemm/choice.hpp>
#include <lanewise/gemm/names.hpp>

namespace lw::gemm {
namespace {

std::string text_of(Shape shape) { return fmt::format("{}x{}x{}", shape.m, shape.n, shape.k); }

}  // namespace

std::string flags_of(const Choice& choice) {
  std::string text;
  const auto add = [&](const char* flag, const auto& value, auto spell) {
    if (value) text += fmt::format("{}--{} {}", text.empty() ? "" : " ", flag, spell(*value));
  };
  const auto named = [](auto kind) { return name(kind); };
  const auto number = [](int value) { return value; };
  add("pipeline", choice.pipeline, named);
  add("block", choice.block, text_of);
  add("warp", choice.warp, text_of);
  add("thread", choice.thread, text_of);
  add("stages", choice.stages, number);
  add("copy-bytes", choice.copy_bytes, number);
  add("cluster", choice.cluster, [](Cluster cluster) { return fmt::format("{}x{}", cluster.m, cluster.n); });
  add("band", choice.band, number);
  add("partition", choice.partition, named);
  add("splits", choice.splits, number);
  add("store", choice.store, named);
  return text;
}

void set_option(Choice& choice, std::string_view option, std::string_view value) {
  const auto extents = [&](int count) { return formats::parse_extents(value, count, fmt::format("--{}", option)); };
  const auto shape = [&] {
    const std::vector<int> sides = extents(3);
    return Shape{sides[0], sides[1], sides[2]};
  };
  bool known = false;
  const auto set = [&](std::string_view flag, auto& member, auto parse) {
    if (option != flag) return;
    member = parse();
    known = true;
  };
  const auto number = [&] { return extents(1)[0]; };
  set("pipeline", choice.pipeline, [&] { return named(pipeline_kinds, value); });
  set("block", choice.block, shape);
  set("warp", choice.warp, shape);
  set("thread", choice.thread, shape);
  set("stages", choice.stages, number);
  set("copy-bytes", choice.copy_bytes, number);
  set("cluster", choice.cluster, [&] { return Cluster{extents(2)[0], extents(2)[1]}; });
  set("band", choice.band, number);
  set("partition", choice.partition, [&] { return named(partition_kinds, value); });
  set("splits", choice.splits, number);
  set("store", choice.store, [&] { return named(epilogue_kinds, value); });
  if (!known) throw BadInput(fmt::format("A GEMM kernel has no setting called '{}'.", option));
}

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

}  // namespace lw::gemm
