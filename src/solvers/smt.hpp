#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/context.hpp"

namespace provenn {

/// Z3, spoken to in SMT-LIB 2. Its library is loaded by the first of these. Every call throws
/// `Stopped` at the context's limits, and the solver must not be used after that.
class SmtSolver {
 public:
  explicit SmtSolver(Context& context);
  ~SmtSolver();
  SmtSolver(const SmtSolver&) = delete;
  SmtSolver& operator=(const SmtSolver&) = delete;

  /// Runs commands, such as declarations, assertions, `push` and `pop`, and returns their output.
  std::string run(const std::string& commands);
  /// Whether the assertions can be met; nothing if Z3 gives up. `effort` is in Z3's own count of
  /// work, of which a few million take a second; 0 is no limit.
  std::optional<bool> check(std::uint32_t effort = 0);
  /// The values of integer constants, after a check that succeeded.
  std::vector<std::int64_t> values(std::span<const std::string> names);

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

}  // namespace provenn
