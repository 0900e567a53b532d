#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "attack/probe.hpp"
#include "base/context.hpp"

namespace provenn {

struct Candidate {
  std::vector<double> point;
  double distance = infinity;  ///< As `Probe::distance`.
};

/// Projected gradient descent on a skeleton (Madry et al. 2018), from many starts at once. Steps
/// follow the signs of a gradient with momentum, and shrink by a rate that differs between lanes.
/// In a ball they follow the gradient itself.
class Pgd {
 public:
  struct Effort {
    std::size_t starts;
    std::size_t steps;
  };

  Pgd(const Goal& goal, std::uint64_t seed) : goal_(goal), probe_(goal), random_(seed) {}

  /// The best point seen. Starts are random, or at `from` if it is given. The search ends some
  /// steps after it first meets the goal, which it spends on widening the margin, if that is thin.
  const Candidate& attack(const Skeleton& skeleton, const Goal::Open& open, Effort effort,
                          Context& context, std::span<const double> from = {});

 private:
  void choose_starts(std::span<const Interval> box, std::span<const double> from,
                     std::size_t steps);
  void keep_best(std::size_t inputs);
  void step(std::span<const Interval> box);
  void step_within(const Ball& ball, std::span<const Interval> box);
  void confine(const Ball& ball, std::span<const Interval> box);

  const Goal& goal_;
  Probe probe_;
  std::mt19937_64 random_;
  Candidate best_;
  std::vector<std::uint32_t> atoms_;
  std::vector<std::uint64_t> targets_;
  std::vector<double> strides_;  // Of each lane, as a share of the box.
  std::vector<double> decays_;
  std::vector<double> momenta_;
  std::vector<double> point_;
};

}  // namespace provenn
