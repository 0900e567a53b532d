#include "systems/polytope/template.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/evaluate.hpp"
#include "systems/step/tape.hpp"

namespace provenn::systems::polytopes {
namespace {

// Forward differentiation of a graph at one point, with a row of tangents for each value.
class Tangents {
 public:
  // The first inputs have the given tangents, and the rest none.
  Tangents(const Graph& graph, const Vector& inputs, const std::vector<Vector>& seeds)
      : values_(evaluate(graph, inputs)), width_(seeds.size()), rows_(values_.size() * width_) {
    for (std::size_t i = 0; i < seeds.size(); ++i) add_scaled(row(graph.inputs()[i]), 1, seeds[i]);
    for (const Node& node : graph.nodes()) {
      for (Value i = 0; i < node.size; ++i) differentiate(node, i);
    }
  }

  double value(Value value) const { return values_[value]; }
  Vector gradient(Value value) { return {row(value).begin(), row(value).end()}; }

 private:
  std::span<double> row(Value value) { return {&rows_[value * width_], width_}; }

  void differentiate(const Node& node, Value i) {
    const auto add = [&](double factor, Value operand) {
      add_scaled(row(node.first + i), factor, row(operand));
    };
    if (node.operation == Operation::linear) {
      const auto weights = node.coefficients->nearest().subspan(i * node.left.size());
      for (std::size_t j = 0; j < node.left.size(); ++j) add(weights[j], node.left[j]);
    } else if (node.operation == Operation::function) {
      add(node.function->slope(values_[node.left[i]]), node.left[i]);
    } else if (!node.right.empty()) {
      const auto [left, right] =
          slopes_of(node.operation, values_[node.left[i]], values_[node.right[i]]);
      add(left, node.left[i]);
      add(right, node.right[i]);
    }
  }

  Vector values_;
  std::size_t width_;
  Vector rows_;
};

// A quantity of a later step, to first order in the present state.
struct PulledBack {
  Vector gradient;
  double distance = infinity;  // From its kink, if it is the argument of a ReLU.
};

// For each step, its ReLUs and then its next state. The list ends early where the system branches.
std::vector<PulledBack> pull_back(Future& future, std::size_t step, const Vector& state,
                                  std::size_t depth) {
  Vector inputs = state;
  std::vector<Vector> jacobian(state.size());
  for (std::size_t i = 0; i < state.size(); ++i) jacobian[i] = unit_vector(state.size(), i);
  std::vector<PulledBack> found;
  for (std::size_t ahead = 0; ahead < depth && !state.empty(); ++ahead) {
    const Future::Step* const ways = future.at(step + ahead);
    if (ways == nullptr || !ways->onward) break;
    const Transition& onward = *ways->onward;
    inputs.resize(state.size());
    for (const Interval range : choice_box(onward, state.size())) inputs.push_back(range.middle());
    Tangents tangents(*onward.graph, inputs, jacobian);

    for (const Node& node : onward.graph->nodes()) {
      if (node.operation != Operation::maximum && node.operation != Operation::minimum) continue;
      for (Value i = 0; i < node.size; ++i) {
        Vector gradient = tangents.gradient(node.left[i]);
        add_scaled(gradient, -1, tangents.gradient(node.right[i]));
        found.push_back({std::move(gradient),
                         std::abs(tangents.value(node.left[i]) - tangents.value(node.right[i]))});
      }
    }
    for (std::size_t i = 0; i < state.size(); ++i) {
      inputs[i] = tangents.value(onward.next[i]);
      jacobian[i] = tangents.gradient(onward.next[i]);
      found.push_back({jacobian[i]});
    }
  }
  return found;
}

std::vector<PulledBack> diagonals(const Frame& frame) {
  std::vector<PulledBack> found;
  for (std::size_t i = 0; i < frame.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      for (const double sign : {1, -1}) {
        Vector diagonal(frame[i].normal.size());
        add_scaled(diagonal, frame[j].range.width(), frame[i].normal);
        add_scaled(diagonal, sign * frame[i].range.width(), frame[j].normal);
        found.push_back({std::move(diagonal)});
      }
    }
  }
  return found;
}

}  // namespace

std::vector<Vector> choose_normals(Image& image, Future& future, std::size_t step) {
  constexpr std::size_t depth = 12;
  constexpr std::size_t most = 96;
  const Frame& frame = image.frame();
  if (frame.size() < 2) return {};
  std::vector<PulledBack> wanted = pull_back(future, step, image.centre(), depth);
  for (auto& [gradient, distance] : wanted) {
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      if (!image.varies(i)) gradient[i] = 0;
    }
    distance /= width_along(frame, gradient);
  }
  std::erase_if(wanted, [](const PulledBack& one) { return std::isnan(one.distance); });
  std::ranges::stable_sort(wanted, {}, &PulledBack::distance);
  std::ranges::move(diagonals(frame), std::back_inserter(wanted));

  std::vector<Vector> normals;
  for (auto next = wanted.begin(); next != wanted.end() && normals.size() < most; ++next) {
    Vector& normal = next->gradient;
    const auto is_parallel = [&](const Vector& other) {
      return std::abs(inner(other, normal)) > 1 - 1e-7;
    };
    if (std::isnormal(normalise(normal)) && std::ranges::none_of(normals, is_parallel)) {
      normals.push_back(std::move(normal));
    }
  }
  return normals;
}

std::optional<Vector> slowest_direction(Future& future, std::size_t step, const Vector& state,
                                        const Vector& chord) {
  const std::vector<PulledBack> later = pull_back(future, step, state, 12);
  if (later.empty()) return std::nullopt;
  const auto last_state = std::span(later).last(state.size());
  const auto motion = [&](const PulledBack& one) { return std::abs(inner(one.gradient, chord)); };
  const PulledBack& slowest = *std::ranges::max_element(last_state, {}, motion);
  Vector direction = slowest.gradient;
  if (!(motion(slowest) > 0) || !std::isnormal(normalise(direction))) return std::nullopt;
  return direction;
}

}  // namespace provenn::systems::polytopes
