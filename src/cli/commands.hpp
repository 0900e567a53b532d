#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "provenn/provenn.hpp"

namespace provenn {

enum class ExitStatus : std::uint8_t {
  answered = 0,
  unexpected = 1,
  bad_input = 2,
  internal_error = 3,
  interrupted = 130,  ///< Only of a batch, which then has no whole answer.
};

/// What the commands have in common.
struct Settings {
  Options options{};
  bool nnet_scaling = false;
  bool json = false;
  bool quiet = false;
  bool verbose = false;
};

struct VerifyCommand {
  std::string network{};
  std::string specification{};
  std::vector<std::string> networks{};  ///< Each is NAME=FILE.
  std::string expect{};
  bool must_survive_rounding = false;
};

struct InspectCommand {
  std::string network{};
};

struct BatchCommand {
  std::string table{};
  std::string expected{};
  std::string results{};
  bool restart = false;
  bool timeout_given = false;
};

ExitStatus run(const VerifyCommand& command, const Settings& settings);
ExitStatus run(const InspectCommand& command, const Settings& settings);
ExitStatus run(const BatchCommand& command, const Settings& settings);

}  // namespace provenn
