#include "cli/commands.hpp"

#include <array>

namespace provenn {

Option Command::expect_option() {
  static constexpr std::array<std::string_view, 2> verdicts{"holds", "violated"};
  return {.name = "expect",
          .field = &settings.expect,
          .placeholder = "VERDICT",
          .help = "Exit with status 1 on any other verdict",
          .choices = verdicts};
}

Option Command::nnet_scaling_option() {
  return {.name = "nnet-scaling",
          .field = &settings.nnet_scaling,
          .help = "Apply a .nnet file's header: normalise the inputs, and scale the outputs back"};
}

Option Command::proof_option() {
  return {.name = "proof",
          .field = &settings.options.proof,
          .placeholder = "FILE",
          .help = "If the verdict is holds, write a proof that provenn-check can check"};
}

OptionTable operator+(OptionTable first, const OptionTable& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace provenn
