#pragma once

#include <string>
#include <vector>

#include "policy/task.hpp"
#include "provenn/result.hpp"

namespace provenn::policy {

struct Replayed {
  /// Each step has the variables, and the `action` that is taken from there if it has a name.
  std::vector<Step> trace{};
  /// For a run that ends in a modelling error: its place and its cause.
  std::string fault{};
};

/// Checks a run step by step, by plain evaluation of the model and of the network as they were
/// read. Throws `std::logic_error` if it is none.
Replayed replay(const Task& task, const Run& run, Context& context);

}  // namespace provenn::policy
