#include <algorithm>
#include <cmath>

#include "base/team.hpp"
#include "bounds/tensor/methods.hpp"
#include "bounds/tensor/rows.hpp"

namespace provenn {
namespace {

constexpr std::size_t rows_at_once = 16;

class SkeletonMaker {
 public:
  explicit SkeletonMaker(const TensorBounds& bounds) : bounds_(bounds) {
    for (std::size_t member = 0; member < bounds.threads(); ++member) sweeps_.emplace_back(bounds);
  }

  std::optional<Skeleton> run(std::span<const std::uint32_t> atoms) {
    const TensorQuery& query = bounds_.query();
    skeleton_.reset(query.box, query.free.size() + bounds_.units().size() + query.atoms.size(),
                    query.shape);
    for (std::size_t node = 1; node < bounds_.graph().last(); ++node) add_units(node);
    add_atoms(atoms);
    if (!is_bounded_) return std::nullopt;
    return std::move(skeleton_);
  }

 private:
  using Lanes = BackwardSweep<double>::Lanes;

  // `add(sweep, index, factors)` adds an objective, and returns its value at the centre.
  std::vector<Rows> rows_of(std::size_t top, std::size_t count, const auto& add) {
    std::vector<Rows> batches((count + rows_at_once - 1) / rows_at_once);
    for_each_index(sweeps_.size(), batches.size(), [&](std::size_t batch, std::size_t member) {
      std::vector<Interval> centres(std::min(rows_at_once, count - batch * rows_at_once));
      sweeps_[member].start((centres.size() + 7) / 8 * 8, top);
      for (std::size_t lane = 0; lane < centres.size(); ++lane) {
        Lanes factors{};
        factors[lane] = 1;
        centres[lane] = add(sweeps_[member], batch * rows_at_once + lane, factors.data());
      }
      batches[batch] = multiply_out(bounds_, sweeps_[member], centres);
    });
    return batches;
  }

  void add_units(std::size_t node) {
    const std::size_t first = bounds_[node].first_unit();
    const auto add = [&](BackwardSweep<double>& sweep, std::size_t i, const double* factors) {
      const TensorBounds::Site& site = bounds_.sites()[first + i];
      sweep.add_argument(node, site.element, factors);
      return site.argument;
    };
    for (const Rows& rows : rows_of(node - 1, bounds_[node].end_unit() - first, add)) {
      bounds_.context().check_room(2 * rows.weights.size() * sizeof(double));
      skeleton_.open_block(rows.columns);
      for (std::size_t index = 0; index < rows.constants.size(); ++index) {
        const Row row = rows.row(index, skeleton_);
        Unit unit = bounds_.units()[skeleton_.units().size()];
        unit.constant = row.constant;
        unit.error = row.error;
        skeleton_.add_unit(unit, row.weights);
        is_bounded_ &= std::isfinite(row.error);
      }
    }
  }

  void add_atoms(std::span<const std::uint32_t> atoms) {
    bounds_.context().check_room(3 * atoms.size() * skeleton_.variables() * sizeof(double));
    const auto add = [&](BackwardSweep<double>& sweep, std::size_t i, const double* factors) {
      sweep.add_atom(atoms[i], factors);
      return bounds_.atom_at_centre(atoms[i]);
    };
    skeleton_.open_atoms(bounds_.query().atoms.size());
    auto atom = atoms.begin();
    for (const Rows& rows : rows_of(bounds_.graph().last(), atoms.size(), add)) {
      for (std::size_t index = 0; index < rows.constants.size(); ++index) {
        const Row row = rows.row(index, skeleton_);
        std::vector<double> weights(skeleton_.variables());
        for (std::size_t j = 0; j < row.columns.size(); ++j)
          weights[row.columns[j]] = row.weights[j];
        skeleton_.set_atom(*atom++, weights.data(), row.constant, row.error);
        is_bounded_ &= std::isfinite(row.error);
      }
    }
  }

  const TensorBounds& bounds_;
  std::vector<BackwardSweep<double>> sweeps_;
  Skeleton skeleton_;
  bool is_bounded_ = true;
};

}  // namespace

std::optional<Skeleton> make_skeleton(const TensorBounds& bounds,
                                      std::span<const std::uint32_t> atoms) {
  assert(!bounds.query().free.empty());
  return SkeletonMaker(bounds).run(atoms);
}

}  // namespace provenn
