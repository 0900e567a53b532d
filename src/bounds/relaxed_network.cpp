#include "bounds/relaxed_network.hpp"

#include <algorithm>

#include "bounds/block_products.hpp"
#include "bounds/skeleton_on_device.hpp"

namespace provenn {
namespace {

// The parabola through three lines' offsets, over their evenly spaced slopes.
LineFamily family_through(Line first, double middle_offset, Line last) {
  const double bend = 2 * (first.offset + last.offset) - 4 * middle_offset;
  return {.slope = static_cast<float>(first.slope),
          .slope_change = static_cast<float>(last.slope - first.slope),
          .offset = static_cast<float>(first.offset),
          .offset_change = static_cast<float>(last.offset - first.offset - bend),
          .bend = static_cast<float>(bend)};
}

// A skeleton with a copy of its weights in float32. Each block is a stage.
class RelaxedSkeleton final : public RelaxedNetwork {
 public:
  explicit RelaxedSkeleton(const Skeleton& skeleton)
      : RelaxedNetwork(skeleton.box(), skeleton.units(), skeleton.pass_work()),
        skeleton_(skeleton),
        weights_(skeleton.all_weights().begin(), skeleton.all_weights().end()) {
    shape = skeleton.narrower_shape();
    twins = skeleton.twins();
    for (const Block& block : skeleton.blocks()) {
      stages.push_back({block.first_unit, block.first_unit + block.units});
      for (std::size_t unit = block.first_unit; unit < stages.back().end; ++unit) {
        centres.push_back(centre(skeleton.row(block, unit)));
      }
    }
  }

  std::unique_ptr<Products> products() const override { return std::make_unique<Matrices>(*this); }
  void wire(std::span<const std::uint32_t> atoms, DeviceNetwork& network) const override {
    wire_skeleton(skeleton_, weights_, atoms, network);
  }
  float atom_centre(std::uint32_t atom) const override { return centre(skeleton_.atom(atom)); }

 private:
  class Matrices final : public Products {
   public:
    explicit Matrices(const RelaxedSkeleton& relaxed)
        : Products(relaxed), relaxed_(relaxed), skeleton_(relaxed.skeleton_) {}

    void transpose_atoms(std::span<const std::uint32_t> atoms, const float* weights,
                         float* coefficients, std::size_t /*used*/) override {
      for_runs_of_atoms(skeleton_, atoms, [&](std::size_t first, const Matrix<double>& run) {
        multiply_backward(in_floats(run), weights + first * lanes, coefficients, lanes);
      });
    }
    double transpose_stage(std::size_t stage, Stage part, const float* multipliers,
                           float* coefficients) override {
      if (part.first == part.end) return 0;
      const Matrix<float> matrix = rows_of(stage, part);
      multiply_backward(matrix, multipliers + part.first * lanes, coefficients, lanes);
      constexpr std::size_t work_of_unit = 40;
      return static_cast<double>(lanes * matrix.rows * (matrix.columns.size() + work_of_unit));
    }
    void multiply_stage(std::size_t stage, Stage part, const float* values,
                        float* arguments) override {
      if (part.first == part.end) return;
      multiply_forward(rows_of(stage, part), values, arguments + part.first * lanes, lanes);
    }
    void multiply_atoms(std::span<const std::uint32_t> atoms, const float* values,
                        float* sums) override {
      for_runs_of_atoms(skeleton_, atoms, [&](std::size_t first, const Matrix<double>& run) {
        multiply_forward(in_floats(run), values, sums + first * lanes, lanes);
      });
    }

    void certify(std::span<const Proposal> proposals, Lagrangian& check) override {
      check.start(skeleton_, proposals.size());
      for (std::size_t slot = 0; slot < proposals.size(); ++slot) {
        const Proposal& proposal = proposals[slot];
        for (std::size_t unit = 0; unit < proposal.multipliers.units; ++unit) {
          check.multiplier(unit, slot) = proposal.multipliers[unit];
        }
        if (proposal.sign != 0) {
          check.add(slot, proposal.sign, skeleton_.row(proposal.unit));
          check.multiplier(proposal.unit, slot) -= proposal.sign;
        }
        for (const auto& [atom, pi] : proposal.atoms) check.add_atom(slot, pi, atom);
      }
      check.run();
    }

   private:
    Matrix<float> in_floats(const Matrix<double>& own) const {
      return {own.columns,
              relaxed_.weights_.data() + (own.weights - skeleton_.all_weights().data()), own.rows};
    }
    Matrix<float> rows_of(std::size_t stage, Stage part) const {
      const Row first = skeleton_.row(skeleton_.blocks()[stage], part.first);
      return in_floats({first.columns, first.weights, part.end - part.first});
    }

    const RelaxedSkeleton& relaxed_;
    const Skeleton& skeleton_;
  };

  float centre(const Row& row) const {
    double sum = row.constant;
    for (std::size_t j = 0; j < row.columns.size() && row.columns[j] < box.size(); ++j) {
      const Interval range = box[row.columns[j]];
      sum += row.weights[j] * (range.lower + range.upper) / 2;
    }
    return static_cast<float>(sum);
  }

  const Skeleton& skeleton_;
  std::vector<float> weights_;
};

}  // namespace

UnitLines lines_of(const Function* function, Interval bounds) {
  if (function == nullptr) {
    if (bounds.upper <= 0) return {};
    if (bounds.lower >= 0) return {.lower = {.slope = 1}, .upper = {.slope = 1}};
    const Lines lines = relax_relu(bounds);
    return {.lower = {.slope_change = 1},
            .upper = family_through(lines.upper, lines.upper.offset, lines.upper),
            .start = static_cast<float>(lines.lower.slope)};
  }
  // The hull of stairs has few edges, and the flat ones at its ends may be short.
  const double margin = is_staircase(function) ? 0 : 0.1;
  const Lines left = relax(*function, bounds, margin);
  const Lines right = relax(*function, bounds, 1 - margin);
  const auto family = [&](Line first, Line last, double sign) {
    const double slope = (first.slope + last.slope) / 2;
    return family_through(first, sign * least_difference(*function, sign, sign * slope, bounds),
                          last);
  };
  return {family(left.lower, right.lower, 1), family(left.upper, right.upper, -1), 0.5};
}

RelaxedNetwork::RelaxedNetwork(std::span<const Interval> inputs, std::span<const Unit> all_units,
                               double work)
    : box(inputs), units(all_units), pass_work(work) {
  for (const Interval range : box) radii.push_back(static_cast<float>(range.width() / 2));
  for (const Unit& unit : units) {
    lines.push_back(lines_of(unit.function, unit.bounds));
    is_smooth |= unit.function != nullptr;
  }
}

std::unique_ptr<RelaxedNetwork> relax_skeleton(const Skeleton& skeleton) {
  return std::make_unique<RelaxedSkeleton>(skeleton);
}

}  // namespace provenn
