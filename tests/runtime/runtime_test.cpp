#include <gtest/gtest.h>

#include <sys/stat.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <optional>
#include <thread>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/buffer.hpp>
#include <lanewise/runtime/compiler/disassembly.hpp>
#include <lanewise/runtime/module.hpp>
#include <lanewise/runtime/tensor_map.hpp>
#include <lanewise/runtime/toolkit/shared_library.hpp>
#include <lanewise/runtime/toolkit/toolkit.hpp>
#include <lanewise/support/cache.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/parallel.hpp>
#include <lanewise/support/process.hpp>

#include "helpers/gpu.hpp"
#include "helpers/paths.hpp"

namespace lw::runtime {
namespace {

constexpr const char* counting_source = R"(#include <lanewise/ptx_atoms/basics.cuh>
extern "C" __global__ void count(int* out, int n) {
#pragma unroll 1
  for (int i = threadIdx.x; i < n; i += lw::warp_lanes) out[i] += i;
})";

/// Gives each test an empty cache.
class Compiler : public ::testing::Test {
 protected:
  void SetUp() override {
    if (const char* value = std::getenv(variable)) before_ = value;
    setenv(variable, folder.path().c_str(), 1);
  }
  void TearDown() override { before_ ? setenv(variable, before_->c_str(), 1) : unsetenv(variable); }

  static constexpr const char* variable = "LANEWISE_CACHE_DIR";
  testing::TemporaryFolder folder;
  Source source{.text = counting_source, .target = {80}};

