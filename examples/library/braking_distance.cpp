// Asks one network many questions: up to which distance does it always brake at 10 m/s or more?
#include <iostream>
#include <provenn/provenn.hpp>
#include <string>

namespace {

provenn::Specification coasts_within(int distance) {
  return provenn::Specification::from_text(R"(
      (declare-const X_0 Real) (declare-const X_1 Real)
      (declare-const Y_0 Real) (declare-const Y_1 Real)
      (assert (<= 10 X_1 40))
      (assert (>= Y_0 Y_1))
      (assert (<= 0 X_0 )" + std::to_string(distance) +
                                           "))");
}

}  // namespace

int main(int argc, char** argv) try {
  const provenn::Network network(argc > 1 ? argv[1] : "examples/braking.nnet");
  provenn::Options options;
  options.timeout = 10;

  for (int distance = 5; distance <= 100; distance += 5) {
    const provenn::Result result = provenn::verify(network, coasts_within(distance), options);
    std::cout << distance << " m: " << provenn::to_text(result);
    if (result.verdict != provenn::Verdict::holds) break;
  }
} catch (const provenn::InputError& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
