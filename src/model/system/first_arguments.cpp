#include "model/system/first_arguments.hpp"

#include <cmath>
#include <map>
#include <utility>

#include "model/evaluate.hpp"

namespace provenn::systems {
namespace {

class IntervalStep {
 public:
  IntervalStep(const System& system, const std::set<std::size_t>& unknown,
               std::vector<Interval> state)
      : system_(system), unknown_(unknown), state_(std::move(state)) {}

  /// Conditions are passed over, so both cases of a choice between values count.
  Interval range(Id id) {
    if (const auto known = ranges_.find(id); known != ranges_.end()) return known->second;
    const Interval found = compute(system_.expressions[id]);
    return ranges_[id] = found;
  }

  std::vector<Interval> ranges(const Ids& ids) {
    std::vector<Interval> box;
    for (const Id id : ids) box.push_back(range(id));
    return box;
  }

  Arguments arguments() {
    Arguments boxes(system_.networks.size());
    for (const Expression& expression : system_.expressions) {
      if (expression.op != Op::call) continue;
      const std::vector<Interval> box = ranges(expression.operands);
      std::vector<Interval>& all = boxes[expression.index];
      if (all.empty()) all = box;
      for (std::size_t i = 0; i < box.size(); ++i) all[i] = hull(all[i], box[i]);
    }
    return boxes;
  }

 private:
  Interval compute(const Expression& expression) {
    const Ids& operands = expression.operands;
    const auto combine = [&](Operation operation) {
      return apply(operation, range(operands[0]), range(operands[1]));
    };
    switch (expression.op) {
      case Op::constant:
      case Op::sum: {
        Interval sum = Interval::around(expression.numbers.back());
        for (std::size_t i = 0; i < operands.size(); ++i) {
          sum = sum + Interval::around(expression.numbers[i]) * range(operands[i]);
        }
        return sum;
      }
      case Op::state:
        return state_[expression.index];
      case Op::real_choice:
      case Op::integer_choice:
        return hull(range(operands[0]), range(operands[1]));
      case Op::multiply:
        return combine(Operation::multiply);
      case Op::divide:
        return combine(Operation::divide);
      case Op::maximum:
        return max(range(operands[0]), range(operands[1]));
      case Op::minimum:
        return min(range(operands[0]), range(operands[1]));
      case Op::function:
        return expression.function->enclose(range(operands[0]));
      case Op::floor:
        return {std::floor(range(operands[0]).lower), std::floor(range(operands[0]).upper)};
      case Op::select: {
        Interval either = range(operands[1]);
        for (std::size_t i = 2; i < operands.size(); ++i) either = hull(either, range(operands[i]));
        return either;
      }
      case Op::indicator:
        return {0, 1};
      case Op::argmax:
        return {0, static_cast<double>(operands.size() - 1)};
      case Op::output:
        return output(system_.expressions[operands[0]], expression.index);
      case Op::call:
      case PROVENN_FLOW_OPS:
      case PROVENN_TRUTH_OPS:
        break;
    }
    return Interval::whole();
  }

  Interval output(const Expression& call, std::size_t index) {
    if (unknown_.contains(call.index)) return Interval::whole();
    const Graph& network = *system_.networks[call.index];
    const std::vector<Interval> box = ranges(call.operands);
    return evaluate(network, std::span(box))[network.outputs[index]];
  }

  const System& system_;
  const std::set<std::size_t>& unknown_;
  std::vector<Interval> state_;
  std::map<Id, Interval> ranges_;
};

}  // namespace

std::vector<Arguments> first_arguments(const System& system, const std::set<std::size_t>& unknown,
                                       std::size_t steps) {
  const std::vector<Interval> no_state(system.slots.size(), Interval::whole());
  std::vector<Interval> state = IntervalStep(system, unknown, no_state).ranges(system.start.next);
  std::vector<Arguments> all;
  while (all.size() < steps) {
    IntervalStep step(system, unknown, std::move(state));
    all.push_back(step.arguments());
    state = step.ranges(system.step.next);
  }
  return all;
}

}  // namespace provenn::systems
