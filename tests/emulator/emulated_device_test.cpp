// What outlives a launch on the emulated device.
#include <gtest/gtest.h>
#include <cstring>

#include <lanewise/emulator/device.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::emulator {
namespace {

constexpr const char* device_module = R"(.version 8.0
.target sm_80
.address_size 64
.global .u32 calls = 40;
.const .u32 step = 1;
.entry copy_word(.param .u64 to, .param .u64 from) {
  .reg .b64 %rd<2>; .reg .b32 %r<1>;
  ld.param.u64 %rd0, [to]; ld.param.u64 %rd1, [from];
  ld.global.b32 %r0, [%rd1]; st.global.b32 [%rd0], %r0;
}
.entry count_call() {
  .reg .b32 %r<2>;
  ld.global.u32 %r0, [calls]; ld.const.u32 %r1, [step]; add.u32 %r0, %r0, %r1; st.global.u32 [calls], %r0;
}
.entry store_and_spin(.param .u64 to, .param .u64 from) {
  .reg .b64 %rd<1>;
  ld.param.u64 %rd0, [to]; st.global.b32 [%rd0], 9;
  again: bra again;
})";

class EmulatedDevice : public ::testing::Test {
 protected:
  emulator::Run launch(const char* kernel, Address to = 0, Address from = 0, Launch how = {}) {
    const std::array<const void*, 2> values{&to, &from};
    how.block = {1, 1, 1};
    how.parameters = parameters_from(loaded.kernel(kernel), values.data());
    return emulated.launch(loaded, kernel, std::move(how));
  }
  void put(Address at, std::uint32_t word) { std::memcpy(emulated.write(at, 4).data(), &word, 4); }
  std::uint32_t got(Address at) {
    std::uint32_t word = 0;
    std::memcpy(&word, emulated.read(at, 4).data(), 4);
    return word;
  }

  Device emulated{{80}};
  Device::Module& loaded = emulated.load(device_module);
};

TEST_F(EmulatedDevice, OriginsNameAnyByteOfAnyBuffer) {
  for (int i = 0; i < 300; ++i) emulated.allocate(64);
  constexpr std::size_t far = (std::size_t{5} << 30) + 4100;
  const Address from = emulated.allocate(far + 4, "from");
  const Address to = emulated.allocate(far + 4, "to");
  put(from + far, 77);
  put(to + far, 5);
  const emulator::Run run = launch("copy_word", to + far, from + far);
  EXPECT_TRUE(run.faults.empty());
  EXPECT_EQ(got(to + far), 77);
  const Stores& stores = run.stores.back();
  EXPECT_EQ(run.buffers.at(run.provenance.buffer_of(stores.origins[far])).name, "from");
  EXPECT_EQ(run.provenance.offset_of(stores.origins[far]), far);
  EXPECT_EQ(stores.before[far], 5);
  ASSERT_EQ(stores.ranges.size(), 1);
  EXPECT_EQ(std::pair(stores.ranges[0].start, stores.ranges[0].end), std::pair(far, far + 4));
}

TEST_F(EmulatedDevice, VariablesKeepTheirValues) {
  launch("count_call");
  put(loaded.variables().at("step"), 100);
  launch("count_call");
  EXPECT_EQ(got(loaded.variables().at("calls")), 141);
}

TEST_F(EmulatedDevice, StrayPointersNameTheirAllocation) {
  const Address first = emulated.allocate(64, "first");
  const Address second = emulated.allocate(64, "second");
  const auto message = [&](Address from) { return launch("copy_word", first, from).faults.at(0).message; };
  EXPECT_NE(message(first + 64).find("first has 64 bytes"), std::string::npos);
  EXPECT_NE(message(second - 4).find("byte -4 of second"), std::string::npos);
  EXPECT_THROW(emulated.read(second + 62, 4), BadInput);
  EXPECT_TRUE(emulated.release(second));
  EXPECT_FALSE(emulated.release(second));
  EXPECT_NE(message(second).find("is in no buffer"), std::string::npos);
}

TEST_F(EmulatedDevice, AdoptedMemoryChangesUnlessTheLaunchIsATrial) {
  alignas(4) std::array<std::uint8_t, 8> host{1, 0, 0, 0, 2};
  const Address at = emulated.adopt(host);
  EXPECT_THROW(emulated.adopt(std::span(host).subspan(4)), BadInput);
  EXPECT_EQ(launch("copy_word", at, at + 4, {.is_trial = true}).buffers.back().bytes[0], 2);
  EXPECT_EQ(host[0], 1);
  launch("copy_word", at, at + 4);
  EXPECT_EQ(host[0], 2);
}

TEST_F(EmulatedDevice, AnAbandonedClusterKeepsItsStores) {
  const Address to = emulated.allocate(4);
  const emulator::Run run = launch("store_and_spin", to, 0, {.step_budget = 1000});
  EXPECT_TRUE(run.finished && run.faults.empty());
  EXPECT_EQ(run.abandoned, 1);
  EXPECT_EQ(got(to), 9);
}

TEST(EncodeTensorMap, TakesAnyRankAndNamesTheBrokenRule) {
  const std::uint64_t extents[] = {64, 3, 4, 5, 6};
  std::uint64_t strides[] = {128, 384, 1536, 7680};
  const std::uint32_t box[] = {32, 2, 1, 1, 2};
  constexpr int f16 = 6;
  TensorMapRequest request{f16, 5, 256, extents, strides, box};
  request.swizzle = 2;
  const TensorDescription map = encode_tensor_map(request);
  EXPECT_EQ(std::tuple(map.type, map.strides[0], map.strides[4], map.extents[4], map.swizzle_bytes),
            std::tuple(Type::f16, 2, 7680, 6, 64));
  strides[2] += 8;
  EXPECT_THROW(encode_tensor_map(request), BadInput);
  request.rank = 3;
  EXPECT_EQ(encode_tensor_map(request).rank, 3);
  request.swizzle = 1;
  EXPECT_THROW(encode_tensor_map(request), BadInput);
}

}  // namespace
}  // namespace lw::emulator
