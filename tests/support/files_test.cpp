#include <gtest/gtest.h>
#include <sys/stat.h>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include <lanewise/output/result.hpp>
#include <lanewise/output/table.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/json.hpp>

#include "helpers/paths.hpp"

namespace lw::support {
namespace {

namespace fs = std::filesystem;

TEST(Files, WritingMakesFoldersFollowsLinksAndLeavesNoDraft) {
  const testing::TemporaryFolder folder;
  const fs::path file = folder.path() / "new" / "file";
  write_file_atomically(file, "old");
  fs::create_symlink(file, folder.path() / "link");
  write_file_atomically(folder.path() / "link", "new");
  EXPECT_EQ(read_file(file), "new");
  EXPECT_EQ(std::distance(fs::directory_iterator(file.parent_path()), {}), 1);
}

TEST(Files, WhatCannotBeDoneIsBadInput) {
  const testing::TemporaryFolder folder;
  const fs::path file = folder.path() / "file";
  EXPECT_THROW(read_file(file), BadInput);
  write_file_atomically(file, "four");
  EXPECT_EQ(read_file(file, 4), "four");
  EXPECT_THROW(read_file(file, 3), BadInput);
  EXPECT_THROW(read_file(folder.path()), BadInput);
  EXPECT_THROW(write_file_atomically(folder.path(), ""), BadInput);
  EXPECT_THROW(write_file_atomically(file / "below", ""), BadInput);
}

TEST(Files, APipeIsReadToItsEndUnlessNothingWritesToIt) {
  const testing::TemporaryFolder folder;
  const fs::path pipe = folder.path() / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_THROW(read_file(pipe), BadInput);
  // Opened for reading too, so that it has its writer before `read_file` starts.
  std::fstream end(pipe);
  const std::jthread slow_writer([&] {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    end << "late";
    end.close();
  });
  EXPECT_EQ(read_file(pipe), "late");
}

TEST(JsonText, HasLimitsThatIgnoreStrings) {
  EXPECT_NO_THROW(parse_json(std::string(64, '[') + std::string(64, ']')));
  EXPECT_THROW(parse_json(std::string(65, '[') + std::string(65, ']')), BadInput);
  EXPECT_EQ(parse_json(R"(["\")" + std::string(99, '[') + R"("])").size(), 1);
  Json wide;
  for (int i = 0; i < 1000; ++i) wide[std::to_string(i)] = "::";
  EXPECT_EQ(parse_json(wide.dump()), wide);
  wide["one more"] = 0;
  EXPECT_THROW(parse_json(wide.dump()), BadInput);
}

TEST(Results, RoundTripEvenWithBrokenText) {
  const testing::TemporaryFolder folder;
  const fs::path file = folder.path() / "result.json";
  const output::Machine machine{.gpu = "Some GPU", .arch = "sm_90", .sms = 132};
  Json result = output::make_result("bench", output::Source::gpu, machine);
  result["note"] = "a\xff";
  output::save_result(file, result);
  const Json loaded = output::load_result(file, "bench");
  EXPECT_EQ(loaded["machine"].get<output::Machine>(), machine);
  EXPECT_EQ(loaded["note"], "a\uFFFD");
  EXPECT_THROW(output::load_result(file, "gemm"), BadInput);
}

TEST(Results, OtherFilesAndNewerVersionsAreRefused) {
  const testing::TemporaryFolder folder;
  const fs::path file = folder.path() / "result.json";
  Json newer = output::make_result("bench", output::Source::model);
  newer["version"] = output::result_version + 1;
  for (const std::string& text : std::vector<std::string>{"", "[1]", "{}", std::string(9999, '['), to_text(newer)}) {
    write_file_atomically(file, text);
    EXPECT_THROW(output::load_result(file), BadInput) << text;
  }
}

TEST(Escape, XmlHoldsOnlyLegalCharacters) {
  EXPECT_EQ(output::escape_xml("<a b=\"'\">&µ"), "&lt;a b=&quot;&#39;&quot;&gt;&amp;µ");
  EXPECT_EQ(output::escape_xml("\x01\xc0\x80\xe2"), "\uFFFD\uFFFD\uFFFD\uFFFD");
}

TEST(Escape, CsvDefusesFormulasButNotNumbers) {
  EXPECT_EQ(output::escape_csv("=A1"), "'=A1");
  EXPECT_EQ(output::escape_csv("-1+A1"), "'-1+A1");
  EXPECT_EQ(output::escape_csv("-1.5e3"), "-1.5e3");
  EXPECT_EQ(output::escape_csv("@\"a\",b"), "\"'@\"\"a\"\",b\"");
}

}  // namespace
}  // namespace lw::support
