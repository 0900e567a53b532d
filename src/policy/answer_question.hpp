#pragma once

#include <cstddef>

#include "base/context.hpp"
#include "model/jani/query.hpp"
#include "model/proof.hpp"
#include "policy/enhancements.hpp"
#include "provenn/result.hpp"

namespace provenn::policy {

struct Settings {
  bool goal_terminal = false;
  bool stall_is_unsafe = false;
  bool probability = false;
  Enhancements enhancements{};
  std::size_t most_steps = -1;  ///< Of bounded model checking.
  /// Gets the proof if a safety property holds. The network must be piecewise linear.
  ProofSink* proof = nullptr;
};

/// Answers a question by the context's method. Throws `InputError` if it meets a modelling error.
void answer_question(const jani::Question& question, const Settings& settings, Context& context,
                     Result& result);

}  // namespace provenn::policy
