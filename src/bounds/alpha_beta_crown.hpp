#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "bounds/ascent.hpp"
#include "bounds/shape_in_box.hpp"
#include "kernels/aligned_vector.hpp"

namespace provenn {

/// The ascent on the processor, with a vector lane for each problem.
class AlphaBetaCrown final : public Ascent {
 public:
  static constexpr std::size_t lanes = RelaxedNetwork::lanes;

  /// `atoms` are those that any lane may assume. Both arguments must outlive the ascent.
  AlphaBetaCrown(RelaxedNetwork::Products& products, std::span<const std::uint32_t> atoms);

  std::size_t capacity() const override { return lanes; }
  double run(std::span<const Lane> problems, const Schedule& schedule, Context& context) override;

  float estimate(std::size_t lane) const override { return estimates_[lane]; }
  float beta(std::size_t lane, std::size_t split) const override {
    return splits_[first_splits_[lane] + split].constraint.beta;
  }
  float pi(std::size_t lane, std::size_t atom) const override { return pis_.value[atom][lane]; }
  void read_alphas(std::size_t lane, std::span<std::uint8_t> alphas) const override;
  RelaxedNetwork::Multipliers multipliers(std::size_t lane) const override {
    return {units_ == 0 ? nullptr : &multipliers_[0][lane], units_, lanes};
  }
  double choose_candidates(std::size_t lane, std::span<const Interval> bounds, std::size_t count,
                           std::vector<SplitCandidate>& candidates) override;
  float input_coefficient(Variable input) const override { return coefficients_[input][0]; }

 private:
  using Lanes = std::array<float, lanes>;
  using Table = kernels::AlignedVector<Lanes>;

  // Numbers that are optimised, with the best so far and the running means of Adam.
  struct Variables {
    Table value, best, mean, square;
    void reset(std::size_t rows);
  };
  struct Families {
    Lanes slope, slope_change, offset, offset_change, bend;
    void set(std::size_t lane, const LineFamily& family);
    LineFamily operator[](std::size_t lane) const {
      return {slope[lane], slope_change[lane], offset[lane], offset_change[lane], bend[lane]};
    }
  };
  struct LaneSplit {
    SplitConstraint constraint;
    std::size_t lane = 0;
    float best = 0, scale = 0;
    AscentStep::Means means{};
  };
  // Twins, at the place of the second.
  struct TwinLanes {
    const Twin* twin = nullptr;
    std::array<const TwinPlanes*, lanes> planes{};  // Null where the units' own lines serve.
    Lanes common{};  // The part of their coefficients that the planes have taken.
  };

  void start(std::span<const Lane> problems);
  void start_twins();
  void split_twin(std::size_t lane, const Split& split);
  void take_difference(TwinLanes& twins);
  void run_difference(const TwinLanes& twins);
  const TwinLanes* twins_with_planes(std::size_t lane, std::uint32_t unit) const;
  double cost_of_planes(const TwinLanes& twins, std::size_t lane, std::uint32_t unit) const;
  static float scale_of_tilt(const TwinLanes& twins, std::size_t lane, Interval bounds);
  void load(std::size_t lane, const Lane& problem);
  void substitute_back();
  void minimise_in_box();
  void minimise_in_shape();
  template <bool is_smooth>
  void substitute_unit(std::size_t unit);
  void run_forward(const AscentStep& step);
  template <bool is_smooth>
  void run_unit(std::size_t unit, AscentStep step);
  void move_atoms(const AscentStep& step);
  void choose_scales();
  void keep_best();
  void restore_best();

  RelaxedNetwork::Products& products_;
  const RelaxedNetwork& network_;
  std::span<const std::uint32_t> atoms_;
  std::vector<float> atom_centres_;
  std::size_t inputs_;
  std::size_t units_ = 0;  // Those that take part.
  std::span<const Lane> problems_;
  std::vector<RelaxedNetwork::Stage> reached_;  // The units of each stage that count.
  ShapeInBox shape_;
  double work_ = 0;

  std::vector<Families> lower_, upper_;
  std::vector<TwinLanes> twins_;
  std::vector<std::array<TwinPlanes, 2>> halves_;  // For each unit, the planes if it is off or on.
  std::vector<std::uint32_t> partners_;            // For each unit, its twin or else itself.
  Variables alphas_, pis_;
  Table sums_;
  std::vector<LaneSplit> splits_;
  std::array<std::size_t, lanes> first_splits_{};

  Table coefficients_;  // λ of each variable.
  Table multipliers_;   // μ of each unit.
  Table values_, arguments_, mean_arguments_, mean_outputs_;
  Lanes estimates_{}, best_{};
  std::vector<std::pair<double, std::uint32_t>> costs_;
};

}  // namespace provenn
