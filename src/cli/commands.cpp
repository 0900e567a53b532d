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

Option Command::proof_option() { return provenn::proof_option(settings.options); }

Option Command::report_option() {
  return {.name = "report",
          .field = &settings.report,
          .placeholder = "FILE.html",
          .help = "Write a page with the question, the verdict and a picture"};
}

}  // namespace provenn
