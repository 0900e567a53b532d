// The part of `ExpressionParser` that reads temporal operators.
#include <utility>

#include "formats/system/expression_parser.hpp"

namespace provenn::systems {

bool ExpressionParser::opens_temporal(const Token& token) {
  return token.is("always") || token.is("eventually") || token.is("at");
}

Condition ExpressionParser::property() {
  in_property_ = true;
  const Token& first = cursor_.peek();
  CheckedArray root = apart([&] { return until(); });
  at(first);
  const Id truth = root.value.as_truth("a property");
  if (!has_read_temporal_)
    first.fail("a property begins with `always`, `at` or `eventually`, or has an `until`");
  return {std::move(root.checks), truth};
}

Condition ExpressionParser::condition(Scope scope) {
  const Token& first = cursor_.peek();
  const Scope outer = std::exchange(scope_, scope);
  CheckedArray read = apart([&] { return expression(); });
  scope_ = outer;
  at(first);
  return {std::move(read.checks), read.value.as_truth("a property")};
}

Id ExpressionParser::bound(std::string_view what) {
  const Token& first = cursor_.peek();
  const Scope outer = std::exchange(scope_, Scope::constants);
  CheckedArray read = apart([&] { return expression(); });
  scope_ = outer;
  draft_.require_defined(read.checks);
  at(first);
  return read.value.as_number(what);
}

std::size_t ExpressionParser::step_bound() {
  const Id step = bound("a step");
  return operations_.whole_number(Array::number(step), "a step", most_steps);
}

// The left side is read before it is known to be one. Even in a `during`, `until` counts steps and
// sees their beginnings.
Array ExpressionParser::until() {
  const Token& first = cursor_.peek();
  const Cursor beginning = cursor_;
  CheckedArray left = apart([&] { return expression(); });
  const Token& word = cursor_.peek();
  if (!word.is("until")) {
    operations_.add_checks(left.checks);
    return std::move(left.value);
  }
  if (end_of_operator_ == &word) {
    word.fail(
        "brackets must show whether the operator to the left is a part of this `until`, or "
        "reaches over it");
  }
  at(first);
  Temporal temporal{.kind = Temporal::Kind::until,
                    .word = word,
                    .before = {std::move(left.checks), left.value.as_truth("a property")}};
  if (scope_ == Scope::flow) {
    cursor_ = beginning;
    temporal.before = condition(Scope::step);
  }
  has_read_temporal_ = true;
  cursor_.take();
  cursor_.expect("[");
  temporal.last = step_bound();
  cursor_.expect("]");
  temporal.operand = condition(Scope::step);
  return Array::truth(draft_.add_temporal(std::move(temporal)));
}

void ExpressionParser::read_window(Temporal& temporal) {
  cursor_.expect("[");
  if (temporal.is_during) {
    const Id from = bound("a time");
    cursor_.expect("..");
    temporal.times = {from, bound("a time")};
  } else {
    temporal.last = temporal.first = step_bound();
    if (!temporal.word.is("at")) {
      const Token& points = cursor_.expect("..");
      temporal.last = step_bound();
      if (temporal.first > *temporal.last) points.fail("the first step is after the last");
    }
  }
  cursor_.expect("]");
}

Array ExpressionParser::temporal() {
  const Nesting nesting(*this);
  const Token& word = cursor_.take();
  if (!in_property_) word.fail("`{}` can stand only in a property", word.text);
  has_read_temporal_ = true;
  Temporal temporal{
      .kind = word.is("eventually") ? Temporal::Kind::eventually : Temporal::Kind::always,
      .word = word,
      .is_during = draft_.version > 1 && !word.is("at") && cursor_.accept("during")};
  if (temporal.is_during && !draft_.has_period)
    word.fail("`during` counts time, so the file needs a `period`, such as `period 0.1`");
  if (cursor_.peek().is("[") || word.is("at")) {
    read_window(temporal);
  } else if (word.is("eventually") && draft_.version == 1) {
    cursor_.peek().fail(
        "expected `[`; an unbounded `eventually` needs `version 2` as the first statement");
  }
  temporal.operand = condition(temporal.is_during ? Scope::flow : Scope::step);
  end_of_operator_ = &cursor_.peek();
  return Array::truth(draft_.add_temporal(std::move(temporal)));
}

}  // namespace provenn::systems
