// The results of `validate` as JUnit XML.
#include <fmt/core.h>

#include <lanewise/formats/escape.hpp>
#include <lanewise/formats/validation.hpp>

namespace lw::formats {
namespace {

std::string junit_case(const Check& check, bool several_gpus) {
  const std::string group = several_gpus ? fmt::format("GPU {}: {}", check.gpu, check.group) : check.group;
  const std::string head =
      fmt::format(R"(    <testcase classname="{}" name="{}")", escape_xml(group), escape_xml(check.name));
  if (check.status == Status::passed) return head + "/>\n";
  const std::string body =
      check.failure ? fmt::format(R"(<failure type="{}" message="{}">{}</failure>)", escape_xml(check.failure->kind),
                                  escape_xml(check.failure->cause), escape_xml(failure_text(check)))
                    : fmt::format(R"(<{} message="{}"/>)", check.status == Status::failed ? "failure" : "skipped",
                                  escape_xml(check.reason));
  return fmt::format("{}>{}</testcase>\n", head, body);
}

}  // namespace

std::string to_junit(const Validation& validation) {
  const int errors = validation.interrupted ? 1 : 0;
  const std::string counts =
      fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", validation.checks.size() + errors,
                  validation.count(Status::failed), errors, validation.count(Status::skipped));
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite name=\"lanewise validate\" {0}>\n"
      "    <properties>\n",
      counts);
  const auto property = [&](std::string_view key, std::string_view value) {
    xml += fmt::format("      <property name=\"{}\" value=\"{}\"/>\n", key, escape_xml(value));
  };
  property("source", name(validation.source));
  for (const auto& [gpu, machine] : validation.machines) property(fmt::format("gpu{}", gpu), machine.gpu);
  property("level", validation.level);
  property("seed", std::to_string(validation.seed));
  xml += "    </properties>\n";
  for (const Check& check : validation.checks) xml += junit_case(check, validation.machines.size() > 1);
  if (validation.interrupted) {
    xml += R"(    <testcase classname="run" name="run"><error message="the run was interrupted"/></testcase>)"
           "\n";
  }
  return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace lw::formats
