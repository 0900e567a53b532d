#include "systems/reach/start_parts.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <deque>
#include <map>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>

#include "base/parameters.hpp"

namespace provenn::systems {
namespace {

bool has_gates(const System& system) {
  const auto has_sigmoid = [](const auto& operations) {
    return std::ranges::any_of(
        operations, [](const auto& each) { return each.function == &functions::sigmoid; });
  };
  return has_sigmoid(system.expressions) ||
         std::ranges::any_of(system.networks,
                             [&](const auto& network) { return has_sigmoid(network->nodes()); });
}

// Whether the networks have sigmoids or tanhs, and no product that would make gates of them.
bool has_smooth_layers(const System& system) {
  bool has_any = false;
  for (const auto& network : system.networks) {
    std::vector<bool> varies(network->value_count());
    for (const Node& node : network->nodes()) {
      if (node.operation == Operation::multiply && varies[node.left[0]] && varies[node.right[0]])
        return false;
      std::fill_n(varies.begin() + node.first, node.size, node.operation != Operation::constant);
      has_any |= Gate::takes(node.function);
    }
  }
  return has_any;
}

// The ends of a start's range, which are constants, if they can be worked out. Only such a range is
// cut, so that each part can be shown as a box. No limit stops this, since the parts are shown
// after.
std::optional<std::pair<Rational, Rational>> ends_of(const Task& task, std::size_t pick) try {
  const Ids& ends = task.system.expressions[task.system.start.picks[pick]].operands;
  Context unlimited;
  return std::pair(constant_value(task.system, ends[0], unlimited).centre,
                   constant_value(task.system, ends[1], unlimited).centre);
} catch (const Undecidable&) {
  return std::nullopt;
}

}  // namespace

StartParts::StartParts(const Task& task, const Claim& claim, SetStepper& stepper)
    : task_(task),
      claim_(claim),
      stepper_(&stepper),
      tree_(claim.origin == nullptr ? 1 : claim.origin->size()),
      has_gates_(has_gates(task.system)),
      has_smooth_layers_(has_smooth_layers(task.system)) {
  if (claim.origin == nullptr) {
    start_sides_ = task.system.start.picks.size();
    return;
  }
  for (const Parallelotope& origin : *claim.origin)
    start_sides_ = std::max(start_sides_, origin.sides.size());
}

Successors StartParts::enter(Node root, std::span<const Interval> shares, Monomials monomials) {
  stepper_->set_pieces(1);
  if (claim_.origin == nullptr) {
    Successors found = stepper_->start(shares.first(start_sides_), monomials);
    for (std::size_t i = is_ranged_.size(); i < found.effects.size(); ++i)
      is_ranged_.push_back(!found.effects[i].empty() && ends_of(task_, i).has_value());
    return found;
  }
  Parallelotope origin = (*claim_.origin)[root];
  const std::size_t size = origin.sides.size();
  for (std::size_t i = 0; i < size; ++i) {
    Interval& range = origin.sides[i].range;
    if (range.finite())
      range = part_of(Interval::point(range.lower), Interval::point(range.upper), shares[i]);
  }
  work_ += static_cast<double>(size * size * (300 + 10 * size));
  AbstractState state = origin.enclosure();
  monomials.taken = start_sides_;
  assert(state.bounds.symbols <= monomials.taken);
  state.bounds.symbols = std::max(monomials.symbols(), start_sides_);
  if (monomials.variables > 0) state.bounds.monomials = monomials;
  return {.onward = {std::move(state)}};
}

// A probe has variables for the choices a little beyond the step at which its parent failed.
Monomials StartParts::monomials_for(Node node, std::size_t cut_sides) const {
  constexpr std::size_t most_with_products = 96;
  const std::size_t steps =
      std::min(tree_.safe_steps(node) + 2, task_.property.last.value_or(1 << 20) + 1);
  const std::size_t choices =
      std::min(steps * stepper_->choices(), task_.context.parameters().reach_halved_choices);
  const std::size_t variables = start_sides_ + choices;
  if (has_smooth_layers_ && variables <= task_.context.parameters().reach_parabola_variables)
    return {.variables = variables, .has_products = true, .fits_parabolas = true};
  return {variables, has_gates_ && cut_sides > start_sides_ && variables <= most_with_products};
}

Probe StartParts::launch(const std::vector<Node>& parts, const Precision& precision) {
  Cells cells;
  std::vector<Node> sources;
  for (const Node node : parts) {
    const std::vector<Interval> shares = tree_.shares(node, start_sides_);
    assert(shares.size() == start_sides_);
    Successors entered = enter(tree_.root_of(node), shares, {});
    if (entered.may_fail) continue;
    for (AbstractState& state : entered.onward) {
      cells.push_back({std::move(state)});
      cells.back().sources.set(sources.size() % Cell::most_sources);
    }
    sources.push_back(node);
  }
  return {std::move(sources), Sweep(claim_, std::move(cells), precision, task_.context)};
}

Probe StartParts::launch_alone(Node node) {
  std::vector<Interval> shares = tree_.shares(node, start_sides_);
  Successors entered = enter(tree_.root_of(node), shares, monomials_for(node, shares.size()));
  Cells cells;
  for (AbstractState& state : entered.onward) cells.push_back({std::move(state), 1});
  if (entered.may_fail) cells.clear();
  shares.erase(shares.begin(), shares.begin() + static_cast<std::ptrdiff_t>(start_sides_));
  return {std::vector<Node>(entered.may_fail ? 0 : 1, node),
          Sweep(claim_, std::move(cells), {task_.context.parameters().reach_patterns},
                task_.context, std::move(shares))};
}

bool StartParts::record(const Probe& probe) {
  bool has_news = false;
  for (std::size_t i = 0; i < probe.parts.size(); ++i) {
    const std::size_t source = i % Cell::most_sources;
    tree_.raise(probe.parts[i], probe.sweep.safe_steps(source));
    if (!probe.sweep.has_proved(source) || tree_.is_proved(probe.parts[i])) continue;
    tree_.prove(probe.parts[i]);
    has_news = true;
  }
  return has_news;
}

bool StartParts::may_cut(Node root, std::size_t side) const {
  const Ids& choices = task_.system.step.picks;
  if (side >= start_sides_)
    return task_.system.expressions[choices[(side - start_sides_) % choices.size()]].op ==
           Op::real_choice;
  return claim_.origin != nullptr ? side < (*claim_.origin)[root].sides.size()
                                  : side < is_ranged_.size() && is_ranged_[side];
}

// A side may matter to the property and to no state, so each has a little gain.
bool StartParts::halve(Node node, const std::function<double(std::size_t, double)>& gain,
                       std::size_t sides) {
  constexpr std::size_t most_parts = 1 << 22;
  if (tree_.halves(node) != 0) return true;
  if (tree_.size() > most_parts) return false;
  const Node root = tree_.root_of(node);
  const std::vector<Interval> shares = tree_.shares(node, sides);
  std::optional<std::size_t> best;
  double most = 0;
  for (std::size_t side = 0; side < sides; ++side) {
    const double share = shares[side].width();
    const double found = gain(side, share) + share / 1000;
    if (may_cut(root, side) && share > 1e-9 && found > most)
      std::tie(best, most) = std::pair(side, found);
  }
  work_ += 3000 + 50 * static_cast<double>(shares.size());
  if (best) tree_.halve(node, *best);
  return best.has_value();
}

// A side that the loop soon forgets adds little to the widths, though it may be what makes the
// neurons' gaps. So those count most where they are known. They say nothing of the plant, so then a
// side also gains by having been cut less often.
bool StartParts::halve(const Probe& probe) {
  assert(probe.parts.size() == 1);
  Vector blame = probe.sweep.blame();
  blame.resize(std::max(blame.size(), start_sides_));
  if (first_blame_.empty()) first_blame_ = blame;
  Vector gaps = probe.sweep.gap_blame();
  gaps.resize(blame.size());
  const double all_gaps = std::accumulate(gaps.begin(), gaps.end(), 0.0);
  const double weight = 3 * std::accumulate(blame.begin(), blame.end(), 0.0) / all_gaps;
  const auto gain = [&](std::size_t side, double share) {
    return all_gaps > 0 ? (blame[side] + weight * gaps[side]) * std::sqrt(share) : blame[side];
  };
  return halve(probe.parts[0], gain, blame.size());
}

std::vector<StartParts::Node> StartParts::open_parts(std::size_t count) {
  std::deque<Node> large;
  for (Node root = 0; root < tree_.roots(); ++root) {
    if (!tree_.is_proved(root)) large.push_back(root);
  }
  const auto gain = [&](std::size_t side, double share) {
    return share * (side < first_blame_.size() ? first_blame_[side] : 1);
  };
  std::vector<Node> parts;
  for (; !large.empty(); large.pop_front()) {
    const Node node = large.front();
    if (parts.size() + large.size() >= count || !halve(node, gain, start_sides_) ||
        tree_.cut_side(node) >= start_sides_) {
      parts.push_back(node);
      continue;
    }
    for (const Node half : {tree_.halves(node), tree_.halves(node) + 1}) {
      if (!tree_.is_proved(half)) large.push_back(half);
    }
  }
  return parts;
}

// Each end is within the enclosure that the part's runs were followed from.
ProvedStarts StartParts::proved_starts() const {
  assert(claim_.origin == nullptr);
  const System& system = task_.system;
  ProvedStarts starts;
  std::map<std::size_t, std::pair<Rational, Rational>> sides;
  for (std::size_t side = 0; side < is_ranged_.size(); ++side) {
    if (!is_ranged_[side]) continue;
    const auto slot = std::ranges::find(system.start.next, system.start.picks[side]);
    assert(slot != system.start.next.end());
    starts.names.push_back(system.slots[slot - system.start.next.begin()]);
    sides[side] = ends_of(task_, side).value();
  }
  tree_.for_each_region(start_sides_, [&](Node node, bool holds, std::size_t safe_steps) {
    StartRegion& region =
        starts.regions.emplace_back(StartRegion{.holds = holds, .safe_steps = safe_steps});
    const std::vector<Interval> shares = tree_.shares(node, start_sides_);
    for (const auto& [side, ends] : sides) {
      const Rational width = ends.second - ends.first;
      region.lower.push_back(round_nearest(ends.first + shares[side].lower * width));
      region.upper.push_back(round_nearest(ends.first + shares[side].upper * width));
    }
  });
  return starts;
}

}  // namespace provenn::systems
