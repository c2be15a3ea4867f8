#include <gtest/gtest.h>

#include <lanewise/validators/result/text.hpp>
#include <lanewise/validators/result/validation.hpp>

namespace lw::validators {
namespace {

std::string junit_holding(const std::string& text) {
  Validation validation{.machines = {{0, {.gpu = text, .arch = text, .driver = text, .compiler = text}}},
                        .level = text};
  validation.checks.push_back({.name = text, .group = text, .status = Status::skipped, .reason = text});
  validation.checks.push_back({.name = text, .group = text, .status = Status::failed, .failure = Failure{text, text}});
  return to_junit(validation);
}

TEST(Junit, NamesAndReasonsStayText) {
  const std::string xml = junit_holding("=\"'<script&µ😀");
  EXPECT_EQ(xml.find("<script"), std::string::npos) << xml;
  for (const std::string attribute : {" name", "classname", "message", "type", "value"}) {
    EXPECT_NE(xml.find(attribute + "=\"=&quot;'&lt;script&amp;µ😀\""), std::string::npos) << attribute << xml;
  }
  EXPECT_NE(junit_holding("]]>").find("\">]]&gt;\n"), std::string::npos);
}

TEST(Junit, HoldsOnlyCharactersThatXmlAllows) {
  const std::string replaced = junit_holding("a\ufffdz");
  EXPECT_EQ(junit_holding({"a\0z", 3}), replaced);
  for (const std::string bad : {"\x01", "\x1b", "\xc0\x80", "\xed\xa0\x80", "\xef\xbf\xbf", "\xf4\x90\x80\x80"}) {
    EXPECT_EQ(junit_holding("a" + bad + "z"), replaced);
  }
  EXPECT_EQ(junit_holding("a\xff\x80\xe2z\xf0\x9f"), junit_holding("az"));
}

}  // namespace
}  // namespace lw::validators
