// The kernels of tests/kernels, in the emulator and on a GPU.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <set>

#include <lanewise/formats/files.hpp>
#include <lanewise/formats/integers.hpp>
#include <lanewise/formats/text.hpp>
#include <lanewise/render/kernel_report.hpp>
#include <lanewise/runtime/offline_compiler.hpp>
#include <lanewise/runtime/parallel.hpp>
#include <lanewise/validators/kernel_check/device.hpp>

#include "support/gpu.hpp"
#include "support/paths.hpp"

namespace lw::validators::kernel_check {
namespace {

struct Case {
  std::string name;
  KernelRequest request;
  std::string cubin;
  Setup setup;
  emulator::Run run;
  std::string failure;
};

KernelRequest request_of(const std::filesystem::path& file, const std::string& options) {
  KernelRequest request{.file = file, .kernel = "kernel", .debug_build = false};
  const auto words = formats::words_of(options, ' ');
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view option = words[i];
    const auto size = [&] {
      std::vector<int> sides = formats::parse_integers(words.at(++i), ',', 0, option);
      sides.resize(3, 1);
      return emulator::Dim3{sides[0], sides[1], sides[2]};
    };
    if (option.starts_with("-D")) request.defines.emplace_back(option.substr(2));
    if (option == "--arg") request.arguments.emplace_back(words.at(++i));
    if (option == "--grid") request.grid = size();
    if (option == "--block") request.block = size();
    if (option == "--shared") request.shared_bytes = size()[0];
    if (option == "--arch") request.arch = Arch{std::stoi(std::string(words.at(++i).substr(3)))};
  }
  return request;
}

/// $LANEWISE_CORPUS keeps only the files whose names start with one of its words.
std::vector<Case> corpus() {
  const char* filter = std::getenv("LANEWISE_CORPUS");
  const std::filesystem::directory_iterator folder(testing::source_path("tests/kernels"));
  std::vector<Case> cases;
  for (const std::filesystem::path& file : std::set<std::filesystem::path>(begin(folder), end(folder))) {
    if (file.extension() != ".cu") continue;
    const std::string stem = file.stem();
    const auto is_in_name = [&](std::string_view word) { return stem.starts_with(word); };
    if (filter != nullptr && std::ranges::none_of(formats::words_of(filter, ' '), is_in_name)) continue;
    const std::string text = formats::read_file(file);
    std::string common;
    int count = 0;
    for (const std::string_view line : formats::split_lines(text)) {
      if (line.starts_with("// check:")) common = line.substr(9);
      if (!line.starts_with("// with:")) continue;
      for (const std::string_view variant : formats::words_of(line.substr(8), '|')) {
        Case& added = cases.emplace_back();
        added.name = fmt::format("{}.{}", stem, count++);
        added.request = request_of(file, common + std::string(variant));
      }
    }
  }
  return cases;
}

void emulate(Case& one, Arch gpu, bool assembles) {
  try {
    const Build built = build(one.request);
    if (!built.refusals.empty()) throw std::runtime_error(built.refusals[0].message);
    const emulator::Program program = load_kernel(built, built.ptx, "kernel");
    emulator::Launch& launch = one.setup.launch;
    launch.grid = one.request.grid.value_or(launch.grid);
    launch.block = one.request.block.value_or(launch.block);
    if (emulator::volume(program.cluster) > 0) launch.cluster = program.cluster;
    launch.shared_bytes = one.request.shared_bytes.value_or(0);
    launch.arch = gpu;
    bind_arguments(one.setup, program, one.request.arguments);
    one.run = emulator::run(program, launch);
    const KernelReport report = judge_run(program, one.run, one.request.file);
    if (has_errors(report.findings)) one.failure = render::to_text(report, false);
    if (assembles) one.cubin = runtime::assemble_unfused(built.ptx, gpu);
  } catch (const std::exception& error) {
    one.failure = error.what();
  }
}

/// `contents_of` gives what a GPU left in a case's buffers.
void compare_all(Arch gpu, bool assembles, const std::function<Contents(const Case&)>& contents_of) {
  std::vector<Case> cases = corpus();
  int identical = 0;
  int bounded = 0;
  std::mutex turn;
  runtime::parallel_for(cases.size(), [&](std::size_t i) {
    Case one = std::move(cases[i]);
    emulate(one, gpu, assembles);
    ASSERT_EQ(one.failure, "") << one.name;
    const std::scoped_lock lock(turn);
    const Difference difference = compare_bits(one.run, contents_of(one));
    fmt::print("{}: {} of {} elements differ\n", one.name, difference.unequal, difference.elements);
    static_cast<void>(std::fflush(stdout));
    EXPECT_EQ(difference.beyond_bounds, 0U) << one.name << ": " << difference.first;
    identical += difference.unequal == 0 ? 1 : 0;
    bounded += difference.unequal > 0 && difference.beyond_bounds == 0 ? 1 : 0;
  });
  fmt::print("Of {} kernels, {} gave the same bits, and {} more were within bounds.\n", cases.size(), identical,
             bounded);
}

std::filesystem::path saved(const char* folder, const Case& one, std::size_t buffer) {
  return std::filesystem::path(folder) / fmt::format("{}.{}", one.name, buffer);
}

using CorpusOnGpu = testing::GpuTest;

/// Saves the GPU's buffers in $LANEWISE_CORPUS_SAVE, if that is set.
TEST_F(CorpusOnGpu, GivesTheEmulatorsBits) {
  if (device.compile_target.sm != 90) GTEST_SKIP() << "part of the corpus needs sm_90";
  compare_all(device.compile_target, true, [&](const Case& one) {
    Contents contents = run_on_device(device, one.cubin, "kernel", one.setup);
    const char* folder = std::getenv("LANEWISE_CORPUS_SAVE");
    for (std::size_t i = 0; folder != nullptr && i < contents.size(); ++i) {
      if (one.setup.launch.buffers[i].is_output)
        formats::write_file_atomically(saved(folder, one, i), std::string(contents[i].begin(), contents[i].end()));
    }
    return contents;
  });
}

TEST(Corpus, GivesTheBitsThatAGpuSaved) {
  const char* folder = std::getenv("LANEWISE_CORPUS_REPLAY");
  if (folder == nullptr) GTEST_SKIP() << "LANEWISE_CORPUS_REPLAY names no folder of saved buffers";
  compare_all({90}, false, [&](const Case& one) {
    Contents contents;
    for (const emulator::Buffer& buffer : one.setup.launch.buffers) {
      const std::string bytes = buffer.is_output ? formats::read_file(saved(folder, one, contents.size()))
                                                 : std::string(buffer.bytes.begin(), buffer.bytes.end());
      contents.emplace_back(bytes.begin(), bytes.end());
    }
    return contents;
  });
}

TEST(Corpus, HasManyKernelsAndTheFirstOfEachFileRunsClean) {
  std::vector<Case> cases = corpus();
  EXPECT_GE(cases.size(), 200U);
  std::erase_if(cases, [](const Case& one) { return !one.name.ends_with(".0"); });
  EXPECT_GE(cases.size(), 40U);
  runtime::parallel_for(cases.size(), [&](std::size_t i) { emulate(cases[i], {90}, false); });
  for (const Case& one : cases) EXPECT_EQ(one.failure, "") << one.name;
}

}  // namespace
}  // namespace lw::validators::kernel_check
