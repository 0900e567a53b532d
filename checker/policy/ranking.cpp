#include "policy/ranking.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "model/evaluate.hpp"

namespace provenn::checker {

Ranking::Ranking(const jani::Policy& policy, const jani::Ranges& domain, Context& context)
    : policy_(policy),
      graph_(*policy.network),
      context_(context),
      poller_(context),
      values_(graph_.value_count()),
      inputs_(policy.inputs.size(), infinity) {
  std::vector<Interval> box;
  box.reserve(policy.inputs.size());
  for (const jani::Slot slot : policy.inputs) {
    box.push_back(
        {static_cast<double>(domain[slot].lower), static_cast<double>(domain[slot].upper)});
  }
  const std::vector<Interval> ranges = evaluate(graph_, std::span<const Interval>(box));
  for (const Node& node : graph_.nodes()) {
    context.check();
    for (std::size_t i = 0; i < node.size; ++i) {
      // The factor pays for rounding the bound itself. Below 1e100 nothing overflows, and the last
      // term is more than all underflows come to.
      const double error = 1.001 * rounding_error(node, i, ranges) + 1e-150;
      errors_.push_back(ranges[node.first + i].magnitude() + error < 1e100 ? error : infinity);
      if (node.operation == Operation::constant) {
        values_[node.first + i] = node.coefficients->nearest()[i];
      }
    }
    if (node.operation == Operation::linear) {
      context.check_room(sizeof(double) * node.size * node.left.size());
    }
    std::vector<double>& columns = columns_.emplace_back();
    for (std::size_t k = 0; node.operation == Operation::linear && k < node.left.size(); ++k) {
      for (std::size_t i = 0; i < node.size; ++i) {
        columns.push_back(node.coefficients->nearest()[i * node.left.size() + k]);
      }
    }
  }
}

// How far `run` can be from the real value: what the operands' errors become, and new roundings.
double Ranking::rounding_error(const Node& node, std::size_t i,
                               const std::vector<Interval>& ranges) const {
  const double magnitude = ranges[node.first + i].magnitude();
  const auto size = [&](Value value) { return ranges[value].magnitude() + errors_[value]; };
  const auto left = [&] { return node.left[i]; };
  const auto right = [&] { return node.right[i]; };
  switch (node.operation) {
    case Operation::input:
    case Operation::constant:
      return unit_roundoff * magnitude;
    case Operation::function:
    case Operation::matrix_product:
    case Operation::log_add:
      break;
    case Operation::linear: {
      const std::size_t width = node.left.size();
      double sum = 0;
      for (std::size_t k = 0; k < width; ++k) {
        sum += std::abs(node.coefficients->nearest()[i * width + k]) *
               (errors_[node.left[k]] + rounding_share(width + 1) * size(node.left[k]));
      }
      return sum;
    }
    case Operation::add:
    case Operation::subtract:
      return errors_[left()] + errors_[right()] + unit_roundoff * (size(left()) + size(right()));
    case Operation::multiply:
      return size(left()) * errors_[right()] +
             size(right()) * (errors_[left()] + unit_roundoff * size(left()));
    case Operation::divide: {
      const Interval divisor = ranges[right()];
      const double least = std::max(divisor.lower, -divisor.upper) - errors_[right()];
      const double excess =
          errors_[left()] + magnitude * errors_[right()] + unit_roundoff * size(left());
      return least > 0 ? excess / least : infinity;
    }
    case Operation::maximum:
    case Operation::minimum:
      return std::max(errors_[left()], errors_[right()]);
  }
  return infinity;
}

void Ranking::look_at(const jani::Ranges& box) {
  assert(
      std::ranges::all_of(policy_.inputs, [&](jani::Slot slot) { return box[slot].is_point(); }));
  bool is_new = false;
  for (std::size_t j = 0; j < inputs_.size(); ++j) {
    const auto input = static_cast<double>(box[policy_.inputs[j]].lower);
    is_new |= input != inputs_[j];
    inputs_[j] = values_[graph_.inputs()[j]] = input;
  }
  if (!is_new && !inputs_.empty()) return;
  enclosures_.clear();
  exact_.clear();
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const Node& node = graph_.nodes()[index];
    poller_.count(static_cast<double>(node.size + columns_[index].size()) / 8);
    run(node, columns_[index]);
  }
}

void Ranking::run(const Node& node, const std::vector<double>& columns) {
  double* results = values_.data() + node.first;
  const std::size_t size = node.size;
  const auto combine = [&](auto operation) {
    for (std::size_t i = 0; i < size; ++i) {
      results[i] = operation(values_[node.left[i]], values_[node.right[i]]);
    }
  };
  switch (node.operation) {
    case Operation::linear:
      std::fill_n(results, size, 0);
      for (std::size_t k = 0; k < node.left.size(); ++k) {
        const double operand = values_[node.left[k]];
        if (operand == 0) continue;
        for (std::size_t i = 0; i < size; ++i) results[i] += operand * columns[k * size + i];
      }
      return;
    case Operation::add:
      return combine(std::plus());
    case Operation::subtract:
      return combine(std::minus());
    case Operation::multiply:
      return combine(std::multiplies());
    case Operation::divide:
      return combine(std::divides());
    case Operation::maximum:
      return combine([](double left, double right) { return std::max(left, right); });
    case Operation::minimum:
      return combine([](double left, double right) { return std::min(left, right); });
    case Operation::input:
    case Operation::constant:
    case Operation::function:
    case Operation::matrix_product:
    case Operation::log_add:
      return;  // Inputs and constants are in place, and a function's error is infinite.
  }
}

jani::Truth Ranking::beats(std::size_t output, std::size_t other) {
  const auto truth = [](bool fact) { return fact ? jani::Truth::yes : jani::Truth::no; };
  const Value first = graph_.outputs[output];
  const Value second = graph_.outputs[other];
  const double lead = values_[first] - values_[second];
  if (std::abs(lead) > 2 * (errors_[first] + errors_[second])) return truth(lead > 0);

  if (enclosures_.empty()) {
    context_.check();
    std::vector<Interval> point(inputs_.size());
    std::ranges::transform(inputs_, point.begin(), Interval::point);
    enclosures_ = evaluate(graph_, std::span<const Interval>(point));
  }
  const Interval leads = enclosures_[first] - enclosures_[second];
  if (!leads.contains(0)) return truth(leads.lower > 0);

  if (exact_.empty()) {
    const std::vector<Rational> point(inputs_.begin(), inputs_.end());
    exact_ = evaluate(graph_, std::span<const Rational>(point), context_);
  }
  if (!exact_[first] || !exact_[second]) return jani::Truth::open;
  return truth(*exact_[first] == *exact_[second] ? output < other
                                                 : *exact_[first] > *exact_[second]);
}

}  // namespace provenn::checker
