#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "base/context.hpp"
#include "model/formula.hpp"
#include "model/linear_sum.hpp"
#include "model/system/system.hpp"

namespace provenn::systems {

/// A point at which the runs of a stage part, so that the proof must say how to go on.
struct Fork {
  enum class Kind : std::uint8_t {
    cases,    ///< Which of the cases holds: of an `if`, an index or an argmax. Exactly one does.
    integer,  ///< Which whole number is chosen, from `lower` to `upper`.
    width,    ///< How wide the range from `lower` to `upper` of a real choice can be.
  };

  Kind kind = Kind::cases;
  std::pair<Id, std::size_t> key{};
  std::vector<Formula> cases{};
  LinearSum lower{};
  LinearSum upper{};

  /// Holds wherever the case or the whole number can be from `least` to `most`. An end that is
  /// missing is infinite. For a single number, it holds nowhere else.
  Formula may_take(std::optional<std::int64_t> least, std::optional<std::int64_t> most) const;
};

/// Turns a system's expressions, stage after stage, into one graph. It is exact: a number becomes a
/// sum of values, a truth value a formula, and a real choice an input. It knows no bounds, so it
/// throws `Forked` at each fork that constants do not decide; once told, it can be asked again.
class Translation {
 public:
  class Forked : public std::exception {};
  using State = std::map<std::size_t, LinearSum>;  ///< By slot.

  Translation(const System& system, Context& context) : system_(&system), context_(&context) {}

  /// Begins a stage.
  void enter(State state);
  const State& state() const { return state_; }

  const LinearSum& number(Id id);
  const Formula& truth(Id id);

  /// The fork that was last thrown, and the answer to it.
  const Fork& fork() const { return fork_; }
  void answer(const Rational& number) { answers_[fork_.key] = number; }

  LinearSum add_input(const Rational& lower, const Rational& upper);
  /// The same number, as a constant or a single value.
  LinearSum shorten(const LinearSum& sum);

  Context& context() const { return *context_; }
  const Graph& graph() const { return graph_; }
  /// The ends of each input's range.
  const std::vector<std::pair<Rational, Rational>>& limits() const { return limits_; }

 private:
  LinearSum compute_number(Id id);
  Formula compute_truth(const Expression& expression);
  LinearSum combine_numbers(Op op, const LinearSum& left, const LinearSum& right);
  LinearSum pick(Id id);
  std::size_t argmax(Id id);
  std::size_t index(Id id, std::size_t count);
  const std::vector<LinearSum>& outputs(Id id);

  const Rational& ask(Fork fork);
  std::size_t which_case(Id id, std::size_t count, std::vector<Formula> cases);
  Value value(const LinearSum& sum);

  const System* system_;
  Context* context_;
  Graph graph_;
  std::optional<Value> one_;
  std::vector<std::pair<Rational, Rational>> limits_;

  State state_;
  std::map<Id, LinearSum> numbers_;
  std::map<Id, Formula> truths_;
  std::map<Id, std::vector<LinearSum>> calls_;
  std::map<std::pair<Id, std::size_t>, Rational> answers_;
  Fork fork_;
};

/// left <= right, and left < right.
Formula at_most(LinearSum left, const LinearSum& right);
Formula below(const LinearSum& left, const LinearSum& right);

}  // namespace provenn::systems
