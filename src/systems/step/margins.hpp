#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "model/system/evaluator.hpp"
#include "systems/step/tape.hpp"

namespace provenn::systems {

/// The quantitative meaning of conditions (Fainekos and Pappas 2009): a number that is positive
/// where the condition holds. `of_event` gives that of an `Op::event`.
class Margins {
 public:
  using OfEvent = std::function<Tape::Number(const Expression&)>;

  Margins(const std::vector<Expression>& expressions, Evaluator<Tape>& evaluator, Tape& tape,
          OfEvent of_event = {})
      : expressions_(expressions),
        evaluator_(evaluator),
        tape_(tape),
        of_event_(std::move(of_event)),
        known_(expressions.size()) {}

  /// The evaluator's values are new.
  void restart() { ++round_; }
  Tape::Number of(Id condition);

 private:
  struct Memo {
    std::uint64_t round = 0;
    Tape::Number margin{};
  };

  const std::vector<Expression>& expressions_;
  Evaluator<Tape>& evaluator_;
  Tape& tape_;
  OfEvent of_event_;
  std::vector<Memo> known_;
  std::uint64_t round_ = 1;
};

}  // namespace provenn::systems
