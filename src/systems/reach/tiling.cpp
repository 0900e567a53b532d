#include "systems/reach/tiling.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/parameters.hpp"
#include "systems/domains/parallelotope.hpp"

namespace provenn::systems {
namespace {

// Samples with the covariance of points that are spread evenly over the sets: each centre, and each
// generator with the variance of a symbol, 1/3. A sliver along each axis keeps the rank full.
std::vector<Vector> deviations_of(std::span<const AbstractState> states,
                                  std::span<const double> pitches) {
  const auto count = static_cast<double>(states.size());
  std::vector<Vector> deviations(pitches.size(), Vector(pitches.size()));
  for (std::size_t i = 0; i < pitches.size(); ++i) {
    double mean = 0;
    for (const AbstractState& state : states) mean += state.bounds.rows[i].constant / count;
    Vector& samples = deviations[i];
    samples[i] = 1e-4 * pitches[i] * std::sqrt(count);
    for (const AbstractState& state : states) {
      const AffineForm& row = state.bounds.rows[i];
      samples.push_back(row.constant - mean);
      samples.resize(samples.size() + state.bounds.symbols);
      add_scaled(std::span(samples).last(state.bounds.symbols), 1 / std::sqrt(3.0), row.weights);
    }
  }
  return deviations;
}

class Tiler {
 public:
  Tiler(std::span<const double> pitches, double& work, Context& context)
      : pitches_(pitches), work_(work), context_(context) {}

  void cut(AbstractState state, std::vector<AbstractState>& parts) {
    constexpr int most_halvings = 6;
    if (widest(state).second > 2 && state.bounds.symbols > pitches_.size())
      state = wrap({&state, 1});
    halve(std::move(state), most_halvings, parts);
  }

  // A k-d tree on the middles, whose leaves are a pitch wide.
  void cluster(std::span<AbstractState> states, std::vector<AbstractState>& tiles) {
    std::size_t axis = 0;
    Interval extent;
    for (std::size_t i = 0; i < pitches_.size(); ++i) {
      Interval middles{infinity, -infinity};
      for (const AbstractState& state : states)
        middles = hull(middles, Interval::point(middle(state, i)));
      if (middles.width() > extent.width()) std::tie(axis, extent) = std::pair(i, middles);
    }
    work_ += 50.0 * static_cast<double>(states.size() * pitches_.size());
    const auto is_low = [&](const AbstractState& state) {
      return middle(state, axis) < extent.middle();
    };
    const std::size_t low =
        extent.width() > 1 ? states.size() - std::ranges::partition(states, is_low).size() : 0;
    if (low == 0) {
      tiles.push_back(states.size() == 1 ? std::move(states[0]) : wrap(states));
      return;
    }
    cluster(states.first(low), tiles);
    cluster(states.subspan(low), tiles);
  }

 private:
  double middle(const AbstractState& state, std::size_t i) const {
    return state.bounds.rows[i].constant / pitches_[i];
  }

  // Returns the coordinate in which the set is most pitches wide, and how many those are.
  std::pair<std::size_t, double> widest(const AbstractState& state) const {
    std::pair<std::size_t, double> result{};
    for (std::size_t i = 0; i < pitches_.size(); ++i) {
      const double width = state.bounds.rows[i].range.width() / pitches_[i];
      if (std::isfinite(width) && width > result.second) result = {i, width};
    }
    return result;
  }

  void halve(AbstractState state, int times, std::vector<AbstractState>& parts) {
    const auto [axis, width] = widest(state);
    if (times == 0 || width <= 2 || state.bounds.rows[axis].weights.empty()) {
      parts.push_back(std::move(state));
      return;
    }
    const std::vector<double>& weights = state.bounds.rows[axis].weights;
    const auto largest =
        std::ranges::max_element(weights, {}, [](double weight) { return std::abs(weight); });
    work_ += 1e4 + 2000.0 * static_cast<double>(pitches_.size());
    for (const int side : {-1, 1}) {
      if (auto half = state.bounds.half(largest - weights.begin(), side)) {
        halve({state.fixed, std::move(*half)}, times - 1, parts);
      }
    }
  }

