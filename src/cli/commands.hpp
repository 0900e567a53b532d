#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string_view>

#include "provenn/option_table.hpp"
#include "provenn/provenn.hpp"

namespace provenn {

enum class ExitStatus : std::uint8_t {
  answered = 0,
  unexpected = 1,
  bad_input = 2,
  internal_error = 3,
  interrupted = 130,  ///< A batch or a table of points was cut short, and has no whole answer.
};

/// What the commands have in common.
struct Settings : AnswerOptions {
  Options options{};
  NnetFlags nnet{};
};

/// What a command takes. Every command also has `--json`, `--quiet` and `--verbose`.
struct Usage {
  OptionTable operands{};
  std::size_t required_operands = 0;
  OptionTable options{};
  std::string_view verbose_help{};  ///< If it is not empty, it replaces the usual help.
  std::string_view footer{};
};

/// A subcommand of the program. Its usage is bound to its own fields, which the parser fills.
class Command {
 public:
  Command() = default;
  virtual ~Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;

  virtual Usage usage() = 0;
  virtual ExitStatus run() = 0;

  Settings settings;
  std::set<std::string_view> given;  ///< The options that the user typed.
};

std::unique_ptr<Command> verify_command();
std::unique_ptr<Command> verify_system_command();
std::unique_ptr<Command> verify_policy_command();
std::unique_ptr<Command> simulate_command();
std::unique_ptr<Command> radius_command();
std::unique_ptr<Command> range_command();
std::unique_ptr<Command> inspect_command();
std::unique_ptr<Command> batch_command();
std::unique_ptr<Command> work_command();

}  // namespace provenn
