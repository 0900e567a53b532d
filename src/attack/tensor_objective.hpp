#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "attack/goal_distance.hpp"
#include "attack/objective.hpp"
#include "bounds/tensor/tensor_query.hpp"
#include "tensor/pass.hpp"

namespace provenn {

/// The distance from a goal, by running the network on tensors in float32. It needs no bounds, so
/// it is ready as soon as the network is read.
class TensorObjective final : public Objective {
 public:
  /// The query's atoms must be the goal's.
  TensorObjective(const Goal& goal, const TensorQuery& query, Context& context)
      : query_(query),
        context_(context),
        distance_(goal),
        values_(query.graph),
        gradients_(query.graph) {}

  /// `atoms` lists the open ones. The arguments must outlive the evaluations that follow.
  void aim(const Goal::Open& open, std::span<const std::uint32_t> atoms) {
    open_ = &open;
    atoms_ = atoms;
  }

  std::span<const double> evaluate(std::span<double> points, std::size_t lanes) override;
  std::span<const double> differentiate(std::span<const std::uint64_t> targets) override;

 private:
  const float* operand_at(std::size_t node, std::size_t side, std::size_t position);
  void evaluate_nonlinear(std::size_t node);
  void differentiate_stairs(std::size_t node, const Function& staircase);
  void differentiate_nonlinear(std::size_t node);

  const TensorQuery& query_;
  Context& context_;
  GoalDistance distance_;
  const Goal::Open* open_ = nullptr;
  std::span<const std::uint32_t> atoms_;
  tensor::Pass<float> values_;
  tensor::Pass<float> gradients_;
  std::vector<double> sums_;
  std::vector<double> slopes_;
};

}  // namespace provenn
