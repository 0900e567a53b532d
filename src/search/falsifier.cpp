#include "search/falsifier.hpp"

#include <algorithm>
#include <array>
#include <cassert>

#include "base/parameters.hpp"

namespace provenn {

Falsifier::Falsifier(const Problem& problem, std::uint64_t seed)
    : problem_(problem),
      objective_(problem.goal),
      pgd_(problem.goal, seed),
      credit_(-problem.context.parameters().attack_first_debt) {}

double Falsifier::work_of(double pass_work, Pgd::Effort effort) {
  return pass_work * static_cast<double>(effort.starts * (2 * effort.steps + 1));
}

// The root's skeleton computes what its tensors do. Those may be far cheaper, and a GPU can run
// them.
bool Falsifier::takes_tensors(const Case& part, Pgd::Effort effort) const {
  if (!part.skeleton) return true;
  const Parameters& parameters = problem_.context.parameters();
  if (!problem_.tensors || part.skeleton != problem_.root.skeleton ||
      problem_.free.size() < parameters.many_inputs)
    return false;
  const double sweep = problem_.tensors->graph.work();
  const double pass = part.skeleton->pass_work();
  return parameters.tensor_attack_advantage * sweep < pass ||
         device::Gpu::of(problem_.context).takes(sweep, work_of(pass, effort));
}

const Candidate& Falsifier::descend(const Case& part, Pgd::Effort effort,
                                    std::span<const double> from) {
  if (!takes_tensors(part, effort)) {
    last_work_ = work_of(part.skeleton->pass_work(), effort);
    return pgd_.attack(*part.skeleton, part.open, effort, problem_.context, from);
  }
  const Candidate& best = pgd_.attack(*problem_.tensors, part.open, effort, problem_.context, from);
  last_work_ = pgd_.pass_work() * static_cast<double>(2 * effort.steps + 1);
  return best;
}

double Falsifier::attack(const Case& part, Pgd::Effort effort, std::span<const double> from) {
  const Candidate& best = descend(part, effort, from);
  const double work = last_work_;
  if (problem_.nearest_miss.is_nearer(best.distance)) problem_.nearest_miss.keep(best);
  if (best.distance <= 0) {
    suspect_ = best.point;
    polish_and_replay("attack");
  }
  return work;
}

void Falsifier::earn_first_attack() {
  const Parameters& parameters = problem_.context.parameters();
  const Case& root = problem_.root;
  const double pass = root.skeleton ? root.skeleton->pass_work() : problem_.tensors->graph.work();
  credit_ -= work_of(pass, {parameters.attack_long_starts, parameters.attack_long_steps});
}

// With few inputs a descent soon ends in a local minimum, so it is short, and half of the work goes
// to plain samples.
void Falsifier::attack_in_proportion(double work) {
  const Parameters& parameters = problem_.context.parameters();
  const bool few_inputs = problem_.free.size() < parameters.attack_few_inputs;
  const Pgd::Effort samples{.starts = parameters.attack_samples, .steps = 0};
  const Pgd::Effort descent =
      few_inputs ? Pgd::Effort{parameters.attack_short_starts, parameters.attack_short_steps}
                 : Pgd::Effort{parameters.attack_long_starts, parameters.attack_long_steps};
  credit_ += parameters.attack_share * work;
  while (credit_ > 0 && !problem_.findings.settled()) {
    const bool descends = !few_inputs || ++turns_ % parameters.attack_descent_period == 0;
    const bool is_suggested = descends && ++attacks_ % parameters.attack_suggestion_period == 0;
    credit_ -= parameters.attack_overhead + attack(problem_.root, descends ? descent : samples,
                                                   is_suggested ? suggested_ : std::span<double>());
  }
}

double Falsifier::look_at(const Skeleton& skeleton, const Goal::Open& open,
                          std::span<const std::uint32_t> atoms, std::span<const double> point,
                          std::string_view method) {
  constexpr std::array toward_middle{0.0, 0.25, 0.5, 1.0};
  constexpr std::size_t lanes = toward_middle.size();
  assert(point.size() == skeleton.inputs());
  points_.resize(point.size() * lanes);
  for (Variable j = 0; j < point.size(); ++j) {
    const double way = skeleton.range(j).middle() - point[j];
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      points_[j * lanes + lane] = point[j] + toward_middle[lane] * way;
    }
  }
  if (skeleton.shape() != nullptr) move_into_shape(skeleton, lanes);
  objective_.aim(skeleton, open, atoms);
  const auto distances = objective_.evaluate(points_, lanes);
  const std::size_t best = std::ranges::min_element(distances) - distances.begin();
  const double distance = distances[best];
  if (distance > 0 && !problem_.nearest_miss.is_nearer(distance)) return distance;
  suspect_.resize(point.size());
  for (Variable j = 0; j < point.size(); ++j) suspect_[j] = points_[j * lanes + best];
  problem_.nearest_miss.keep({suspect_, distance});
  if (distance <= 0) polish_and_replay(method);
  return distance;
}

void Falsifier::move_into_shape(const Skeleton& skeleton, std::size_t lanes) {
  shape_.reset(*skeleton.shape(), skeleton.box());
  suspect_.resize(skeleton.inputs());
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    for (Variable j = 0; j < suspect_.size(); ++j) suspect_[j] = points_[j * lanes + lane];
    shape_.pull_in(suspect_);
    shape_.round(suspect_);
    for (Variable j = 0; j < suspect_.size(); ++j) points_[j * lanes + lane] = suspect_[j];
  }
}

// Where a bound is met exactly, points look like counterexamples without end and each replay needs
// rationals. So after every failure more suspects are passed over; the exact leaves miss none.
void Falsifier::polish_and_replay(std::string_view method) {
  if (to_skip_ > 0) {
    --to_skip_;
    return;
  }
  const Parameters& parameters = problem_.context.parameters();
  const Pgd::Effort effort{parameters.attack_polish_starts, parameters.attack_polish_steps};
  const Candidate& improved = descend(problem_.root, effort, suspect_);
  const bool moved = improved.distance <= 0 && improved.point != suspect_;
  if (moved && problem_.try_point(improved.point, method) && problem_.findings.settled()) return;
  if (problem_.try_point(suspect_, method)) return;
  ++failures_;
  to_skip_ = failures_ * failures_ / 16;
}

}  // namespace provenn
