#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "attack/pgd.hpp"
#include "attack/probe.hpp"
#include "search/problem.hpp"

namespace provenn {

/// One thread's search for counterexamples. Whatever looks like one is improved by gradient descent
/// and replayed, and goes to the findings if it stands.
class Hunter {
 public:
  Hunter(const Problem& problem, const Skeleton& root, const Goal::Open& root_open,
         std::uint64_t seed);

  /// Runs gradient descent from random starts, or from a point. Returns the work it took.
  double attack(const Skeleton& skeleton, const Goal::Open& open, Pgd::Effort effort,
                std::span<const double> from = {});
  /// Tries a point that the bounds suggest, and a few between it and the middle of the box. Returns
  /// the least distance to the goal.
  double look_at(const Skeleton& skeleton, const Goal::Open& open,
                 std::span<const std::uint32_t> atoms, std::span<const double> point,
                 std::string_view method);

 private:
  void pursue(std::string_view method);

  const Problem& problem_;
  const Skeleton& root_;
  const Goal::Open& root_open_;
  Probe probe_;
  Pgd pgd_;
  std::vector<double> suspect_;
  std::uint64_t failures_ = 0;
  std::uint64_t to_skip_ = 0;
};

}  // namespace provenn
