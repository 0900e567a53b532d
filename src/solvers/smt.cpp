#include "solvers/smt.hpp"

#include <fmt/core.h>

#include <new>
#include <sstream>
#include <stdexcept>

namespace provenn {
namespace {

// The length of the first few whole commands. Z3 cannot be interrupted while it parses, so a long
// text goes to it in pieces. No symbol of ours has a bracket in it.
std::size_t first_piece(std::string_view commands) {
  constexpr std::size_t piece_size = 1 << 16;
  if (commands.size() <= piece_size) return commands.size();
  int depth = 0;
  for (std::size_t at = 0; at < commands.size(); ++at) {
    if (commands[at] == '(') ++depth;
    if (commands[at] == ')' && --depth == 0 && at >= piece_size) return at + 1;
  }
  return commands.size();
}

}  // namespace

std::string SmtSolver::evaluate(std::string_view commands) {
  std::string output;
  while (!commands.empty()) {
    const std::size_t length = first_piece(commands);
    output += z3_.evaluate(commands.substr(0, length));
    commands.remove_prefix(length);
  }
  if (output.find("out of memory") != std::string::npos) throw std::bad_alloc();
  return output;
}

std::string SmtSolver::run(const std::string& commands) {
  std::string output = evaluate(commands);
  if (output.find("(error") != std::string::npos) throw std::logic_error("Z3 answered " + output);
  return output;
}

std::optional<bool> SmtSolver::check(std::uint32_t effort) {
  const std::string output =
      evaluate(fmt::format("(set-option :rlimit {})(check-sat)(set-option :rlimit 0)", effort));
  if (output == "sat\n" || output == "unsat\n") return output == "sat\n";
  return std::nullopt;
}

std::vector<std::int64_t> SmtSolver::values(std::span<const std::string> names) {
  std::string questions;
  for (const std::string& name : names)
    questions += fmt::format("(eval {} :completion true)", name);
  std::istringstream answers(run(questions));
  std::vector<std::int64_t> found;
  for (std::string value; std::getline(answers, value);) {
    found.push_back(value.starts_with("(-") ? -std::stoll(value.substr(2)) : std::stoll(value));
  }
  if (found.size() != names.size()) throw std::logic_error("Z3 gave too few values");
  return found;
}

}  // namespace provenn
