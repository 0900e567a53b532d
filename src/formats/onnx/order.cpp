#include "formats/onnx/order.hpp"

#include <algorithm>
#include <map>

#include "formats/onnx/call.hpp"
#include "formats/onnx/layout.hpp"
#include "formats/onnx/masks.hpp"

namespace provenn::onnx {

// Along its axis, a softmax is exp(x - c) and its logarithm x - c, with one c for all x. So is the
// subtraction of the scores' own log-sum-exp or maximum. All are defined wherever the scores are,
// so leaving them out hides no fault.
void Order::note(const Call& call, const Tensor& result) {
  if (!call.has_input(0) || result.values.empty()) return;
  const Tensor& x = call.input(0);
  if (call.is_one_of(" ReduceLogSumExp ReduceMax ")) {
    for (const Value value : result.values) reduced_.emplace(value, call.node.inputs.front());
  }
  if (x.is_constant() || x.shape != result.shape || holds_marks(x)) return;

  if (call.is_one_of(" Sigmoid Tanh ")) {
    pending_.push_back({result.values, x.values, x.size()});
  } else if (call.is_one_of(" Softmax LogSoftmax ")) {
    const bool is_old = call.opset < 13;  // It normalises over the axis and all those after it.
    const std::size_t axis = resolve_axis(call.integer("axis", is_old ? 1 : -1), x.rank());
    const std::size_t last = is_old ? axis : x.rank() - 1;
    const std::size_t length = is_old ? extent_of(x.shape, axis, x.rank()) : x.shape[axis];
    pending_.push_back(
        {swap_axes(result, axis, last).values, swap_axes(x, axis, last).values, length});
  } else if (call.is_one_of(" Sub ") && !call.input(1).is_constant() && call.opset >= 7) {
    note_shift(call, result);
  }
}

void Order::note_shift(const Call& call, const Tensor& result) {
  if (reduced_.empty()) return;
  const Tensor& x = call.input(0);
  const Values shifts = broadcast(call.input(1), x.shape).values;
  std::map<Value, Runs> by_shift;
  for (std::size_t i = 0; i < shifts.size(); ++i) {
    if (!reduced_.contains({shifts[i], call.node.inputs.front()})) continue;
    Runs& run = by_shift[shifts[i]];
    run.results.push_back(result.values[i]);
    run.operands.push_back(x.values[i]);
    ++run.length;
  }
  for (auto& [shift, run] : by_shift) pending_.push_back(std::move(run));
}

Values Order::earliest(Values scores) {
  for (const auto& [results, operands, length] : std::exchange(pending_, {})) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (i % length == 0) ++run_count_;
      if (operands[i] < results[i]) sources_[results[i]] = {operands[i], run_count_};
    }
  }
  const auto is_in_one_run = [&](Value score) {
    const auto found = sources_.find(score);
    return found != sources_.end() && found->second.run == sources_.at(scores[0]).run;
  };
  while (sources_.contains(scores[0]) && std::ranges::all_of(scores, is_in_one_run)) {
    for (Value& score : scores) score = sources_.at(score).operand;
  }
  return scores;
}

}  // namespace provenn::onnx
