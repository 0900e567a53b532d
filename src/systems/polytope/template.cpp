#include "systems/polytope/template.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <ranges>
#include <span>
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
  Vector by_choices{};         // Its slope by each choice of the present step.

  bool has_kink() const { return distance < infinity; }
};

// For each step, its ReLUs and then its next state. The list ends early where the system branches.
std::vector<PulledBack> pull_back(UnbranchedSteps& future, std::size_t step, const Vector& state) {
  const std::size_t depth = future.parameters().template_depth;
  std::size_t size = state.size();  // The present state, and then the present choices.
  Vector inputs = state;
  std::vector<Vector> jacobian(state.size());
  std::vector<PulledBack> found;
  for (std::size_t ahead = 0; ahead < depth && !state.empty(); ++ahead) {
    const UnbranchedSteps::Step* const ways = future.at(step + ahead);
    if (ways == nullptr || !ways->onward) break;
    const Transition& onward = *ways->onward;
    inputs.resize(state.size());
    for (const Interval range : choice_box(onward, state.size())) inputs.push_back(range.middle());
    const Vector values = evaluate(*onward.graph, inputs);
    if (ahead == 0) size = inputs.size();
    Vector tangents(values.size() * size);
    const auto row = [&](Value value) { return std::span(tangents).subspan(value * size, size); };
    const auto gradient_of = [&](Value value) {
      return Vector(row(value).begin(), row(value).end());
    };
    for (std::size_t i = 0; i < (ahead == 0 ? size : state.size()); ++i)
      add_scaled(row(onward.graph->inputs()[i]), 1,
                 ahead == 0 ? unit_vector(size, i) : jacobian[i]);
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
  for (PulledBack& one : found) {
    one.by_choices.assign(one.gradient.begin() + static_cast<std::ptrdiff_t>(state.size()),
                          one.gradient.end());
    one.gradient.resize(state.size());
  }
  return found;
}

// A coordinate that no neuron reads, such as a running sum, moves with the neurons because the same
// choices feed both. Only a normal along which those choices cancel keeps that relation. The set's
// border bends, since runs differ in their slopes, so normals with a `scale` beside 1 fit it too.
std::vector<PulledBack> balances(const std::vector<PulledBack>& later, std::size_t size,
                                 double scale) {
  std::vector<PulledBack> found;
  for (std::size_t i = 0; i < size && later.size() >= size; ++i) {
    const PulledBack& sum = later[later.size() - size + i];
    const auto reads = [&](const PulledBack& one) {
      return one.has_kink() && one.gradient[i] != 0;
    };
    if (sum.gradient[i] == 0 || std::ranges::any_of(later, reads)) continue;
    for (const PulledBack& one : std::views::reverse(later)) {
      const double ratio =
          inner(sum.by_choices, one.by_choices) / inner(one.by_choices, one.by_choices);
      if (!one.has_kink() || !std::isnormal(ratio)) continue;
      add_scaled(found.emplace_back(PulledBack{sum.gradient, 0}).gradient, -scale * ratio,
                 one.gradient);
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

std::vector<Vector> choose_normals(Image& image, UnbranchedSteps& future, std::size_t step,
                                   std::size_t slices) {
  std::size_t most = future.parameters().template_normals;
  const Frame& frame = image.frame();
  if (frame.size() < 2) return {};
  std::vector<PulledBack> wanted = pull_back(future, step, image.centre());
  std::vector<PulledBack> extra;
  const double tilt = future.parameters().template_tilt;
  for (const double scale : {1.0, 1 / tilt, tilt})
    std::ranges::move(balances(wanted, image.box().size(), scale), std::back_inserter(extra));
  extra.resize(std::min(extra.size(), most / 2 + slices));
  most += extra.size();
  std::ranges::move(extra, std::back_inserter(wanted));
  for (auto& [gradient, distance, by_choices] : wanted) {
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
  // A slice gains only by settling neurons, so a coordinate that none reads, such as a sum, is no
  // axis.
  const auto state_begins = later.end() - static_cast<std::ptrdiff_t>(state.size());
  const auto kinks_begin = std::find_if_not(std::make_reverse_iterator(state_begins), later.rend(),
                                            std::mem_fn(&PulledBack::has_kink))
                               .base();
  const std::span latest = kinks_begin < state_begins ? std::span(kinks_begin, state_begins)
                                                      : std::span(state_begins, later.end());
  const auto motion = [&](const PulledBack& one) { return std::abs(inner(one.gradient, chord)); };
  const PulledBack& slowest = *std::ranges::max_element(latest, {}, motion);
  Vector direction = slowest.gradient;
  if (!(motion(slowest) > 0) || !std::isnormal(normalise(direction))) return std::nullopt;
  return direction;
}

}  // namespace provenn::systems::polytopes
