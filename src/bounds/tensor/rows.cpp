#include "bounds/tensor/rows.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace provenn {

// A sweep that stops at the units gives each objective's change as Σ λ · (v - v₀) over the
// variables v, with v₀ at the centre. So its constant is its own value at the centre, less Σ λ ·
// v₀.
Rows multiply_out(const TensorBounds& bounds, BackwardSweep<double>& sweep,
                  std::span<const Interval> centres) {
  struct Column {
    Variable variable;
    Interval centre;
    BackwardSweep<double>::Lanes weights;
  };
  std::vector<Column> columns;
  const auto keep = [&](std::size_t variable, Interval centre, const double* weights) {
    columns.push_back({static_cast<Variable>(variable), centre, {}});
    std::copy_n(weights, centres.size(), columns.back().weights.begin());
  };
  const TensorQuery& query = bounds.query();
  sweep.for_all_units([&](std::size_t unit, const double* weights, std::size_t /*lanes*/) {
    keep(query.free.size() + unit, bounds.sites()[unit].output, weights);
  });
  sweep.for_inputs([&](std::size_t input, const double* weights, std::size_t /*lanes*/) {
    const Variable variable = bounds.variable_of(input);
    keep(variable, Interval::point(TensorBounds::centre_of(query, variable)), weights);
  });
  if (columns.empty())
    columns.push_back({0, {}, {}});  // A row needs a column, though its weight be zero.
  std::vector<std::pair<Variable, std::uint32_t>> order;
  order.reserve(columns.size());
  for (std::uint32_t j = 0; j < columns.size(); ++j) order.emplace_back(columns[j].variable, j);
  std::ranges::sort(order);

  Rows rows{.weights = std::vector<double>(centres.size() * columns.size())};
  BackwardSweep<double>::Lanes sums{};
  BackwardSweep<double>::Lanes errors{};
  const double rounding = rounding_share(columns.size() + 2);
  for (const auto& [variable, index] : order) {
    const Column& column = columns[index];
    const double middle = column.centre.middle();
    const double doubt = column.centre.radius() + rounding * std::abs(middle);
    for (std::size_t row = 0; row < centres.size(); ++row) {
      rows.weights[row * columns.size() + rows.columns.size()] = column.weights[row];
      sums[row] += column.weights[row] * middle;
      errors[row] += std::abs(column.weights[row]) * doubt;
    }
    rows.columns.push_back(variable);
  }
  for (std::size_t row = 0; row < centres.size(); ++row) {
    const Interval constant =
        centres[row] - Interval::ball(sums[row], (errors[row] + sweep.error(row)) * (1 + rounding));
    rows.constants.push_back(constant.middle());
    rows.errors.push_back(constant.radius());
  }
  return rows;
}

}  // namespace provenn
