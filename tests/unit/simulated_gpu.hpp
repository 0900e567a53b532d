#pragma once

#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <random>
#include <variant>

#include "device/gpu.hpp"

namespace provenn {

/// Runs a GPU's kernels on the processor, one thread of them after another, so that all but CUDA's
/// own part is tested on any machine. It can also be a faulty device.
class SimulatedGpu final : public device::Backend {
 public:
  /// The command with this number fails, and so do all later ones.
  std::int64_t failing_command = INT64_MAX;
  /// Memory runs out at the allocation that would pass this total.
  std::size_t room = SIZE_MAX;
  /// This share of the words that come back from the device is wrong.
  double garbled_share = 0;

  /// Only commands before this one are affected by that.
  std::int64_t garbled_commands = INT64_MAX;

  std::atomic<std::int64_t> commands = 0;

  const char* failure() const override { return nullptr; }
  std::size_t memory() const override { return std::size_t{1} << 30; }
  std::unique_ptr<device::Stream> open_stream() override {
    return std::make_unique<Interpreter>(*this);
  }

 private:
  class Interpreter final : public device::Stream {
   public:
    explicit Interpreter(SimulatedGpu& gpu) : gpu_(gpu), random_(gpu.commands) {}

    const char* failure() const override { return failure_; }
    void* allocate(std::size_t bytes) override {
      gpu_.allocated_ += bytes;
      if (works() && gpu_.allocated_ > gpu_.room) failure_ = "out of memory";
      return failure_ == nullptr ? std::calloc(bytes, 1) : nullptr;
    }
    void release(void* memory) override { std::free(memory); }
    void upload(void* to, const void* from, std::size_t bytes) override {
      if (works()) std::memcpy(to, from, bytes);
    }
    // The last thread goes first, which shows up one that counts on its predecessors.
    void run(const device::Kernel& kernel, device::Table table) override {
      const auto run_threads = [&](const auto& body) {
        const device::Extent extent = body.extent(table.lanes);
        for (device::Index row = extent.rows; row-- > 0;) {
          for (device::Index column = extent.columns; column-- > 0;) body(table, row, column);
        }
      };
      if (works()) std::visit(run_threads, kernel);
    }
    void wait() override { works(); }
    void download(void* to, const void* from, std::size_t bytes) override {
      if (!works()) return;
      std::memcpy(to, from, bytes);
      if (gpu_.commands > gpu_.garbled_commands) return;
      for (std::size_t at = 0; at + sizeof(float) <= bytes && gpu_.garbled_share > 0;
           at += sizeof(float)) {
        if (std::bernoulli_distribution(gpu_.garbled_share)(random_))
          garble(static_cast<std::byte*>(to) + at);
      }
    }

   private:
    bool works() {
      if (gpu_.commands++ >= gpu_.failing_command) failure_ = "the card has fallen off the bus";
      return failure_ == nullptr;
    }
    // The tiny numbers read as the numbers of the first units.
    void garble(std::byte* word) {
      const float wrong[] = {NAN, INFINITY, -INFINITY, 1, -1, 0, 1e30F, 0x1p-149F, 0x3p-149F};
      std::memcpy(word, &wrong[random_() % std::size(wrong)], sizeof(float));
    }

    SimulatedGpu& gpu_;
    std::mt19937_64 random_;
    const char* failure_ = nullptr;
  };

  std::atomic<std::size_t> allocated_ = 0;
};

/// Makes a backend stand in for CUDA in a context that has not looked for a GPU yet.
inline device::Gpu& install(std::shared_ptr<device::Backend> backend, Context& context) {
  return context.gpu([&] { return std::make_shared<device::Gpu>(context, std::move(backend)); });
}

}  // namespace provenn
