#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bounds/tensor/hull_planes.hpp"
#include "bounds/tensor/sweeps.hpp"
#include "device/ascent_rules.hpp"

namespace provenn {

/// α-CROWN (Xu et al. 2021) for the arguments of a few neighbouring neurons, at the cost of their
/// patch. `AlphaBetaCrown` keeps tables over all units, and would cost a pass of the whole network.
/// Each step here is a rigorous back-substitution, so the slopes need no further check. The first
/// layer has the planes of `hull_planes.hpp` in place of its chords.
class PatchAscent {
 public:
  static constexpr std::size_t most_lanes = 16;

  /// Sign times the change of a neuron's argument. Nothing is gained by a bound above `enough`.
  struct Objective {
    std::uint32_t element = 0;
    double sign = 1;
    double enough = infinity;
  };

  PatchAscent(const TensorBounds& bounds, const FirstLayer& first_layer)
      : bounds_(bounds),
        first_layer_(first_layer),
        planes_(bounds),
        backward_(bounds),
        forward_(bounds) {}

  /// A lower bound on each objective, whose neurons are all of the node.
  std::array<double, most_lanes> run(std::size_t node, std::span<const Objective> objectives,
                                     std::size_t steps);

 private:
  using Floats = std::array<float, most_lanes>;

  // A unit in the patch, with its coefficient and its slope in each lane.
  struct Reached {
    std::size_t unit = 0;
    Floats lambdas{};
    Floats alphas{};
    std::array<AscentStep::Means, most_lanes> means{};
    Floats outputs{};
    const FirstLayer::Row* row = nullptr;
    std::size_t thetas = 0;
  };

  Reached& reach(std::size_t unit);
  void replace(Reached& reached, const double* lambdas, auto lanes, double* sums);
  BackwardSweep<double>::Lanes substitute(std::size_t node, std::span<const Objective> objectives);
  void climb(const AscentStep& step);
  void run_unit(Reached& reached, const AscentStep& step);
  void confine(std::size_t node, std::span<const std::size_t> units);

  const TensorBounds& bounds_;
  const FirstLayer& first_layer_;
  HullPlanes planes_;
  bool uses_planes_ = false;
  std::size_t lanes_ = 0;
  BackwardSweep<double> backward_;
  ForwardSweep<float> forward_;
  std::vector<Reached> reached_;
  std::vector<std::uint32_t> slots_;  // For each unit, 1 + its place in `reached_`, or 0.
  std::vector<std::size_t> visited_;  // The units of the last sweep, in their order.
};

}  // namespace provenn
