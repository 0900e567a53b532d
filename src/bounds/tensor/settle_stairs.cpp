#include <algorithm>
#include <cmath>
#include <deque>
#include <optional>

#include "base/team.hpp"
#include "bounds/tensor/methods.hpp"
#include "bounds/tensor/patch_ascent.hpp"
#include "model/staircases.hpp"

// A staircase that may jump costs a bound its whole height, however little its range overlaps the
// jump. So a little tightening gains much there, as when a segmentation counts its pixels.
namespace provenn {
namespace {

using Objective = PatchAscent::Objective;

// The end that decides, for each staircase of a node that stays on its centre's level if that end
// comes nearer by a modest share.
std::vector<Objective> near_misses(const TensorBounds& bounds, std::size_t node,
                                   double most_excess) {
  std::vector<Objective> misses;
  if (!bounds.graph()[node].nonlinear) return misses;
  const Function* staircase =
      bounds.graph()[node].nonlinear->neuron().value_or(tensor::Neuron{}).function;
  if (!is_staircase(staircase)) return misses;
  for (const std::uint32_t element : bounds.unstable_in(node)) {
    const tensor::Operand z = bounds.argument(node, element);
    const auto cut = cut_at_jump(*staircase, z.range(), z.centre.middle());
    if (!cut) continue;
    const bool is_above = z.centre.lower > cut->jump;
    const double room = std::abs(z.centre.middle() - cut->jump);
    if (level_on(*staircase, is_above ? cut->above : cut->below) &&
        (is_above ? -z.change.lower : z.change.upper) < (1 + most_excess) * room)
      misses.push_back({element, is_above ? 1.0 : -1.0, -room});
  }
  return misses;
}

double work_of(std::size_t objectives, Reach reach, std::size_t steps) {
  return static_cast<double>(objectives * (steps + 1)) * reach.work;
}

class StairSettler {
 public:
  StairSettler(TensorBounds& bounds, const SettlingRound& round, double most_work)
      : bounds_(bounds), round_(round), reach_(measure_reach(bounds)), work_left_(most_work) {}

  bool run() {
    std::vector<std::vector<std::uint32_t>> chosen(reach_.size());
    bool has_any = false;
    for (std::size_t node = reach_.size(); node-- > 0;) {
      const std::vector<Objective> misses = near_misses(bounds_, node, round_.most_excess);
      if (misses.empty() || !afford(work_of(misses.size(), reach_[node], round_.stair_steps)))
        continue;
      has_any = true;
      for (const Objective& miss : misses) chosen[node].push_back(miss.element);
    }
    if (!has_any) return false;
    const Positions patches = round_.second_layer_steps > 0 ? positions_behind(bounds_, chosen)
                                                            : Positions(reach_.size());
    bounds_.propagate({.tighten = [&](std::size_t node) {
      if (!bounds_.graph()[node].nonlinear || !bounds_.is_bounded() || bounds_.units().empty())
        return;
      if (!chosen[node].empty()) {
        optimise(node, near_misses(bounds_, node, round_.most_excess), round_.stair_steps);
        return;
      }
      const bool is_second = bounds_.sites().front().node == bounds_.sites().back().node;
      const std::size_t steps = is_second ? round_.second_layer_steps : round_.deeper_steps;
      const std::vector<Objective> ends = ends_within(node, patches[node]);
      if (!ends.empty() && afford(work_of(ends.size(), reach_[node], steps)))
        optimise(node, ends, steps);
    }});
    return true;
  }

 private:
  bool afford(double work) {
    if (work > work_left_) return false;
    work_left_ -= work;
    return true;
  }

  // Both ends of the unstable neurons at some positions.
  std::vector<Objective> ends_within(std::size_t node, const std::vector<bool>& positions) const {
    std::vector<Objective> ends;
    if (positions.empty()) return ends;
    for (const std::uint32_t element : bounds_.unstable_in(node)) {
      if (!positions[element / bounds_.graph()[node].layout.channels]) continue;
      ends.push_back({element, 1});
      ends.push_back({element, -1});
    }
    return ends;
  }

  // Only the neurons at one position share their patch, and so the lanes of a run.
  void optimise(std::size_t node, std::span<const Objective> objectives, std::size_t steps) {
    const std::size_t channels = bounds_.graph()[node].layout.channels;
    std::vector<std::span<const Objective>> runs;
    for (auto rest = objectives; !rest.empty(); rest = rest.subspan(runs.back().size())) {
      const auto some = rest.first(std::min(rest.size(), PatchAscent::most_lanes));
      runs.emplace_back(some.begin(), std::ranges::find_if(some, [&](const Objective& other) {
                          return other.element / channels != some.front().element / channels;
                        }));
    }
    if (!first_layer_) first_layer_.emplace(bounds_);
    while (ascents_.size() < bounds_.threads()) ascents_.emplace_back(bounds_, *first_layer_);
    std::vector<double> least(objectives.size());
    for_each_index(ascents_.size(), runs.size(), [&](std::size_t i, std::size_t member) {
      std::copy_n(ascents_[member].run(node, runs[i], steps).begin(), runs[i].size(),
                  &least[runs[i].data() - objectives.data()]);
    });
    for (std::size_t i = 0; i < objectives.size(); ++i) {
      const Interval change{least[i], infinity};
      bounds_.narrow_argument(node, objectives[i].element,
                              objectives[i].sign > 0 ? change : -change);
    }
    bounds_.context().count("tensor_patch_ascents", objectives.size());
  }

  TensorBounds& bounds_;
  const SettlingRound& round_;
  std::vector<Reach> reach_;
  double work_left_;
  std::optional<FirstLayer> first_layer_;
  std::deque<PatchAscent> ascents_;
};

}  // namespace

bool settle_stairs(TensorBounds& bounds, const SettlingRound& round, double most_work) {
  return bounds.is_bounded() && StairSettler(bounds, round, most_work).run();
}

}  // namespace provenn
