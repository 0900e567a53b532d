#include "bounds/refutation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "bounds/clip.hpp"

namespace provenn {

bool Refuter::refute(const Skeleton& skeleton, std::span<const std::uint32_t> atoms,
                     Goal::Open& open, Box& box) {
  skeleton_ = &skeleton;
  atom_bounds_.start(skeleton, atoms.size(), skeleton.variables());
  for (std::uint32_t lane = 0; lane < atoms.size(); ++lane) {
    lane_of_[atoms[lane]] = lane;
    atom_bounds_.add(lane, 1, skeleton.atom(atoms[lane]));
  }
  atom_bounds_.run();

  weakest_.bound = infinity;
  weakest_.is_partial = false;
  if (boxes_.empty()) boxes_.resize(1);
  boxes_[0].assign(skeleton.box().begin(), skeleton.box().end());
  if (open[0] == 0 || !may_hold(0, 0, open)) return true;
  box = boxes_[0];
  return false;
}

// Collects what must hold if the part does: atoms, and disjunctions with a real choice left.
void Refuter::gather(std::size_t part, const Goal::Open& open) {
  const Goal::Part& what = goal_.parts()[part];
  if (what.kind == Formula::Kind::atom) {
    conjunction_.push_back(what.atom);
    return;
  }
  std::size_t cases = 0;
  goal_.for_open_children(part, open, [&](std::size_t /*child*/) { ++cases; });
  if (what.kind == Formula::Kind::any && cases != 1) {
    disjunctions_.push_back(part);
  } else {
    goal_.for_open_children(part, open, [&](std::size_t child) { gather(child, open); });
  }
}

// Clips boxes_[depth] to where the part, and the conjunction around it, may hold.
bool Refuter::may_hold(std::size_t part, std::size_t depth, Goal::Open& open) {
  const std::size_t outer_atoms = conjunction_.size();
  const std::size_t outer = disjunctions_.size();
  gather(part, open);
  const std::size_t end = disjunctions_.size();
  weakest_.is_partial |= end > outer + 1;

  bool possible = conjunction_may_hold(boxes_[depth], end == outer);
  for (std::size_t next = outer; possible && next < end; ++next) {
    possible = some_case_may_hold(disjunctions_[next], depth, open);
  }
  conjunction_.resize(outer_atoms);
  disjunctions_.resize(outer);
  return possible;
}

bool Refuter::some_case_may_hold(std::size_t disjunction, std::size_t depth, Goal::Open& open) {
  const std::size_t united = depth + 1;
  const std::size_t trial = depth + 2;
  if (boxes_.size() <= trial) boxes_.resize(trial + 1);
  bool possible = false;
  goal_.for_open_children(disjunction, open, [&](std::size_t child) {
    boxes_[trial] = boxes_[depth];
    if (!may_hold(child, trial, open)) {
      open[child] = 0;
    } else if (std::exchange(possible, true)) {
      std::ranges::transform(boxes_[united], boxes_[trial], boxes_[united].begin(), hull);
    } else {
      boxes_[united] = boxes_[trial];
    }
  });
  if (possible) boxes_[depth] = boxes_[united];
  return possible;
}

bool Refuter::clip_by(const Crown& crown, std::size_t lane, Box& box) {
  if (crown.bound(lane) == -infinity) return true;
  slopes_.resize(box.size());
  for (Variable j = 0; j < box.size(); ++j) slopes_[j] = crown.coefficient(j, lane);
  return clip(box, slopes_, crown.offset(lane));
}

bool Refuter::conjunction_may_hold(Box& box, bool is_leaf) {
  for (const std::uint32_t atom : conjunction_) {
    if (atom_bounds_.bound(lane_of_[atom]) > 0) return false;
  }
  for (const std::uint32_t atom : conjunction_) {
    if (!clip_by(atom_bounds_, lane_of_[atom], box)) return false;
  }
  if (!is_leaf) return true;
  if (conjunction_.size() != 1) return combine(box);
  multipliers_.assign(1, 1);
  record(atom_bounds_, lane_of_[conjunction_.front()], box);
  return true;
}

// Atoms that can each hold may be unable to hold together. Where all do, so does any sum of them
// with multipliers >= 0. A small LP over their linear bounds, minimising the greatest, proposes the
// multipliers, and the sum is then bounded afresh, so that its terms cancel before any is relaxed.
bool Refuter::combine(Box& box) {
  const std::size_t inputs = box.size();
  double least = 0;
  for (const std::uint32_t atom : conjunction_) {
    const double bound = atom_bounds_.bound(lane_of_[atom]);
    if (bound > -infinity) least = std::min(least, bound);
  }
  columns_ = box;
  columns_.push_back({2 * least - 1, largest_magnitude});
  slopes_.assign(inputs + 1, 0);
  slopes_.back() = 1;
  simplex_.reset(columns_, slopes_);
  for (const std::uint32_t atom : conjunction_) {
    const std::size_t lane = lane_of_[atom];
    const bool bounded = atom_bounds_.bound(lane) > -infinity;
    for (Variable j = 0; j < inputs; ++j) {
      slopes_[j] = bounded ? atom_bounds_.coefficient(j, lane) : 0;
    }
    slopes_.back() = goal_.on_inputs(atom) ? 0 : -1;
    simplex_.add_row(slopes_, {-infinity, bounded ? -atom_bounds_.offset(lane) : infinity});
  }
  simplex_.solve(20 + 4 * conjunction_.size());

  multipliers_.clear();
  combined_bound_.start(*skeleton_, 1, skeleton_->variables());
  for (std::size_t i = 0; i < conjunction_.size(); ++i) {
    multipliers_.push_back(std::max(0.0, simplex_.multiplier(i)));
    if (multipliers_[i] > 0) {
      combined_bound_.add(0, multipliers_[i], skeleton_->atom(conjunction_[i]));
    }
  }
  combined_bound_.run();
  if (!clip_by(combined_bound_, 0, box)) return false;
  record(combined_bound_, 0, box);
  return true;
}

void Refuter::record(const Crown& crown, std::size_t lane, const Box& box) {
  if (crown.bound(lane) >= weakest_.bound) return;
  const Skeleton& skeleton = *skeleton_;
  weakest_.bound = crown.bound(lane);
  weakest_.point.resize(box.size());
  for (Variable j = 0; j < box.size(); ++j) {
    const double corner = crown.coefficient(j, lane) > 0 ? box[j].lower : box[j].upper;
    const double best = conjunction_.size() == 1 ? corner : simplex_.value(j);
    weakest_.point[j] = std::isnan(best) ? corner : box[j].clamp(best);
  }
  weakest_.coefficients.resize(skeleton.variables());
  for (Variable j = 0; j < skeleton.variables(); ++j) {
    weakest_.coefficients[j] = crown.coefficient(j, lane);
  }
  weakest_.rounding = 2 * underflow_allowance;
  for (std::size_t i = 0; i < conjunction_.size(); ++i) {
    weakest_.rounding += multipliers_[i] * skeleton.atom(conjunction_[i]).slack;
  }
  for (std::size_t unit = 0; unit < skeleton.units().size(); ++unit) {
    weakest_.rounding +=
        std::abs(weakest_.coefficients[box.size() + unit]) * skeleton.units()[unit].slack;
  }
}

}  // namespace provenn
