#include "search/integer_inputs.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "base/parameters.hpp"

namespace provenn {
namespace {

// Every integer up to this magnitude is a double.
constexpr double dense_integers = 0x1p53;

}  // namespace

IntegerInputs::IntegerInputs(const Problem& problem) : problem_(problem), objective_(problem.goal) {
  for (Variable j = 0; j < problem.free.size(); ++j) {
    if (problem.query.must_be_integer(problem.free[j])) inputs_.push_back(j);
  }
  columns_.resize(problem.free.size());
  if (problem.shape == nullptr) return;
  for (const RegionShape::Choice& choice : problem.shape->choices) {
    for (std::uint32_t place = 0; place < choice.inputs.size(); ++place)
      columns_[choice.inputs[place]] = {&choice, place};
  }
}

// Where doubles are too sparse to hold the next integer, both sides get the last one.
std::optional<Interval> IntegerInputs::gap(Variable input, const Box& box, double at) const {
  const Interval range = box[input];
  if (!(range.lower < range.upper)) return std::nullopt;
  if (const auto [choice, place] = columns_[input]; choice != nullptr)
    return choice->gap(place, box, at);
  const double last = std::floor(std::min(range.clamp(at), std::nextafter(range.upper, -infinity)));
  return Interval{last, std::abs(last) < dense_integers ? last + 1 : last};
}

double IntegerInputs::count_rows(Variable input, const Box& box) const {
  std::vector<std::uint32_t> rows;
  columns_[input].choice->list_rows(box, rows);
  return static_cast<double>(rows.size());
}

bool IntegerInputs::can_vary(const Box& box) const {
  if (inputs_.empty() && problem_.shape == nullptr) return false;
  for (Variable j = 0; j < box.size(); ++j) {
    if (contains(j) && gap(j, box, box[j].middle())) return true;
  }
  return false;
}

bool IntegerInputs::round_inwards(Box& box) const {
  for (const Variable j : inputs_) {
    box[j] = {std::ceil(box[j].lower), std::floor(box[j].upper)};
    if (box[j].empty()) return false;
  }
  return true;
}

double IntegerInputs::try_nearest(const Skeleton& skeleton, const Goal::Open& open,
                                  std::span<const std::uint32_t> atoms,
                                  std::span<const double> point) {
  points_.assign(point.begin(), point.end());
  for (const Variable j : inputs_) points_[j] = std::round(points_[j]);
  return try_best(skeleton, open, atoms, 1);
}

// At a counterexample the skeleton is exact up to its errors, and the atoms of some case of the
// goal are at most 0. Their computed values are then at most the error of the evaluation, and so is
// the distance. So a point whose distance is greater is no counterexample.
bool IntegerInputs::refute_each_point(const Skeleton& skeleton, const Goal::Open& open,
                                      std::span<const std::uint32_t> atoms, const Box& box,
                                      double& work) {
  if (inputs_.empty() || inputs_.size() < box.size() || problem_.in_float32()) return false;
  if (problem_.shape != nullptr &&
      (!problem_.shape->fills_box() || !problem_.shape->choices.empty()))
    return false;
  const std::size_t count = list_points(box);
  if (count == 0) return false;
  work += skeleton.pass_work() * static_cast<double>(count + 8);
  return try_best(skeleton, open, atoms, count) > largest_error(skeleton, atoms);
}

// Returns the number of points, or 0 if there are too many.
std::size_t IntegerInputs::list_points(const Box& box) {
  double size = 1;
  for (const Interval range : box) {
    assert(range.lower == std::floor(range.lower) && range.upper == std::floor(range.upper));
    if (range.magnitude() > dense_integers) return 0;
    size *= range.width() + 1;
  }
  if (size > problem_.context.parameters().input_split_listed_points) return 0;

  const auto count = static_cast<std::size_t>(size);
  points_.resize(box.size() * count);
  std::size_t period = 1;
  for (std::size_t j = 0; j < box.size(); ++j) {
    const std::size_t values = static_cast<std::size_t>(box[j].width()) + 1;
    for (std::size_t lane = 0; lane < count; ++lane) {
      points_[j * count + lane] = box[j].lower + static_cast<double>(lane / period % values);
    }
    period *= values;
  }
  return count;
}

// A forward error analysis. A row's error covers its distance from the true quantity and the
// rounding of one evaluation at the true variables. The errors of the computed variables add
// Σ |weight| · error, and a share γ of that in further rounding. A ReLU increases no error. The
// library's smooth functions come with no bound at all.
double IntegerInputs::largest_error(const Skeleton& skeleton,
                                    std::span<const std::uint32_t> atoms) {
  const auto error_of = [&](const Row& row) {
    double error = 2 * row.error;
    for (std::size_t j = 0; j < row.columns.size(); ++j) {
      error += std::abs(row.weights[j]) * errors_[row.columns[j]];
    }
    return error <= largest_magnitude ? error * (1 + 4 * skeleton.rounding()) : infinity;
  };
  errors_.assign(skeleton.inputs(), 0);
  for (const Block& block : skeleton.blocks()) {
    for (std::size_t unit = block.first_unit; unit < block.first_unit + block.units; ++unit) {
      if (skeleton.units()[unit].function != nullptr) return infinity;
      errors_.push_back(error_of(skeleton.row(block, unit)));
    }
  }
  double largest = 0;
  for (const std::uint32_t atom : atoms) largest = std::max(largest, error_of(skeleton.atom(atom)));
  return largest;
}

// Returns the least distance of the listed points.
double IntegerInputs::try_best(const Skeleton& skeleton, const Goal::Open& open,
                               std::span<const std::uint32_t> atoms, std::size_t lanes) {
  objective_.aim(skeleton, open, atoms);
  const std::span<const double> distances = objective_.evaluate(points_, lanes);
  const std::size_t best = std::ranges::min_element(distances) - distances.begin();
  if (distances[best] <= 0) {
    std::vector<double> point(skeleton.inputs());
    for (std::size_t j = 0; j < point.size(); ++j) point[j] = points_[j * lanes + best];
    problem_.try_point(point, "input-split");
  }
  return distances[best];
}

}  // namespace provenn
