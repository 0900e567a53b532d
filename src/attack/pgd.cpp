#include "attack/pgd.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

#include "base/parameters.hpp"
#include "kernels/kernels.hpp"

namespace provenn {

Descent::Schedule Descent::Schedule::usual(std::size_t steps, const Context& context) {
  const Parameters& parameters = context.parameters();
  return {.steps = steps,
          .momentum = parameters.pgd_momentum,
          .widening_steps = parameters.pgd_widening_steps,
          .wide_margin = parameters.pgd_wide_margin};
}

void Descent::start(std::span<const Interval> box, const RegionShape* shape, std::size_t lanes) {
  assert(lanes > 0);
  box_ = box;
  shape_ = shape;
  if (shape != nullptr) {
    in_box_.reset(*shape, box);
    is_shaped_ = shape->mark_coupled(box.size());
  }
  strides_.assign(lanes, 1);
  decays_.assign(lanes, 1);
  targets_.assign(lanes, 0);
  directions_.assign(box.size() * lanes, 0);
  points_.resize(box.size() * lanes);
  for (std::size_t j = 0; j < box.size(); ++j) {
    std::fill_n(&points_[j * lanes], lanes, box[j].middle());
  }
}

// No one stride suits every network, so the lanes spread theirs over some octaves. Every fourth
// lane follows the nearest case of a disjunction, and the others take the cases in turn. Extremes
// often lie on the faces of the box, so every second lane draws from twice the box, and is clamped.
void Descent::randomise(std::mt19937_64& random, std::size_t steps, const Context& context,
                        std::span<const double> from) {
  assert(from.empty() || from.size() == box_.size());
  const Parameters& parameters = context.parameters();
  const auto uniform = [&] { return static_cast<double>(random() >> 11) * 0x1p-53; };
  const std::uint64_t first_target = random() >> 1;
  for (std::size_t lane = 0; lane < lanes(); ++lane) {
    set_target(lane, lane % 4 == 0 || !from.empty() ? 0 : first_target + lane - lane / 4);
    const double stride =
        from.empty() ? parameters.pgd_stride * std::exp2(-parameters.pgd_stride_octaves * uniform())
                     : std::exp2(-2 - parameters.pgd_local_stride_octaves * uniform());
    const double halvings =
        parameters.pgd_least_halvings + parameters.pgd_more_halvings * uniform();
    set_stride(lane, stride, std::exp2(-halvings / static_cast<double>(steps)));
    const double spread = lane % 2 == 0 ? 1 : 2;
    for (std::size_t j = 0; j < box_.size(); ++j) {
      const double drawn = box_[j].middle() + spread * (uniform() - 0.5) * box_[j].width();
      set_coordinate(j, lane, from.empty() ? drawn : from[j]);
    }
  }
}

bool Descent::keep_best(std::span<const double> distances) {
  std::size_t best = lanes();
  for (std::size_t lane = 0; lane < lanes(); ++lane) {
    if (!(distances[lane] < best_.distance)) continue;
    best_.distance = distances[lane];
    best = lane;
  }
  if (best == lanes()) return false;
  for (std::size_t j = 0; j < box_.size(); ++j) best_.point[j] = shown()[j * lanes() + best];
  return true;
}

void Descent::step_along_signs(std::span<const double> gradients, double momentum) {
  const std::size_t count = lanes();
  for (std::size_t j = 0; j < box_.size(); ++j) {
    const Interval range = box_[j];
    for (std::size_t lane = 0, at = j * count; lane < count; ++lane, ++at) {
      const double direction = directions_[at] = momentum * directions_[at] + gradients[at];
      const double sign = static_cast<double>(direction > 0) - static_cast<double>(direction < 0);
      points_[at] = range.clamp(points_[at] - sign * strides_[lane] * range.width());
    }
  }
}

// A stride of a half goes all the way, as it does from the middle of a box.
void Descent::step_towards_minimisers(std::span<const double> gradients, double momentum) {
  const std::size_t count = lanes();
  for (std::size_t at = 0; at < directions_.size(); ++at)
    directions_[at] = momentum * directions_[at] + gradients[at];
  for (std::size_t lane = 0; lane < count; ++lane) {
    if (in_box_.least(&directions_[lane], count) == -infinity) continue;
    const std::span<const double> least = in_box_.minimiser();
    const double share = std::min(1.0, 2 * strides_[lane]);
    for (std::size_t j = 0, at = lane; j < box_.size(); ++j, at += count) {
      const double sign =
          static_cast<double>(directions_[at] > 0) - static_cast<double>(directions_[at] < 0);
      const double step = is_shaped_[j] != 0 ? share * (least[j] - points_[at])
                                             : -sign * strides_[lane] * box_[j].width();
      set_coordinate(j, lane, points_[at] + step);
    }
  }
}

void Descent::keep_in_shape() {
  projected_.resize(box_.size());
  rounded_.resize(shape_->is_discrete() ? points_.size() : 0);
  for (std::size_t lane = 0; lane < lanes(); ++lane) {
    for (std::size_t j = 0; j < box_.size(); ++j) projected_[j] = points_[j * lanes() + lane];
    in_box_.pull_in(projected_);
    for (std::size_t j = 0; j < box_.size(); ++j) set_coordinate(j, lane, projected_[j]);
    if (!shape_->is_discrete()) continue;
    in_box_.round(projected_);
    for (std::size_t j = 0; j < box_.size(); ++j) rounded_[j * lanes() + lane] = projected_[j];
  }
}

const Candidate& Descent::run(Objective& objective, const Schedule& schedule, Context& context) {
  assert(lanes() > 0 && (schedule.backtracking == 0 || lanes() == 1));
  best_.distance = infinity;
  best_.point.resize(box_.size());
  std::span<const double> gradients;
  for (std::size_t done = 0, last = schedule.steps;; ++done) {
    context.check();
    if (shape_ != nullptr) keep_in_shape();
    const bool improved = keep_best(objective.evaluate(shown(), lanes()));
    if (best_.distance <= 0) last = std::min(last, done + schedule.widening_steps);
    if (done == last || best_.distance < -schedule.wide_margin || objective.is_finished()) {
      return best_;
    }
    if (improved || schedule.backtracking == 0 || best_.distance == infinity) {
      gradients = objective.differentiate(targets_);
      assert(gradients.size() == points_.size());
    } else {
      points_ = best_.point;
      // With no gradient the point was the objective's own move, so the stride is not to blame.
      if (std::ranges::count(gradients, 0.0) < std::ssize(gradients))
        strides_[0] *= schedule.backtracking;
      if (strides_[0] <= schedule.least_stride) return best_;
    }
    if (shape_ != nullptr && !shape_->fills_box() && !schedule.only_signs) {
      step_towards_minimisers(gradients, schedule.momentum);
    } else {
      step_along_signs(gradients, schedule.momentum);
    }
    for (std::size_t lane = 0; lane < lanes(); ++lane) strides_[lane] *= decays_[lane];
  }
}

const Candidate& Pgd::attack(const Skeleton& skeleton, const Goal::Open& open, Effort effort,
                             Context& context, std::span<const double> from) {
  goal_.list_atoms(open, atoms_);
  objective_.aim(skeleton, open, atoms_);
  descent_.start(skeleton.box(), skeleton.shape(), kernels::padded(effort.starts));
  descent_.randomise(random_, effort.steps, context, from);
  return descent_.run(objective_, Descent::Schedule::usual(effort.steps, context), context);
}

const Candidate& Pgd::attack(const TensorQuery& tensors, const Goal::Open& open, Effort effort,
                             Context& context, std::span<const double> from) {
  const Parameters& parameters = context.parameters();
  const double work = tensors.graph.work();
  const auto starts = static_cast<std::size_t>(
      std::clamp(parameters.tensor_attack_work / work, 1.0, static_cast<double>(effort.starts)));
  const std::size_t lanes = starts < 8 ? 1 : starts / 8 * 8;
  pass_work_ = work * static_cast<double>(lanes);
  const double all_work = pass_work_ * static_cast<double>(2 * effort.steps + 1);

  device::Gpu& gpu = device::Gpu::of(context);
  // The first attack often ends after a step, and one from a point is as short. On a network large
  // enough for those to count, sending the weights would take as long.
  // A GPU has no kernel for the product of two matrices that both vary.
  const bool may_open = (on_device_ || from.empty()) && tensors.graph.product_terms() == 0;
  if (!tensors.free.empty() && may_open && gpu.takes(work, has_tried_centre_ ? all_work : 0)) {
    try {
      if (!on_device_) on_device_.emplace(goal_, tensors, context, context.threads());
      on_device_->aim(open);
      const std::size_t many = std::min<std::size_t>(
          device::rounded_up(lanes * parameters.gpu_attack_starts, device::Table::lane_step),
          on_device_->capacity());
      const Candidate& best = descend(*on_device_, tensors, many, effort.steps, context, from);
      context.count("gpu_attacks");
      pass_work_ *= static_cast<double>(parameters.gpu_attack_starts);
      return best;
    } catch (const device::Failure& failure) {
      gpu.give_up(failure);
      has_tried_centre_ = false;
    }
  }
  gpu.note(all_work);
  if (!on_tensors_) on_tensors_.emplace(goal_, tensors, context);
  goal_.list_atoms(open, atoms_);
  on_tensors_->aim(open, atoms_);
  return descend(*on_tensors_, tensors, lanes, effort.steps, context, from);
}

const Candidate& Pgd::descend(Objective& objective, const TensorQuery& tensors, std::size_t lanes,
                              std::size_t steps, Context& context, std::span<const double> from) {
  descent_.start(tensors.box, tensors.shape, lanes);
  descent_.randomise(random_, steps, context, from);
  if (!std::exchange(has_tried_centre_, true) && from.empty()) {
    for (std::size_t j = 0; j < tensors.box.size(); ++j)
      descent_.set_coordinate(j, 0, tensors.middle[j]);
    descent_.set_stride(0, 0.5, 0.6);
  }
  return descent_.run(objective, Descent::Schedule::usual(steps, context), context);
}

}  // namespace provenn
