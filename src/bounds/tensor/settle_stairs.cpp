#include <algorithm>
#include <cmath>
#include <deque>

#include "base/parameters.hpp"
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

class StairSettler {
 public:
  explicit StairSettler(TensorBounds& bounds)
      : bounds_(bounds), parameters_(bounds.context().parameters()) {
    while (ascents_.size() < bounds.threads()) ascents_.emplace_back(bounds);
  }

  bool run(bool with_patches, double most_work) {
    const std::vector<Reach> reach = measure_reach(bounds_);
    std::vector<std::vector<std::uint32_t>> chosen(reach.size());
    bool has_any = false;
    for (std::size_t node = reach.size(); node-- > 0;) {
      const std::vector<Objective> misses = near_misses(bounds_, node, excess(with_patches));
      const double work = work_of(misses.size(), reach[node], parameters_.stairs_steps);
      if (misses.empty() || work > most_work) continue;
      most_work -= work;
      has_any = true;
      for (const Objective& miss : misses) chosen[node].push_back(miss.element);
    }
    if (!has_any) return false;
    const auto patches = with_patches ? positions_behind(bounds_, chosen) : Positions(reach.size());
    bounds_.propagate({.tighten = [&](std::size_t node) {
      if (!bounds_.graph()[node].nonlinear || !bounds_.is_bounded()) return;
      if (!chosen[node].empty()) {
        optimise(node, near_misses(bounds_, node, excess(with_patches)), parameters_.stairs_steps);
      } else if (const auto ends = ends_within(node, patches[node]); !ends.empty()) {
        const double work = work_of(ends.size(), reach[node], parameters_.stairs_patch_steps);
        if (work > most_work) return;
        most_work -= work;
        optimise(node, ends, parameters_.stairs_patch_steps);
      }
    }});
    return true;
  }

 private:
  double excess(bool with_patches) const {
    return with_patches ? parameters_.stairs_patch_excess : parameters_.stairs_excess;
  }
  static double work_of(std::size_t objectives, Reach reach, std::size_t steps) {
    return static_cast<double>(objectives * steps) * reach.work;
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
  const Parameters& parameters_;
  std::deque<PatchAscent> ascents_;
};

}  // namespace

bool settle_stairs(TensorBounds& bounds, bool with_patches, double most_work) {
  return bounds.is_bounded() && StairSettler(bounds).run(with_patches, most_work);
}

}  // namespace provenn
