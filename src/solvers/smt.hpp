#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "solvers/z3_thread.hpp"

namespace provenn {

/// Z3, spoken to in SMT-LIB 2. Its library is loaded by the first of these. Every call throws
/// `Stopped` at the context's limits, or `std::bad_alloc` if Z3 runs out of memory, and the solver
/// must not be used after that.
class SmtSolver {
 public:
  explicit SmtSolver(Context& context) : z3_(context) {}

  /// Runs commands, such as declarations, assertions, `push` and `pop`, and returns their output.
  std::string run(const std::string& commands);
  /// Whether the assertions can be met; nothing if Z3 gives up. `effort` is in Z3's own count of
  /// work, of which a few million take a second; 0 is no limit.
  std::optional<bool> check(std::uint32_t effort = 0);
  /// The values of integer constants, after a check that succeeded.
  std::vector<std::int64_t> values(std::span<const std::string> names);

 private:
  std::string evaluate(std::string_view commands);

  Z3Thread z3_;
};

}  // namespace provenn
