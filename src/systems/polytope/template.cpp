#include "systems/polytope/template.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/parameters.hpp"
#include "model/evaluate.hpp"
#include "systems/step/derivatives.hpp"

namespace provenn::systems::polytopes {
namespace {

// A quantity of a later step, to first order in the present state.
struct PulledBack {
  Vector gradient;
  double distance = infinity;  // From its kink, if it is the argument of a ReLU.
};

// For each step, its ReLUs and then its next state. The list ends early where the system branches.
std::vector<PulledBack> pull_back(UnbranchedSteps& future, std::size_t step, const Vector& state) {
  const std::size_t depth = future.parameters().template_depth;
  const std::size_t size = state.size();
  Vector inputs = state;
  std::vector<Vector> jacobian(state.size());
  for (std::size_t i = 0; i < state.size(); ++i) jacobian[i] = unit_vector(state.size(), i);
  std::vector<PulledBack> found;
  for (std::size_t ahead = 0; ahead < depth && !state.empty(); ++ahead) {
    const UnbranchedSteps::Step* const ways = future.at(step + ahead);
    if (ways == nullptr || !ways->onward) break;
    const Transition& onward = *ways->onward;
    inputs.resize(state.size());
    for (const Interval range : choice_box(onward, state.size())) inputs.push_back(range.middle());
    const Vector values = evaluate(*onward.graph, inputs);
    Vector tangents(values.size() * size);
    const auto row = [&](Value value) { return std::span(tangents).subspan(value * size, size); };
    const auto gradient_of = [&](Value value) {
      return Vector(row(value).begin(), row(value).end());
    };
    for (std::size_t i = 0; i < size; ++i)
      add_scaled(row(onward.graph->inputs()[i]), 1, jacobian[i]);
    differentiate_forwards(*onward.graph, values, tangents, size);

    for (const Node& node : onward.graph->nodes()) {
      if (node.operation != Operation::maximum && node.operation != Operation::minimum) continue;
      for (Value i = 0; i < node.size; ++i) {
        Vector gradient = gradient_of(node.left[i]);
        add_scaled(gradient, -1, row(node.right[i]));
        found.push_back(
            {std::move(gradient), std::abs(values[node.left[i]] - values[node.right[i]])});
      }
    }
    for (std::size_t i = 0; i < state.size(); ++i) {
      inputs[i] = values[onward.next[i]];
      jacobian[i] = gradient_of(onward.next[i]);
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

std::vector<Vector> choose_normals(Image& image, UnbranchedSteps& future, std::size_t step) {
  const std::size_t most = future.parameters().template_normals;
  const Frame& frame = image.frame();
  if (frame.size() < 2) return {};
  std::vector<PulledBack> wanted = pull_back(future, step, image.centre());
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

std::optional<Vector> slowest_direction(UnbranchedSteps& future, std::size_t step,
                                        const Vector& state, const Vector& chord) {
  const std::vector<PulledBack> later = pull_back(future, step, state);
  if (later.empty()) return std::nullopt;
  const auto last_state = std::span(later).last(state.size());
  const auto motion = [&](const PulledBack& one) { return std::abs(inner(one.gradient, chord)); };
  const PulledBack& slowest = *std::ranges::max_element(last_state, {}, motion);
  Vector direction = slowest.gradient;
  if (!(motion(slowest) > 0) || !std::isnormal(normalise(direction))) return std::nullopt;
  return direction;
}

}  // namespace provenn::systems::polytopes
