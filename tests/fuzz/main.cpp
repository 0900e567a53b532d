#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "onnx_mutator.hpp"
#include "targets.hpp"

// libFuzzer's entry points. PROVENN_FUZZ_TARGET chooses the reader.
namespace {

std::optional<provenn::fuzz::Target> target;
bool reads_onnx = false;

}  // namespace

extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("PROVENN_FUZZ_TARGET");
  if (name == nullptr) {
    for (const std::string& each : provenn::fuzz::target_names()) std::puts(each.c_str());
    std::exit(0);
  }
  // A reader that overruns this by libFuzzer's own timeout does not look at the clock.
  constexpr double timeout = 0.25;
  target.emplace(name, timeout);
  reads_onnx = std::string_view(name) == "onnx";
  return 0;
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  target->feed({reinterpret_cast<const char*>(data), size});
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                    unsigned seed) {
  if (reads_onnx && seed % 4 != 0) {
    auto* bytes = reinterpret_cast<char*>(data);
    const std::string mutant = provenn::fuzz::mutate_onnx({bytes, size}, seed);
    if (!mutant.empty() && mutant.size() <= capacity) return mutant.copy(bytes, capacity);
  }
  return LLVMFuzzerMutate(data, size, capacity);
}
}
