#include <gtest/gtest.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include <cmath>
#include <filesystem>
#include <future>

#include "provenn/provenn.hpp"

namespace provenn {
namespace {

std::filesystem::path example(const char* name) {
  return std::filesystem::path(PROVENN_SOURCE_FOLDER) / "examples" / name;
}

TEST(Api, ANetworkIsReadOnce) {
  const std::filesystem::path copy = testing::TempDir() + "provenn-api-test.nnet";
  copy_file(example("braking.nnet"), copy, std::filesystem::copy_options::overwrite_existing);
  const Network network(copy);
  network.load();
  remove(copy);
  EXPECT_EQ(verify(network, Specification(example("monotonic.vnnlib"))).verdict, Verdict::holds);
  EXPECT_THROW(Network(copy).load(), InputError);
}

TEST(Api, ThreadsMayShareANetwork) {
  const Network network(example("braking.nnet"));
  const auto ask = [&](const char* name) { return verify(network, Specification(example(name))); };
  auto holds = std::async(std::launch::async, ask, "brakes_when_near.vnnlib");
  const Result fails = ask("coasts_when_far.vnnlib");
  EXPECT_EQ(holds.get().verdict, Verdict::holds);
  ASSERT_EQ(fails.verdict, Verdict::violated);
  EXPECT_GE(fails.counterexample->inputs.at(0), 60);
  EXPECT_GE(fails.counterexample->outputs.at(1), fails.counterexample->outputs.at(0));
}

TEST(Api, LimitsGiveResults) {
  const Network network(example("braking.nnet"));
  const Specification specification(example("brakes_when_near.vnnlib"));
  Options options;
  options.timeout = 0;
  EXPECT_EQ(to_text(verify(network, specification, options)), "timed-out\n");

  const std::atomic<bool> interrupt = true;
  options = {};
  options.interrupt = &interrupt;
  const Result result = verify(network, specification, options);
  EXPECT_EQ(result.verdict, Verdict::unknown);
  EXPECT_EQ(result.reason, "interrupted");
}

#ifdef __SSE__
TEST(Api, ACallerThatFlushesSubnormalNumbersChangesNoWeight) {
  const auto faults = std::filesystem::path(PROVENN_SOURCE_FOLDER) / "tests/data/faults";
  constexpr unsigned flush_to_zero_and_read_as_zero = 0x8040;
  const unsigned mode = _mm_getcsr();
  _mm_setcsr(mode | flush_to_zero_and_read_as_zero);
  const Network network(faults / "subnormal.onnx");
  network.load();
  const Result result = verify(network, Specification(faults / "subnormal.vnnlib"));
  _mm_setcsr(mode);
  EXPECT_EQ(result.verdict, Verdict::violated);
}
#endif

TEST(Api, OptionsOutOfRangeAreRefused) {
  const Network network(example("braking.nnet"));
  const Specification specification(example("brakes_when_near.vnnlib"));
  std::vector<Options> cases(4);
  cases[0].timeout = std::nan("");
  cases[1].memory = -1;
  cases[2].threads = 1'000'000;
  cases[3].method = "guess";
  for (const Options& options : cases) {
    EXPECT_THROW(verify(network, specification, options), InputError);
  }
}

}  // namespace
}  // namespace provenn
