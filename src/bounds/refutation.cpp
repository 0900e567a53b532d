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

  if (frames_.empty()) frames_.resize(1);
  frames_[0].box.assign(skeleton.box().begin(), skeleton.box().end());
  if (open[0] == 0 || !may_hold(0, 0, open)) return true;
  box = frames_[0].box;
  return false;
}

// Clips the frame's box to where the part, and the conjunction around it, may hold.
bool Refuter::may_hold(std::size_t part, std::size_t depth, Goal::Open& open) {
  const std::size_t outer_atoms = conjunction_.size();
  const std::size_t outer = disjunctions_.size();
  goal_.gather(part, open, conjunction_, disjunctions_);
  const std::size_t end = disjunctions_.size();

  bool possible = conjunction_may_hold(frames_[depth], end == outer);
  for (std::size_t next = outer; possible && next < end; ++next) {
    possible = some_case_may_hold(disjunctions_[next], depth, open);
    if (!possible) break;
    Frame& cases = frames_[depth + 1];
    frames_[depth].box = cases.box;
    if (end > outer + 1) cases.weakest.disjunction = disjunctions_[next];
    if (next == outer || cases.weakest.bound > frames_[depth].weakest.bound) {
      std::swap(frames_[depth].weakest, cases.weakest);
    }
  }
  conjunction_.resize(outer_atoms);
  disjunctions_.resize(outer);
  return possible;
}

// Leaves the hull of the cases' boxes in the next frame.
bool Refuter::some_case_may_hold(std::size_t disjunction, std::size_t depth, Goal::Open& open) {
  if (frames_.size() < depth + 3) frames_.resize(depth + 3);
  bool possible = false;
  deductions_.start_cases(disjunction, open);
  goal_.for_open_children(disjunction, open, [&](std::size_t child) {
    frames_[depth + 2].box = frames_[depth].box;
    deductions_.suppose(child);
    const bool stays_open = may_hold(child, depth + 2, open);
    deductions_.closed();
    if (!stays_open) {
      open[child] = 0;
      return;
    }
    Frame& united = frames_[depth + 1];
    Frame& trial = frames_[depth + 2];
    if (!std::exchange(possible, true)) {
      std::swap(united, trial);
      return;
    }
    std::ranges::transform(united.box, trial.box, united.box.begin(), hull);
    if (trial.weakest.bound < united.weakest.bound) std::swap(united.weakest, trial.weakest);
  });
  return possible;
}

bool Refuter::clip_by(const Crown& crown, std::size_t lane, Box& box) {
  if (crown.bound(lane) == -infinity) return true;
  slopes_.resize(box.size());
  for (Variable j = 0; j < box.size(); ++j) slopes_[j] = crown.coefficient(j, lane);
  if (!clip(box, slopes_, crown.offset(lane))) return false;
  const RegionShape* shape = skeleton_->narrower_shape();
  if (shape == nullptr) return true;
  shape_.reset(*shape, box);
  shape_.least(slopes_.data());
  return shape_.clip(crown.offset(lane), box);
}

bool Refuter::conjunction_may_hold(Frame& frame, bool is_leaf) {
  Box& box = frame.box;
  for (const std::uint32_t atom : conjunction_) {
    if (atom_bounds_.bound(lane_of_[atom]) <= 0) continue;
    deductions_.clip(atom);
    return false;
  }
  for (const std::uint32_t atom : conjunction_) {
    deductions_.clip(atom);
    if (!clip_by(atom_bounds_, lane_of_[atom], box)) return false;
  }
  if (!is_leaf) return true;
  if (conjunction_.size() != 1) return combine(frame);
  multipliers_.assign(1, 1);
  record(atom_bounds_, lane_of_[conjunction_.front()], frame);
  return true;
}

// Atoms that can each hold may be unable to hold together. Where all do, so does any sum of them
// with multipliers >= 0. A small LP over their linear bounds, minimising the greatest, proposes the
// multipliers, and the sum is then bounded afresh, so that its terms cancel before any is relaxed.
bool Refuter::combine(Frame& frame) {
  Box& box = frame.box;
  const std::size_t inputs = box.size();
  context_.check();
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
  if (const RegionShape* shape = skeleton_->narrower_shape()) solve_within(*shape, box);

  multipliers_.clear();
  combined_bound_.start(*skeleton_, 1, skeleton_->variables());
  for (std::size_t i = 0; i < conjunction_.size(); ++i) {
    multipliers_.push_back(std::max(0.0, simplex_.multiplier(i)));
    if (multipliers_[i] > 0) {
      combined_bound_.add(0, multipliers_[i], skeleton_->atom(conjunction_[i]));
    }
  }
  combined_bound_.run();
  deductions_.clip(conjunction_, multipliers_);
  if (!clip_by(combined_bound_, 0, box)) return false;
  record(combined_bound_, 0, frame);
  return true;
}

// The multipliers suit the shape once the LP's solution is nearly in it.
void Refuter::solve_within(const RegionShape& shape, const Box& box) {
  constexpr int most_rounds = 4;
  constexpr std::size_t most_cuts = 64;
  shape_.reset(shape, box);
  std::vector<double> point(box.size());
  for (int round = 0; round < most_rounds && conjunction_.size() > 1; ++round) {
    for (Variable j = 0; j < box.size(); ++j) point[j] = simplex_.value(j);
    const std::vector<ShapeInBox::Cut> cuts = shape_.cuts_at(point, 0);
    if (cuts.empty() || cuts.size() > most_cuts) return;
    for (const auto& [slopes, range] : cuts) {
      slopes_.assign(box.size() + 1, 0);
      for (const auto& [input, slope] : slopes) slopes_[input] = slope;
      simplex_.add_row(slopes_, range);
    }
    simplex_.solve(20 + 4 * (conjunction_.size() + cuts.size()));
  }
}

// Describes the present conjunction, whose bound is in the lane, as the frame's weakest.
void Refuter::record(const Crown& crown, std::size_t lane, Frame& frame) {
  const Box& box = frame.box;
  Weakest& weakest = frame.weakest;
  weakest.disjunction = 0;
  const Skeleton& skeleton = *skeleton_;
  weakest.bound = crown.bound(lane);
  weakest.point.resize(box.size());
  for (Variable j = 0; j < box.size(); ++j) {
    const double corner = crown.coefficient(j, lane) > 0 ? box[j].lower : box[j].upper;
    const double best = conjunction_.size() == 1 ? corner : simplex_.value(j);
    weakest.point[j] = std::isnan(best) ? corner : box[j].clamp(best);
  }
  crown.copy_coefficients(lane, weakest.coefficients);
  if (const RegionShape* shape = skeleton.narrower_shape();
      shape != nullptr && conjunction_.size() == 1 && weakest.bound > -infinity) {
    shape_.reset(*shape, box);
    shape_.least(weakest.coefficients.data());
    const std::span<const double> least = shape_.minimiser();
    for (Variable j = 0; j < box.size(); ++j) {
      if (!std::isnan(least[j])) weakest.point[j] = box[j].clamp(least[j]);
    }
  }
  weakest.rounding = 2 * underflow_allowance;
  for (std::size_t i = 0; i < conjunction_.size(); ++i) {
    weakest.rounding += multipliers_[i] * skeleton.atom(conjunction_[i]).error;
  }
  for (std::size_t unit = 0; unit < skeleton.units().size(); ++unit) {
    weakest.rounding +=
        std::abs(weakest.coefficients[box.size() + unit]) * skeleton.units()[unit].error;
  }
}

}  // namespace provenn
