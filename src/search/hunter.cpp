#include "search/hunter.hpp"

#include <algorithm>
#include <array>

namespace provenn {

Hunter::Hunter(const Problem& problem, std::uint64_t seed)
    : problem_(problem), probe_(problem.goal), pgd_(problem.goal, seed) {}

double Hunter::attack(const Case& part, Pgd::Effort effort, std::span<const double> from) {
  const Candidate& best = pgd_.attack(*part.skeleton, part.open, effort, problem_.context, from);
  if (problem_.nearest_miss.is_nearer(best.distance)) problem_.nearest_miss.keep(best);
  if (best.distance <= 0) {
    suspect_ = best.point;
    pursue("attack");
  }
  return part.skeleton->pass_work() * static_cast<double>(effort.starts * (2 * effort.steps + 1));
}

// With few inputs a descent soon ends in a local minimum, so it is short, and half of the work goes
// to plain samples.
void Hunter::attack_in_proportion(double work) {
  const bool few_inputs = problem_.free.size() < 20;
  credit_ += 0.1 * work;
  while (credit_ > 0 && !problem_.findings.settled()) {
    if (few_inputs && ++turns_ % 5 != 0) {
      credit_ -= 1e4 + attack(problem_.root, {.starts = 48, .steps = 0});
      continue;
    }
    const bool from_suggestion = ++attacks_ % 4 == 0;
    const Pgd::Effort effort = few_inputs ? Pgd::Effort{8, 12} : Pgd::Effort{12, 40};
    credit_ -=
        1e4 + attack(problem_.root, effort, from_suggestion ? suggested_ : std::span<double>());
  }
}

double Hunter::look_at(const Skeleton& skeleton, const Goal::Open& open,
                       std::span<const std::uint32_t> atoms, std::span<const double> point,
                       std::string_view method) {
  constexpr std::array toward_middle{0.0, 0.25, 0.5, 1.0};
  probe_.start(skeleton, open, atoms, toward_middle.size());
  for (Variable j = 0; j < point.size(); ++j) {
    const double way = skeleton.range(j).middle() - point[j];
    for (std::size_t lane = 0; lane < toward_middle.size(); ++lane) {
      probe_.input(j, lane) = point[j] + toward_middle[lane] * way;
    }
  }
  probe_.run();
  std::size_t best = 0;
  for (std::size_t lane = 1; lane < toward_middle.size(); ++lane) {
    if (probe_.distance(lane) < probe_.distance(best)) best = lane;
  }
  const double distance = probe_.distance(best);
  if (distance > 0 && !problem_.nearest_miss.is_nearer(distance)) return distance;
  suspect_.resize(point.size());
  for (Variable j = 0; j < point.size(); ++j) suspect_[j] = probe_.input(j, best);
  problem_.nearest_miss.keep({suspect_, distance});
  if (distance <= 0) pursue(method);
  return distance;
}

// Where a bound is met exactly, points look like counterexamples without end and each replay needs
// rationals. So after every failure more suspects are passed over; the exact leaves miss none.
void Hunter::pursue(std::string_view method) {
  if (to_skip_ > 0) {
    --to_skip_;
    return;
  }
  const Candidate& improved = pgd_.attack(*problem_.root.skeleton, problem_.root.open,
                                          {.starts = 8, .steps = 10}, problem_.context, suspect_);
  const bool moved = improved.distance <= 0 && improved.point != suspect_;
  if (moved && problem_.try_point(improved.point, method) && problem_.findings.settled()) return;
  if (problem_.try_point(suspect_, method)) return;
  ++failures_;
  to_skip_ = failures_ * failures_ / 16;
}

}  // namespace provenn
