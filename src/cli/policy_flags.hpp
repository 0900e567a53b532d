#pragma once

#include <string>

#include "provenn/option_table.hpp"
#include "provenn/policy.hpp"

namespace provenn {

/// The options that say how a policy runs on a model, which `verify-policy` and `simulate` share.
struct PolicyFlags {
  OptionTable options();
  /// `question`, with what the options say. Throws `InputError` if they contradict each other.
  PolicyQuestion on(const std::string& model, const NnetFlags& nnet) const;

  PolicyQuestion question{};
  std::string policy{};
  std::string inputs{};
  std::string actions{};
  std::string properties{};
  bool filter = false;
  bool no_filter = false;
};

}  // namespace provenn
