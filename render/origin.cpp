#include <lanewise/render/origin.hpp>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace lw::render {

std::string origin_text(const formats::Json& result) {
  const auto machine = result.value("machine", formats::Json::object()).get<formats::Machine>();
  const std::string gpu =
      fmt::format("{} ({}, driver {}, {})", machine.gpu, machine.arch, machine.driver, machine.compiler);
  if (result.value("source", formats::Json()) == name(formats::Source::gpu)) return "a run on " + gpu;
  if (result.value("source", formats::Json()) == name(formats::Source::recording)) return "a recording of " + gpu;
  return "the host model";
}

}  // namespace lw::render
