#pragma once

#include <gtest/gtest.h>

#include <lanewise/runtime/device.hpp>

namespace lw::testing {

/// A fixture whose tests skip on a machine without a GPU.
class GpuTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (runtime::device_count() == 0) GTEST_SKIP() << "this machine has no NVIDIA GPU";
    device = runtime::open_device();
  }

  runtime::Device device;
};

}  // namespace lw::testing
