#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "model/system/integrator.hpp"
#include "systems/domains/abstract_state.hpp"
#include "systems/domains/affine_arithmetic.hpp"
#include "systems/flow/validated_flow.hpp"
#include "systems/method.hpp"

namespace provenn::systems {

struct SetNumber {
  AffineArithmetic::Number form = 0;
  const Rational* exact = nullptr;
  /// If it is a multiple of one number plus a constant: that sum, and that number.
  const Expression* sum = nullptr;
  AffineArithmetic::Number operand = 0;
};

/// An arithmetic for an `Evaluator`, whose numbers stand for all the runs from a set of states.
/// What is constant stays exact, and the rest is affine.
///
/// A comparison that the bounds leave open is a *fork*: it takes one case, and goes on with the
/// runs of that case. The stage is then executed again for each other way. Every operation logs its
/// result, so such an execution reads the log as far as its fork, and no network is bounded twice.
class SetArithmetic final : public Integrator<SetNumber> {
 public:
  using Number = SetNumber;
  using Numbers = std::vector<Number>;

  /// A sign that is decided only as far as it is asked for.
  struct Sign {
    SetArithmetic& arithmetic;
    Number number;

    bool operator<(int /*zero*/) const { return arithmetic.is_negative(number, false); }
    bool operator<=(int /*zero*/) const { return arithmetic.is_negative(number, true); }
    bool operator==(int /*zero*/) const { return arithmetic.is_zero(number); }
  };

  explicit SetArithmetic(const Task& task);

  /// Begins the first way through a stage, and returns the state's coordinates. Each real pick lies
  /// in its share of the way through its range, or anywhere if there are no shares.
  Numbers begin(const Stage& stage, const AbstractState& state, std::span<const Interval> shares);
  /// A number for the slots that cannot matter. It must be asked for straight after `begin`.
  Number filler() { return {affine_.any_in({})}; }
  /// Begins the next way, if there is one left.
  bool advance();
  /// It has turned out that no run goes this way, so what the execution finds means nothing.
  bool is_void() const { return is_void_; }
  /// The states that the runs of this way have, at these numbers.
  AbstractState project(const Numbers& numbers);
  /// The symbol of a real pick on this way, if it has one.
  std::optional<std::size_t> symbol_of_pick(std::size_t index) const {
    return pick_symbols_[index];
  }

  /// A fork that every run passes both ways, so that the forks of a side question do not cut the
  /// set that goes on. It is true on the way that asks the question.
  bool takes_detour();
  /// Ends that way. It returns true if the question met no fork, and then there is no other way.
  bool ends_detour_whole();

  /// Networks are called in this many pieces, unless it is 1; see `hybridise`.
  std::size_t call_pieces = 1;
  /// If it is set, the picks have these values, as in a `Run`.
  const Run::Picks* given = nullptr;
  double work() const { return work_ + affine_.work() + scratch_.work() + flow_.work(); }
  const Vector& gap_blame() const { return affine_.gap_blame(); }
  Interval range(Number number) const { return affine_.range(number.form); }

  void depart(const Numbers& inputs) override;
  std::size_t watch(const Watch& watch, const Numbers& held) override;
  Numbers arrive() override;
  ValidatedFlow& flow() { return flow_; }
  /// The flow's moment, if this way has one.
  const Moment* moment() const {
    return has_departed_ && flow_.moment() ? &*flow_.moment() : nullptr;
  }

  Number constant(const Expression& expression);
  Number whole(std::size_t number);
  template <typename Operands>
  Number sum(const Expression& expression, const Operands& operand) {
    // An operand may log results of its own, so all come first.
    for (std::size_t i = 0; i < expression.operands.size(); ++i) operand(i);
    operands_.clear();
    for (std::size_t i = 0; i < expression.operands.size(); ++i) operands_.push_back(operand(i));
    return sum_of_operands(expression);
  }
  Number combine(Op op, Number left, Number right);
  Number apply(const Function& function, Number operand);
  Number floor(Number operand);
  Number pick(const Expression& choice, Number lower, Number upper);
  Numbers call(const Graph& network, const Numbers& inputs);
  Sign sign(Number number) { return {*this, number}; }
  std::size_t argmax(const Numbers& scores);
  std::optional<std::size_t> index(Number number, std::size_t count);

 private:
  struct Entry {
    Number number{};
    std::size_t decision = 0;
  };
  struct Bookmark {
    std::size_t entries = 0;
    std::size_t rationals = 0;
    AffineArithmetic::Mark mark{};
  };
  struct Fork {
    Bookmark before{};
    std::size_t taken = 0;
    std::size_t count = 0;
  };

  Number logged(const auto& compute);
  std::size_t decided(const auto& decide);
  std::size_t choose(std::size_t count);
  std::optional<double> one_of(Interval wholes);
  void assume(Number number, Interval range);

  Number exactly(const Rational& number);
  Number scaled(Number number, const Rational& factor);
  std::span<const Interval> enclosures(const Expression& expression);
  Number sum_of_operands(const Expression& expression);
  Number pick_real(const Expression& choice, Number lower, Number upper);
  Number pick_given(const Expression& choice, Number lower, Number upper);
  Number pick_whole(Number lower, Number upper);
  AffineArithmetic::Numbers call_in_pieces(const Graph& network,
                                           const AffineArithmetic::Numbers& inputs);
  std::vector<AffineForm> forms_of(const Numbers& numbers);
  Interval range_near_zero(Number number);
  bool is_negative(Number number, bool or_zero);
  bool is_zero(Number number);

  Task task_;
  AffineArithmetic affine_;
  AffineArithmetic scratch_;
  ValidatedFlow flow_;
  bool has_departed_ = false;
  std::deque<std::vector<std::size_t>> outcomes_;  // Of the watches in the log.
  std::vector<std::vector<Interval>> enclosures_;  // Of each expression's numbers, once needed.
  std::span<const Interval> shares_;
  std::vector<std::optional<std::size_t>> pick_symbols_;
  std::deque<Rational> rationals_;  // Their memory is used again.
  std::size_t rationals_used_ = 0;
  Rational total_;
  Numbers operands_;
  std::vector<AffineArithmetic::Term> terms_;

  std::vector<Entry> log_;
  std::size_t cursor_ = 0;
  std::vector<Fork> forks_;
  Bookmark before_decision_;
  std::size_t detour_ = 0;  // Where in the log the last detour began.
  bool is_resuming_ = false;
  bool is_void_ = false;
  double work_ = 0;
};

/// Encloses the numbers that lie some share of the way from one end of a range to the other.
Interval part_of(Interval lower, Interval upper, Interval share);

}  // namespace provenn::systems
