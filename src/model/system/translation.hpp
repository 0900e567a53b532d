#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "base/context.hpp"
#include "model/system/linear.hpp"
#include "model/system/system.hpp"

namespace provenn::systems {

/// Something that a stage needs to be told before it can go on.
struct Fork {
  enum class Kind : std::uint8_t {
    cases,    ///< Which of the cases holds: of an `if`, an index or an argmax. Exactly one does.
    integer,  ///< Which whole number is chosen, from `lower` to `upper`.
    width,    ///< How wide the range from `lower` to `upper` of a real choice can be.
  };

  Kind kind = Kind::cases;
  std::pair<Id, std::size_t> key{};
  std::vector<Formula> cases{};
  Linear lower{};
  Linear upper{};

  /// Holds wherever the case or the whole number can be from `least` to `most`. An end that is
  /// missing is infinite. For a single number, it holds nowhere else.
  Formula may_take(std::optional<std::int64_t> least, std::optional<std::int64_t> most) const;
};

/// Turns a system's expressions, stage after stage, into one graph. It is exact: a number becomes a
/// sum of values, a truth value a formula, and a real choice an input. It knows no bounds, so it
/// throws `Forked` at each fork that constants do not settle; once told, it can be asked again.
class Translation {
 public:
  class Forked : public std::exception {};
  using State = std::map<std::size_t, Linear>;  ///< By slot.

  Translation(const System& system, Context& context) : system_(&system), context_(&context) {}

  /// Begins a stage.
  void enter(State state);
  const State& state() const { return state_; }

  const Linear& number(Id id);
  const Formula& truth(Id id);

  /// The fork that was last thrown, and the answer to it.
  const Fork& fork() const { return fork_; }
  void answer(const Rational& number) { answers_[fork_.key] = number; }

  Linear add_input(const Rational& lower, const Rational& upper);
  /// The same number, as a constant or a single value.
  Linear shorten(const Linear& sum);

  Context& context() const { return *context_; }
  const Graph& graph() const { return graph_; }
  /// The ends of each input's range.
  const std::vector<std::pair<Rational, Rational>>& limits() const { return limits_; }

 private:
  Linear compute_number(Id id);
  Formula compute_truth(const Expression& expression);
  Linear combine_numbers(Op op, const Linear& left, const Linear& right);
  Linear pick(Id id);
  std::size_t argmax(Id id);
  std::size_t index(Id id, std::size_t count);
  const std::vector<Linear>& outputs(Id id);

  const Rational& ask(Fork fork);
  std::size_t which_case(Id id, std::size_t count, std::vector<Formula> cases);
  Value value(const Linear& sum);

  const System* system_;
  Context* context_;
  Graph graph_;
  std::optional<Value> one_;
  std::vector<std::pair<Rational, Rational>> limits_;

  State state_;
  std::map<Id, Linear> numbers_;
  std::map<Id, Formula> truths_;
  std::map<Id, std::vector<Linear>> calls_;
  std::map<std::pair<Id, std::size_t>, Rational> answers_;
  Fork fork_;
};

/// left <= right, and left < right.
Formula at_most(Linear left, const Linear& right);
Formula below(const Linear& left, const Linear& right);

}  // namespace provenn::systems
