// The kernels of tests/kernels, in the emulator and on a GPU.
#include <cuda_runtime_api.h>
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>

#include <lanewise/debug/check/check.hpp>
#include <lanewise/debug/check/device.hpp>
#include <lanewise/debug/check/report.hpp>
#include <lanewise/runtime/compiler/offline_compiler.hpp>
#include <lanewise/support/cache.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/parallel.hpp>
#include <lanewise/support/text.hpp>

#include "helpers/gpu.hpp"
#include "helpers/paths.hpp"
#include "helpers/sampling.hpp"

namespace lw::debug {
namespace {

struct Case {
  std::string name;
  KernelRequest request;
  std::string cubin;
  KernelSetup setup;
  emulator::Run run;
  std::string failure;
};

KernelRequest request_of(const std::filesystem::path& file, const std::string& options) {
  KernelRequest request{.file = file, .kernel = "kernel", .debug_build = false};
  const auto words = support::words_of(options, ' ');
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view option = words[i];
    const auto size = [&] {
      std::vector<int> sides = support::parse_integers(words.at(++i), ',', 0, option);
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
    if (filter != nullptr && std::ranges::none_of(support::words_of(filter, ' '), is_in_name)) continue;
    const std::string text = support::read_file(file);
    std::string common;
    int count = 0;
    for (const std::string_view line : support::split_lines(text)) {
      if (line.starts_with("// check:")) common = line.substr(9);
      if (!line.starts_with("// with:")) continue;
      for (const std::string_view variant : support::words_of(line.substr(8), '|')) {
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
    bind_arguments(one.setup, program, parameters_of({}, program), one.request.arguments);
    one.run = emulator::run(program, launch);
    const KernelReport report = judge_run(program, one.run, one.request.file);
    if (has_errors(report.findings)) one.failure = to_text(report, false);
    if (assembles) one.cubin = runtime::assemble_unfused(built.ptx, gpu);
  } catch (const std::exception& error) {
    one.failure = error.what();
  }
}

std::string outputs_of(const Case& one, const Contents& contents) {
  std::string bytes;
  for (std::size_t i = 0; i < contents.size(); ++i) {
    if (one.setup.launch.buffers[i].is_output) bytes.append(contents[i].begin(), contents[i].end());
  }
  return bytes;
}

Contents emulated_contents(const Case& one) {
  Contents contents;
  for (const emulator::Buffer& buffer : one.run.buffers)
    contents.emplace_back(buffer.bytes.begin(), buffer.bytes.end());
  return contents;
}

/// The first line of the saved outputs. Another compiler may fuse other products.
std::string heading() {
  return fmt::format(
      "# sm_90, CUDA {}. A fingerprint of each kernel's outputs, or where the emulator's differ, their bytes.",
      CUDART_VERSION);
}

using CorpusOnGpu = testing::GpuTest;

/// Writes the file for tests/kernels/h100-outputs.txt to $LANEWISE_CORPUS_SAVE, if that is set.
TEST_F(CorpusOnGpu, GivesTheEmulatorsBits) {
  if (device.compile_target.sm != 90) GTEST_SKIP() << "part of the corpus needs sm_90";
  std::vector<Case> cases = corpus();
  std::vector<std::string> lines(cases.size());
  int identical = 0;
  std::mutex turn;
  support::parallel_for(cases.size(), [&](std::size_t i) {
    Case one = std::move(cases[i]);
    emulate(one, device.compile_target, true);
    ASSERT_EQ(one.failure, "") << one.name;
    const std::scoped_lock lock(turn);
    const Contents contents = run_on_device(device, one.cubin, "kernel", one.setup);
    const DeviceDifference difference = compare_bits(one.run, contents);
    EXPECT_EQ(difference.beyond_bounds, 0U) << one.name << ": " << difference.first;
    identical += difference.unequal == 0 ? 1 : 0;
    const std::string outputs = outputs_of(one, contents);
    const std::vector<std::uint8_t> bytes(outputs.begin(), outputs.end());
    lines[i] = difference.unequal == 0 ? fmt::format("{} = {}", one.name, support::fingerprint({outputs}))
                                       : fmt::format("{} ~ {:02x}", one.name, fmt::join(bytes, ""));
  });
  fmt::print("Of {} kernels, {} gave the same bits.\n", cases.size(), identical);
  if (const char* file = std::getenv("LANEWISE_CORPUS_SAVE"))
    support::write_file_atomically(file, fmt::format("{}\n{}\n", heading(), fmt::join(lines, "\n")));
}

/// The emulator's buffers, with the outputs replaced by these bytes.
Contents with_outputs(const Case& one, std::string_view hex) {
  Contents contents = emulated_contents(one);
  for (std::size_t i = 0; i < contents.size(); ++i) {
    if (!one.setup.launch.buffers[i].is_output) continue;
    for (std::uint8_t& byte : contents[i]) {
      byte = std::stoi(std::string(hex.substr(0, 2)), nullptr, 16);
      hex.remove_prefix(2);
    }
  }
  return contents;
}

/// Takes the first kernel of each file, or with $LANEWISE_ALL_EXAMPLES all of them.
TEST(Corpus, RunsCleanAndGivesTheBitsThatAnH100Gave) {
  const std::string saved = support::read_file(testing::source_path("tests/kernels/h100-outputs.txt"));
  std::map<std::string_view, std::vector<std::string_view>> lines;
  for (const std::string_view line : support::split_lines(saved))
    lines[line.substr(0, line.find(' '))] = support::words_of(line);
  std::vector<Case> cases = corpus();
  EXPECT_GE(cases.size(), 200U);
  if (!testing::takes_all()) std::erase_if(cases, [](const Case& one) { return !one.name.ends_with(".0"); });
  const bool comparable = saved.starts_with(heading());
  support::parallel_for(cases.size(), [&](std::size_t i) {
    Case one = std::move(cases[i]);
    emulate(one, {90}, false);
    ASSERT_EQ(one.failure, "") << one.name;
    if (!comparable) return;
    ASSERT_TRUE(lines.contains(one.name)) << one.name << " has no saved outputs";
    const std::vector<std::string_view>& words = lines.at(one.name);
    if (words.at(1) == "=") {
      EXPECT_EQ(support::fingerprint({outputs_of(one, emulated_contents(one))}), words.at(2)) << one.name;
    } else {
      EXPECT_EQ(compare_bits(one.run, with_outputs(one, words.at(2))).beyond_bounds, 0U) << one.name;
    }
  });
  if (!comparable) GTEST_SKIP() << "the kernels ran clean, but the saved outputs are from another version of CUDA";
}

}  // namespace
}  // namespace lw::debug
