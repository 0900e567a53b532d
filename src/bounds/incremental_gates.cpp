// The part of `IncrementalBounds` that writes gated units anew.
#include <algorithm>
#include <array>

#include "bounds/incremental_bounds.hpp"

namespace provenn {

// The gap of a gated unit is as wide as its quantity e was when it was written, however narrow e
// has become since. So the unit is written anew, and for that its row becomes e's own.
void IncrementalBounds::open_gates(const Skeleton& parent, std::size_t first_unit) {
  const std::span<const Variable> columns = rows_.front().columns;
  gates_.assign(rows_.size(), nullptr);
  gated_weights_.resize(rows_.size() * columns.size());
  const std::vector<GatedUnit>& all = parent.gated_units();
  for (auto gated = std::ranges::lower_bound(all, first_unit, {}, &GatedUnit::unit);
       gated != all.end() && gated->unit < first_unit + rows_.size(); ++gated) {
    const std::size_t i = gated->unit - first_unit;
    const auto column = std::ranges::lower_bound(columns, gated->step);
    if (column == columns.end() || *column != gated->step) continue;
    gates_[i] = &*gated;
    if (!opens_gates_) continue;
    Row& row = rows_[i];
    double* const weights = &gated_weights_[i * columns.size()];
    std::copy_n(row.weights, columns.size(), weights);
    weights[column - columns.begin()] += gated->is_inverted ? gated->width : -gated->width;
    row.weights = weights;
    row.constant += gated->is_inverted ? 0 : gated->width;
    row.error = parent.error_for(columns, weights, row.constant, row.error);
  }
}

// With e within w of an end c of its range, and on the side s of that end, the product t · e is
// c · t + s · relu(s · (e - c) - w + w · t). The ReLU's lower line is then exact at c, and its
// chord is right at the other end, so c is the end that is nearer to zero in the graph's own
// product.
bool IncrementalBounds::place_gated(const GatedUnit& gated, Unit unit, const Row& row,
                                    std::size_t enclosed, Skeleton& child) {
  const Interval range = intersect({0, gated.width}, crown_.enclosure(enclosed));
  if (range.empty()) return false;
  const Fate step = fates_[gated.step];
  if (step.kind != Fate::Kind::kept) {
    if ((step.kind == Fate::Kind::on) == gated.is_inverted) {
      fates_.push_back({Fate::Kind::off, 0});
    } else {
      multiply_out(row);
    }
    return true;
  }
  const double sign = gated.is_inverted ? -1 : 1;
  const double width = (Interval::point(range.upper) - Interval::point(range.lower)).upper;
  const double side = gated.floor + range.middle() < 0 ? -1 : 1;
  const double end = side > 0 ? range.lower : range.upper;
  const bool is_constant = width <= 4 * row.error;
  if (!is_constant) {
    product_weights_.assign(row.weights, row.weights + row.columns.size());
    for (double& weight : product_weights_) weight *= side;
    product_weights_[step.index] += sign * width;
    unit.bounds = {-width, width};
    unit.constant = side * (row.constant - end) - (gated.is_inverted ? 0 : width);
    unit.error = child.error_for(row.columns, product_weights_.data(), unit.constant,
                                 row.error + child.rounding() * range.upper);
    child.add_unit(unit, product_weights_.data());
    child.add_gated({static_cast<std::uint32_t>(child.units().size() - 1), step.index,
                     gated.is_inverted, width, side * (gated.floor + end)});
    record_shares(child, enclosed);
  }
  const std::array columns{step.index, static_cast<Variable>(child.variables() - 1)};
  const std::array weights{sign * end, side};
  const auto used = std::span(columns).first(is_constant ? 1 : 2);
  const double constant = gated.is_inverted ? end : 0;
  multiply_out({used, weights.data(), constant,
                child.error_for(used, weights.data(), constant, is_constant ? width : 0)});
  return true;
}

}  // namespace provenn
