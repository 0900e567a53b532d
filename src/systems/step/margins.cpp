#include "systems/step/margins.hpp"

#include <cassert>

namespace provenn::systems {

Tape::Number Margins::of(Id condition) {
  if (known_[condition].round == round_) return known_[condition].margin;
  const Expression& expression = expressions_[condition];
  Tape::Number result;
  if (expression.op == Op::all || expression.op == Op::any) {
    const bool all = expression.op == Op::all;
    result.value = all ? infinity : -infinity;
    for (const Id operand : expression.operands) {
      const Tape::Number part = of(operand);
      if (all ? part.value < result.value : part.value > result.value) result = part;
    }
  } else if (expression.op == Op::negation) {
    result = tape_.negate(of(expression.operands[0]));
  } else if (expression.op == Op::event) {
    evaluator_.truth(condition);
    result = of_event_(expression);
  } else {
    assert(is_comparison(expression.op));
    result = evaluator_.number(expression.operands[0]);
    if (expression.op != Op::zero || result.value > 0) result = tape_.negate(result);
  }
  tape_.charge(500);
  known_[condition] = {round_, result};
  return result;
}

}  // namespace provenn::systems
