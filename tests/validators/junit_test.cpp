#include <gtest/gtest.h>

#include <lanewise/output/table.hpp>
#include <lanewise/validators/result/validation.hpp>

namespace lw::validators {
namespace {

TEST(Junit, NamesAndReasonsStayText) {
  const std::string text = "=\"'<script>]]>&\x01";
  Validation validation{.machines = {{0, {.gpu = text, .arch = text, .driver = text, .compiler = text}}},
                        .level = text};
  validation.checks.push_back({.name = text, .group = text, .status = Status::skipped, .reason = text});
  validation.checks.push_back({.name = text, .group = text, .status = Status::failed, .failure = Failure{text, text}});
  const std::string xml = to_junit(validation);
  for (const char* raw : {"<script", "\"'", "]]>", "\x01"}) EXPECT_EQ(xml.find(raw), std::string::npos) << xml;
  for (const char* attribute : {"name=\"", "message=\"", "type=\""}) {
    EXPECT_NE(xml.find(attribute + output::escape_xml(text) + '"'), std::string::npos) << attribute;
  }
}

}  // namespace
}  // namespace lw::validators
