#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "simulated_gpu.hpp"

namespace provenn {

/// Runs a test on a simulated GPU and on CUDA. Without a real GPU, the second is skipped.
class OnEachDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      backend_ = GetParam() == "cuda" ? device::open_cuda() : std::make_shared<SimulatedGpu>();
    } catch (const device::Failure& failure) {
      GTEST_SKIP() << "there is no GPU to test: " << failure.what();
    }
  }

  static Options options() { return {.timeout = 60, .threads = 1, .device = "cuda"}; }
  device::Gpu& open(Context& context) const { return install(backend_, context); }

 private:
  std::shared_ptr<device::Backend> backend_;
};

}  // namespace provenn
