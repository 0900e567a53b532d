#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "../fuzz/targets.hpp"
#include "exact/interval.hpp"

namespace provenn::fuzz {
namespace {

namespace fs = std::filesystem;

std::string bytes_of(const fs::path& file) {
  std::ifstream stream(PROVENN_SOURCE_FOLDER / file, std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

// Otherwise a target could refuse everything, and fuzzing would pass with nothing tested.
TEST(FuzzTargets, ReadWhatIsRightAndRefuseNoise) {
  const std::vector<std::pair<std::string, std::string>> samples{
      {"counterexample", "((X_0 60) (X_1 40))"},
      {"interface", bytes_of("examples/policy/shuttle.jani2nnet")},
      {"jani", bytes_of("tests/fuzz/seeds/language.jani")},
      {"nnet", bytes_of("examples/braking.nnet")},
      {"onnx", bytes_of("examples/parking.onnx")},
      {"points", bytes_of("examples/situations.csv")},
      {"proof", bytes_of("tests/data/proofs/format_1.proof")},
      {"properties", bytes_of("examples/policy/safety.jani")},
      {"runs", "step,x\n0,1\n"},
      {"system", bytes_of("tests/fuzz/seeds/language.system")},
      {"table", bytes_of("examples/instances.csv")},
      {"vnnlib", bytes_of("examples/monotonic.vnnlib")}};
  ASSERT_EQ(samples.size(), target_names().size());
  for (const auto& [name, bytes] : samples) {
    const Target target(name, infinity);
    EXPECT_EQ(target.feed(bytes), "") << name;
    EXPECT_NE(target.feed("{\"\n"), "") << name;
  }
}

// Each file once broke the reader that its folder names.
TEST(FuzzTargets, RefuseWhatOnceBrokeThem) {
  for (const auto& folder : fs::directory_iterator(PROVENN_SOURCE_FOLDER "/tests/fuzz/findings")) {
    const Target target(folder.path().filename().string(), infinity);
    for (const auto& file : fs::directory_iterator(folder)) {
      EXPECT_NE(target.feed(bytes_of(file)), "") << file;
    }
  }
}

}  // namespace
}  // namespace provenn::fuzz