 private:
  std::optional<std::string> before_;
};

TEST_F(Compiler, CachesCodeAndItsReport) {
  const Binary fresh = compile(source);
  const Binary cached = compile(source);
  EXPECT_FALSE(fresh.from_cache);
  EXPECT_TRUE(cached.from_cache);
  EXPECT_EQ(cached.cubin, fresh.cubin);
  ASSERT_NE(cached.resources("count"), nullptr);
  EXPECT_GT(cached.resources("count")->registers, 0);
}

TEST_F(Compiler, MissesTheCacheWhenAHeaderOptionOrTargetChanges) {
  const Binary original = compile(source);
  source.headers = {{"lanewise/ptx_atoms/basics.cuh", "namespace lw { constexpr int warp_lanes = 64; }"}};
  EXPECT_NE(compile(source).cubin, original.cubin);
  source.options = {"-DUNUSED"};
  EXPECT_FALSE(compile(source).from_cache);
  source.target = {90};
  EXPECT_FALSE(compile(source).from_cache);
}

TEST_F(Compiler, DoesNotCacheWhatReadsFiles) {
  support::write_file_atomically(folder.path() / "mine.h", "\n");
  source.text += "\n#include \"mine.h\"\n";
  source.options = {"-I" + folder.path().string()};
  compile(source);
  EXPECT_FALSE(compile(source).from_cache);
}

TEST_F(Compiler, SeesAnIncludeAfterAComment) {
  support::write_file_atomically(folder.path() / "mine.h", "\n");
  source.options = {"-I" + folder.path().string()};
  source.text = "/* mine */ #include \"mine.h\"\n";
  compile(source);
  EXPECT_FALSE(compile(source).from_cache);
}

TEST_F(Compiler, SurvivesAPipeOrFolderWhereAnEntryBelongs) {
  ASSERT_EQ(mkfifo((folder.path() / "pipe").c_str(), 0600), 0);
  std::filesystem::create_directory(folder.path() / "folder");
  for (const char* key : {"pipe", "folder"}) {
    support::write_cache(key, {"part"});
    EXPECT_FALSE(support::read_cache(key));
  }
}

TEST_F(Compiler, AReaderSeesWholeEntriesWhileOthersWrite) {
  const std::array<std::string, 2> contents{std::string(100'000, 'a'), std::string(200'000, 'b')};
  support::write_cache("shared", {contents[0]});
  const auto write = [](const std::string& content) {
    for (int i = 0; i < 30; ++i) support::write_cache("shared", {content});
  };
  const std::jthread first(write, contents[0]);
  const std::jthread second(write, contents[1]);
  for (int i = 0; i < 60; ++i) {
    EXPECT_EQ(std::ranges::count(contents, support::read_cache("shared").value_or(std::vector{std::string()}).at(0)),
              1);
  }
}

TEST_F(Compiler, SurvivesADamagedOrUnwritableCache) {
  const Binary original = compile(source);
  const auto entry = std::filesystem::directory_iterator(folder.path() / "kernels")->path();
  std::string flipped = support::read_file(entry);
  flipped[flipped.size() / 2] ^= 1;
  for (const std::string& damage : {flipped, flipped.substr(0, 100), std::string()}) {
    support::write_file_atomically(entry, damage);
    const Binary again = compile(source);
    EXPECT_FALSE(again.from_cache);
    EXPECT_EQ(again.cubin, original.cubin);
  }
  setenv(variable, entry.c_str(), 1);
  EXPECT_EQ(compile(source).cubin, original.cubin);
}

TEST_F(Compiler, ThrowsItsLog) {
  source.text = "int x = missing_name;";
  try {
    compile(source);
    FAIL();
  } catch (const CompileError& error) {
    EXPECT_NE(error.log().find("missing_name"), std::string::npos);
  }
}

TEST_F(Compiler, RefusesAnIgnoredSetmaxnregEvenFromTheCache) {
  source = {.text = R"(extern "C" __global__ void k() { asm volatile("setmaxnreg.dec.sync.aligned.u32 40;"); })",
            .target = {90}};
  EXPECT_THROW(compile(source), CompileError);
  EXPECT_THROW(compile(source), CompileError);
}

TEST_F(Compiler, GivesPtxForANewerGpuAndRefusesADroppedOne) {
  source.target = {990};
  const Binary binary = compile(source);
  EXPECT_TRUE(binary.cubin.empty());
  EXPECT_NE(binary.ptx.find(".entry count"), std::string::npos);
  EXPECT_GE(compiler_ptx_version(), 84);
  source.target = {20};
  EXPECT_THROW(compile(source), Unavailable);
}

TEST_F(Compiler, APortableSourceGetsThePlainTarget) {
  source.target = {90};
  source.keep_ptx = true;
  EXPECT_NE(compile(source).ptx.find(".target sm_90a"), std::string::npos);
  source.portable = true;
  EXPECT_NE(compile(source).ptx.find(".target sm_90\n"), std::string::npos);
}

TEST_F(Compiler, CodeDisassemblesWithItsLoop) {
  if (!can_disassemble()) GTEST_SKIP() << "there is no nvdisasm or cuobjdump";
  const std::vector<Instruction> code = disassemble(compile(source)).at("count");
  EXPECT_EQ(std::ranges::count(code, "STG", &Instruction::opcode), 1);
  EXPECT_TRUE(std::ranges::any_of(code, [](const Instruction& branch) {
    return !branch.predicate.empty() && branch.target && *branch.target < branch.address;
  }));
}

TEST(PtxasReport, KeepsAKernelsSpillsApartFromItsCallees) {
  const auto kernels = parse_ptxas_report(R"(ptxas info : Compiling entry function 'k' for 'sm_90'
ptxas info : Function properties for k
    24 bytes stack frame, 16 bytes spill stores, 8 bytes spill loads
ptxas info : Used 40 registers, used 1 barriers
ptxas info : Function properties for callee
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads)");
  ASSERT_EQ(kernels.size(), 1);
  EXPECT_EQ(kernels[0].registers, 40);
  EXPECT_EQ(kernels[0].stack_bytes, 24);
  EXPECT_EQ(kernels[0].spill_bytes(), 24);
}

TEST(Sass, ReadsCuobjdumpsListing) {
  const auto code = parse_sass(R"(  Function : k
    /*0000*/   HMMA.16816.F32 R4, R8, R12, R4 ;  /* 0x000000 */
                                                 /* 0x000fe2 */
    /*0010*/ @!P0 BRA 0x0 ;                      /* 0x000000 */)")
                        .at("k");
  ASSERT_EQ(code.size(), 2);
  EXPECT_EQ(code[0].operands, (std::vector<std::string>{"R4", "R8", "R12", "R4"}));
  EXPECT_EQ(code[1].predicate, "@!P0");
  EXPECT_EQ(code[1].target, 0);
}

TEST(Sass, KnowsATensorCoresInstructions) {
  EXPECT_TRUE(Instruction{.mnemonic = "HGMMA.64x8x16.F32"}.is_multiply());
  EXPECT_FALSE(Instruction{.mnemonic = "FFMA.FTZ"}.is_multiply());
}

TEST(Libraries, AreFoundByStemToo) {
  EXPECT_EQ(SharedLibrary::from_toolkit("nvrtc").path(), SharedLibrary::from_toolkit(nvrtc_library).path());
}

TEST(Fingerprint, DependsOnWherePartsEnd) {
  EXPECT_NE(support::fingerprint({"ab", "c"}), support::fingerprint({"a", "bc"}));
}

TEST(Process, PassesWordsAsTheyAre) {
  EXPECT_EQ(support::run_process({"printf", "%s", "$HOME; `x` *"}).out, "$HOME; `x` *");
  EXPECT_EQ(support::run_process({"false"}).status, 1);
  EXPECT_THROW(support::run_process({"lanewise-no-such-tool"}), Unavailable);
  EXPECT_FALSE(find_tool("lanewise-no-such-tool"));
}

TEST(Process, KeepsLongOutputsWholeAndApart) {
  const support::ProcessResult result = support::run_process({"dd", "if=/dev/zero", "bs=1000", "count=1000"});
  EXPECT_EQ(result.out, std::string(1'000'000, '\0'));
  EXPECT_TRUE(result.err.starts_with("1000+0"));
}

TEST(Process, AToolThatFindsTheDiskFullIsUnavailable) {
  EXPECT_THROW(support::run_process({"env", "LC_ALL=C", "dd", "if=/dev/zero", "of=/dev/full", "count=1"}), Unavailable);
}

TEST(Parallel, VisitsEachIndexAndRethrowsTheFirstFailure) {
  std::atomic<std::size_t> sum = 0;
  support::parallel_for(100, [&](std::size_t i) { sum += i + 1; }, 4);
  EXPECT_EQ(sum, 5050);
  const auto fail = [](std::size_t i) {
    if (i == 3) throw BadInput("first");
    if (i > 3) throw Unavailable("later");
  };
  EXPECT_THROW(support::parallel_for(100, fail, 4), BadInput);
}

TEST(Identity, ChangesTheNameAndArchButNotTheTarget) {
  const Device real{.name = "Real", .arch = {90}, .compile_target = {90}};
  const Device fake = with_identity(real, "Next, big,130");
  EXPECT_EQ(fake.name, "Next, big");
  EXPECT_EQ(fake.arch.sm, 130);
  EXPECT_EQ(fake.compile_target.sm, 90);
  EXPECT_NE(fake.label().find("overridden"), std::string::npos);
  for (const char* bad : {"Next", ",90", "Next,", "Next,9x"}) EXPECT_THROW(with_identity(real, bad), BadInput) << bad;
}

TEST(TensorMapRules, RefuseAnOddPitchAndAWideBox) {
  const TensorMap2d good{.type = Type::f16,
                         .rows = 8,
                         .cols = 64,
                         .pitch_bytes = 128,
                         .box_rows = 8,
                         .box_cols = 64,
                         .swizzle_bytes = 128};
  EXPECT_NO_THROW(check_rules(good));
  TensorMap2d bad = good;
  bad.pitch_bytes = 130;
  EXPECT_THROW(check_rules(bad), BadInput);
  bad.pitch_bytes = std::size_t{1} << 40;
  EXPECT_THROW(check_rules(bad), BadInput);
  bad = good;
  bad.swizzle_bytes = 64;
  EXPECT_THROW(check_rules(bad), BadInput);
}

using RuntimeOnGpu = testing::GpuTest;

TEST_F(RuntimeOnGpu, LaunchesDirectlyAndFromAGraph) {
  const Kernel count =
      Module(device, compile({.text = counting_source, .target = device.compile_target})).kernel("count");
  Buffer<int> values(std::vector{10, 10, 10});
  const Stream stream;
  const auto enqueue = [&] { count.launch({.block = {warp_lanes}, .stream = stream}, values.data(), 3); };
  enqueue();
  const Graph graph(stream, enqueue);
  graph.launch(stream);
  EXPECT_TRUE(wait_for(stream, std::chrono::seconds(30)));
  EXPECT_EQ(values.download(), (std::vector{10, 12, 14}));
  EXPECT_GT(count.blocks_per_sm(warp_lanes), 1);
}

TEST_F(RuntimeOnGpu, AKernelsAttributesAreWhatPtxasReported) {
  const Binary binary = compile({.text = counting_source, .target = device.compile_target});
  const KernelAttributes attributes = Module(device, binary).kernel("count").attributes();
  for (const KernelResources& reported : binary.kernels) EXPECT_EQ(attributes.registers, reported.registers);
  EXPECT_EQ(attributes.local_bytes, 0);
  EXPECT_GE(attributes.most_threads, warp_lanes);
}

TEST_F(RuntimeOnGpu, FillingRowsSparesTheirPadding) {
  Buffer<unsigned char> bytes(std::vector<unsigned char>(6, 1));
  fill_rows(bytes.data(), 7, 2, 2, 3);
  EXPECT_EQ(bytes.download(), (std::vector<unsigned char>{7, 7, 1, 7, 7, 1}));
}

TEST_F(RuntimeOnGpu, ABufferIsNotFreeMemory) {
  const Buffer<> held(std::size_t{64} << 20);
  EXPECT_GT(free_memory_bytes(), 0U);
  EXPECT_LE(free_memory_bytes(), device.memory_bytes - held.bytes());
}

TEST_F(RuntimeOnGpu, RefusesWhatItCannotGive) {
  EXPECT_THROW(Buffer<>(device.memory_bytes * 1000), Unavailable);
  EXPECT_THROW(open_device(device_count()), BadInput);
}

}  // namespace
}  // namespace lw::runtime