  // The fit only chooses the normals. Each side's range then encloses every set rigorously.
  AbstractState wrap(std::span<const AbstractState> states) {
    context_.check();
    const std::size_t size = pitches_.size();
    Parallelotope parallelotope = Parallelotope::fitted(
        states[0].fixed, deviations_of(states, pitches_), pitches_, std::vector<bool>(size));
    std::vector<Interval> box = states[0].bounds.box();
    for (const AbstractState& state : states) {
      for (Parallelotope::Side& side : parallelotope.sides)
        side.range = hull(side.range, side.range_on(state.bounds));
      for (std::size_t i = 0; i < size; ++i) box[i] = hull(box[i], state.bounds.rows[i].range);
      work_ += static_cast<double>(size * (3000 + size * (200 + 10 * state.bounds.symbols)));
    }
    AbstractState wrapped = parallelotope.enclosure();
    for (std::size_t i = 0; i < size; ++i) {
      wrapped.bounds.rows[i].range = intersect(wrapped.bounds.rows[i].range, box[i]);
    }
    return wrapped;
  }

  std::span<const double> pitches_;
  double& work_;
  Context& context_;
};

}  // namespace

std::size_t most_varied(const std::vector<const AbstractState::Pattern*>& patterns) {
  assert(!patterns.empty());
  std::vector<std::size_t> counts;
  for (std::size_t i = 0; i < patterns.front()->size(); ++i) {
    std::set<std::optional<Rational>> values;
    for (const AbstractState::Pattern* pattern : patterns) values.insert((*pattern)[i]);
    counts.push_back(values.size());
  }
  return std::ranges::max_element(counts) - counts.begin();
}

std::vector<std::vector<AbstractState>> by_pattern(std::vector<AbstractState> states,
                                                   std::size_t most_patterns, bool& has_merged) {
  std::map<AbstractState::Pattern, std::vector<AbstractState>> groups;
  for (AbstractState& state : std::exchange(states, {})) {
    std::vector<AbstractState>& group = groups[state.fixed];
    if (group.empty() || !state.is_point()) group.push_back(std::move(state));
  }
  std::vector<std::vector<AbstractState>> lists;
  std::vector<const AbstractState::Pattern*> patterns;
  for (auto& [pattern, group] : groups) {
    patterns.push_back(&pattern);
    lists.push_back(std::move(group));
  }
  if (lists.size() <= most_patterns) return lists;
  has_merged = true;
  for (std::vector<AbstractState>& list : lists)
    std::ranges::move(list, std::back_inserter(states));
  const std::size_t freed = most_varied(patterns);
  for (AbstractState& state : states) state.fixed[freed].reset();
  return by_pattern(std::move(states), most_patterns, has_merged);
}

AbstractState join_all(std::span<AbstractState> states) {
  assert(!states.empty());
  if (states.size() == 1) return std::move(states[0]);
  AbstractState left = join_all(states.first(states.size() / 2));
  left.bounds = join(left.bounds, join_all(states.subspan(states.size() / 2)).bounds);
  return left;
}

std::vector<AbstractState> Tiling::cover(std::vector<AbstractState> states, double& work,
                                         Context& context) {
  if (states.empty()) return states;
  std::vector<double> pitches(states[0].fixed.size());
  scales_.resize(pitches.size(), 1e-9);
  for (std::size_t i = 0; i < pitches.size() && level() > 0; ++i) {
    Interval span = states[0].bounds.rows[i].range;
    for (const AbstractState& state : states) span = hull(span, state.bounds.rows[i].range);
    scales_[i] = std::max(scales_[i], std::min(span.width(), 1e50));
    pitches[i] = scales_[i] * std::pow(context.parameters().reach_tile_ratio, level() + 2);
  }
  Tiler tiler(pitches, work, context);
  std::vector<AbstractState> tiles;
  for (std::vector<AbstractState>& group :
       by_pattern(std::move(states), precision_.patterns, has_merged_patterns_)) {
    if (level() == 0 || group[0].is_point()) {
      tiles.push_back(join_all(group));
      continue;
    }
    std::vector<AbstractState> parts;
    for (AbstractState& state : group) {
      context.check();
      tiler.cut(std::move(state), parts);
    }
    if (!parts.empty()) tiler.cluster(parts, tiles);
  }
  return tiles;
}

}  // namespace provenn::systems
