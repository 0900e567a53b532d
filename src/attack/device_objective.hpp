#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "attack/goal_distance.hpp"
#include "attack/objective.hpp"
#include "bounds/tensor/tensor_query.hpp"
#include "device/gpu.hpp"

namespace provenn {

/// `TensorObjective` with the network on a GPU. Every tensor stays there between the evaluation and
/// the gradient. It throws `device::Failure`.
class DeviceObjective final : public Objective {
 public:
  /// The query's atoms must be the goal's. So many threads may each have such an objective.
  DeviceObjective(const Goal& goal, const TensorQuery& query, Context& context,
                  std::size_t threads);

  /// The most lanes of one evaluation.
  std::size_t capacity() const { return capacity_; }
  /// The argument must outlive the evaluations that follow.
  void aim(const Goal::Open& open) { open_ = &open; }

  /// The count of lanes must be a multiple of `device::Table::lane_step`.
  std::span<const double> evaluate(std::span<double> points, std::size_t lanes) override;
  std::span<const double> differentiate(std::span<const std::uint64_t> targets) override;

 private:
  void upload(std::span<const double> numbers, device::Index row);
  void download(device::Index row, std::size_t rows, std::vector<double>& numbers);

  std::shared_ptr<const DeviceGraph> graph_;
  std::shared_ptr<device::Queue> queue_;
  std::size_t capacity_;
  GoalDistance distance_;
  const Goal::Open* open_ = nullptr;
  device::Table table_;
  std::vector<float> floats_;
  std::vector<double> sums_;
  std::vector<double> slopes_;
};

}  // namespace provenn
