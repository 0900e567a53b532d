#include "systems/reach/sweep.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <iterator>
#include <utility>

#include "base/team.hpp"

namespace provenn::systems {

Sweep::Sweep(const Claim& claim, Cells cells, const Precision& precision, Context& context,
             std::vector<Interval> shares)
    : claim_(claim),
      pieces_(precision.pieces),
      shares_(std::move(shares)),
      tiling_(precision, context),
      arrivals_(std::move(cells)),
      doubts_(Cell::most_sources) {
  assert(shares_.empty() || !tiling_.has_tiles());
  for (Cell& cell : arrivals_) {
    followed_ |= cell.sources;
    tiling_.prepare(cell.state.bounds);
  }
}

void Sweep::give_up(const Sources& sources) {
  const Sources fresh = sources & ~given_up_;
  for (std::size_t source = 0; fresh.any() && source < fresh.size(); ++source) {
    if (fresh[source]) doubts_[source] = step_;
  }
  given_up_ |= sources;
}

// A wide choice would make its neurons unstable in every cell. One cell shows how wide each is.
void Sweep::cut_choices(SetStepper& stepper) {
  constexpr std::size_t most_boxes = 64;
  choices_ = {{}};
  if (const std::size_t first = step_ * stepper.choices(); first < shares_.size()) {
    shares_.resize(std::max(shares_.size(), first + stepper.choices()), {0, 1});
    std::ranges::copy(std::span(shares_).subspan(first, stepper.choices()),
                      std::back_inserter(choices_[0]));
  }
  if (!tiling_.has_tiles() || stepper.choices() == 0) return;
  const Successors trial = stepper.step(waiting_[waiting_.size() / 2].state, step_);
  for (const Vector& effect : trial.effects) {
    const std::size_t count = effect.empty()
                                  ? 1
                                  : std::min(tiling_.pieces_along(trial.onward[0].fixed, effect),
                                             most_boxes / choices_.size());
    const auto border = [&](std::size_t i) {
      return static_cast<double>(i) / static_cast<double>(count);
    };
    for (const Shares& box : std::exchange(choices_, {})) {
      for (std::size_t i = 0; i < count; ++i)
        choices_.emplace_back(box).push_back({border(i), border(i + 1)});
    }
  }
}

// A coordinate counts the more, the more of its width comes from relaxations.
void Sweep::add_blame(const Zonotope& set) {
  if (set.monomials.taken == 0) return;
  blame_.resize(std::max(blame_.size(), set.monomials.taken));
  for (const AffineForm& row : set.rows) {
    const std::size_t variables = std::min(set.monomials.taken, row.weights.size());
    double linear = 0;
    double rest = row.error + 1e-9 * std::abs(row.constant) + 1e-100;
    for (std::size_t j = 0; j < row.weights.size(); ++j)
      (j < variables ? linear : rest) += std::abs(row.weights[j]);
    const double weight = (0.01 + rest / (linear + rest)) / (linear + rest);
    for (std::size_t j = 0; j < variables && weight > 0; ++j)
      blame_[j] += weight * std::abs(row.weights[j]);
  }
}

// A container costs as much as many steps to ask, so it is asked only now and then.
bool Sweep::has_arrived(const AbstractState& state) {
  constexpr std::size_t period = 16;
  if (claim_.container != nullptr)
    return step_ > 0 && step_ % period == 0 && claim_.container->covers(state, work_);
  if (claim_.target == nullptr) return false;
  work_ += static_cast<double>(claim_.target->size() *
                               (200 + state.fixed.size() * (600 + 20 * state.bounds.symbols)));
  return claim_.has_arrived(state, step_);
}

void Sweep::begin_step(SetStepper& stepper, std::size_t threads) {
  std::erase_if(arrivals_,
                [&](const Cell& cell) { return is_idle(cell) || has_arrived(cell.state); });
  if (step_ == claim_.steps && !claim_.has_target()) arrivals_.clear();
  followed_.reset();
  for (const Cell& cell : arrivals_) followed_ |= cell.sources;
  if (step_ == claim_.steps) {
    give_up(followed_);
    strays_ = std::exchange(arrivals_, {});
  }
  if (arrivals_.empty()) return;
  has_branched_ |= step_ > 0 && arrivals_.size() > 1;
  waiting_ = tiling_.cover(std::exchange(arrivals_, {}), threads);
  if (waiting_.empty()) return (void)followed_.reset();
  cut_choices(stepper);
  add_blame(waiting_[0].state.bounds);
  if (observe) observe(step_, waiting_);
}

// Each job has its own results, so the threads do not change their order.
void Sweep::follow_batch(std::span<SetStepper* const> steppers, Context& context) {
  constexpr std::size_t steps_in_job = 16;
  constexpr std::size_t jobs_for_thread = 32;
  struct Job {
    Cells onward;
    Sources doubtful;
    Vector gap_blame;
  };
  const std::size_t each = std::max<std::size_t>(steps_in_job / (choices_.size() * pieces_), 1);
  const std::size_t count = std::min(
      waiting_.size(), each * (steppers.size() > 1 ? jobs_for_thread * steppers.size() : 1));
  const std::span<const Cell> batch = std::span(waiting_).last(count);
  std::vector<Job> jobs((count + each - 1) / each);
  for_each_index(steppers.size(), jobs.size(), [&](std::size_t index, std::size_t member) {
    for (const Cell& cell : batch.subspan(index * each, std::min(each, count - index * each))) {
      for (const Shares& shares : choices_) {
        if (is_idle(cell)) break;
        Successors found = steppers[member]->step(cell.state, step_, shares);
        if (found.may_fail) jobs[index].doubtful |= cell.sources;
        jobs[index].gap_blame = std::move(found.gap_blame);
        for (AbstractState& state : found.onward) {
          tiling_.prepare(state.bounds);
          jobs[index].onward.push_back({std::move(state), cell.sources});
        }
      }
    }
  });
  context.count("zonotope steps", count * choices_.size());
  waiting_.resize(waiting_.size() - count);
  for (Job& job : jobs) {
    give_up(job.doubtful);
    gap_blame_.resize(std::max(gap_blame_.size(), job.gap_blame.size()));
    add_scaled(gap_blame_, 1, job.gap_blame);
    std::ranges::move(job.onward, std::back_inserter(arrivals_));
  }
  if (!arrivals_.empty()) check_crowding(arrivals_.size(), arrivals_.back());
  if (waiting_.empty()) ++step_;
}

bool Sweep::advance(std::span<SetStepper* const> steppers, Context& context) {
  for (SetStepper* stepper : steppers) stepper->set_pieces(pieces_);
  try {
    if (waiting_.empty()) begin_step(*steppers[0], steppers.size());
    if (waiting_.empty()) return false;
    follow_batch(steppers, context);
    return true;
  } catch (const Crowded&) {
    is_crowded_ = true;
    give_up(followed_);
    waiting_.clear();
    arrivals_.clear();
    return false;
  }
}

}  // namespace provenn::systems
