#include "systems/flow/excerpt.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace provenn::systems {
namespace {

bool is_beyond_fragments(Op op) {
  return op == Op::state || op == Op::moving || op == Op::real_choice || op == Op::integer_choice ||
         op == Op::output || op == Op::arrival;
}

Id append_to(Fragment& fragment, Expression expression) {
  std::vector<Interval>& enclosures = fragment.enclosures.emplace_back();
  for (const Rational& number : expression.numbers) enclosures.push_back(Interval::around(number));
  fragment.expressions.push_back(std::move(expression));
  return static_cast<Id>(fragment.expressions.size() - 1);
}

}  // namespace

// Operands come first in the system's list, so one pass backwards finds all that is needed.
Excerpt excerpt_of(const System& system, const Ids& outputs,
                   const std::function<bool(Id)>& is_input) {
  const std::vector<Expression>& all = system.expressions;
  const auto is_given = [&](Id id) { return is_beyond_fragments(all[id].op) || is_input(id); };
  std::vector<bool> is_needed(all.size());
  for (const Id id : outputs) is_needed[id] = true;
  for (Id id = all.size(); id-- > 0;) {
    if (!is_needed[id] || is_given(id)) continue;
    for (const Id operand : all[id].operands) is_needed[operand] = true;
  }

  Excerpt excerpt;
  Fragment& fragment = excerpt.fragment;
  Ids copies(all.size());
  for (Id id = 0; id < all.size(); ++id) {
    if (!is_needed[id]) continue;
    if (is_given(id)) {
      copies[id] = append_to(fragment, {.op = Op::state, .index = excerpt.inputs.size()});
      excerpt.inputs.push_back(id);
      continue;
    }
    Expression copy = all[id];
    for (Id& operand : copy.operands) operand = copies[operand];
    if (copy.op == Op::divide) {
      copy.op = Op::multiply;
      copy.operands[1] = append_to(
          fragment,
          {.op = Op::function, .operands = {copy.operands[1]}, .function = &functions::reciprocal});
    }
    copies[id] = append_to(fragment, std::move(copy));
  }
  for (const Id id : outputs) fragment.outputs.push_back(copies[id]);
  fragment.plain = fragment.expressions.size();
  fragment.order.resize(fragment.plain);
  std::iota(fragment.order.begin(), fragment.order.end(), 0);
  return excerpt;
}

MovingPart::MovingPart(const System& system, const Ids& numbers) {
  const std::vector<Expression>& all = system.expressions;
  std::vector<bool> moves(all.size());
  for (Id id = 0; id < all.size(); ++id) {
    moves[id] = all[id].op == Op::moving ||
                std::ranges::any_of(all[id].operands, [&](Id part) -> bool { return moves[part]; });
  }
  Ids outputs;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (!moves[numbers[i]]) continue;
    places.push_back(i);
    outputs.push_back(numbers[i]);
  }
  Excerpt excerpt = excerpt_of(system, outputs, [&](Id id) {
    return !moves[id] && !is_truth(all[id].op) && all[id].op != Op::constant;
  });
  fragment = std::move(excerpt.fragment);
  const std::vector<std::size_t>& slots = system.flow.slots;
  for (Expression& expression : fragment.expressions) {
    if (expression.op != Op::state) continue;
    const Id input = excerpt.inputs[expression.index];
    expression.index = moves[input] ? std::ranges::find(slots, all[input].index) - slots.begin()
                                    : slots.size() + held.size();
    if (!moves[input]) held.push_back(input);
  }
}

}  // namespace provenn::systems
