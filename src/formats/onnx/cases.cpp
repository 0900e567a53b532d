#include "formats/onnx/cases.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "formats/onnx/choice.hpp"
#include "formats/onnx/layout.hpp"
#include "formats/onnx/masks.hpp"
#include "formats/onnx/steps.hpp"

namespace provenn::onnx {
namespace {

constexpr std::int64_t most_cells = 1 << 17;

[[noreturn]] void refuse_many_cases() {
  fail<Unsupported>(
      "a shape depends on integers that may have more than {} values; export the model with fixed "
      "shapes, or clamp those integers in it",
      most_cells);
}

/// The values of a line's root between which the line passes through a range.
Cases::Root root_for(const Line& line, Interval range) {
  if (!range.finite()) refuse_many_cases();
  const auto solve = [&](double end) { return Interval::around((end - line.offset) / line.slope); };
  const Interval ends = hull(solve(range.lower), solve(range.upper));
  if (ends.magnitude() >= first_inexact_integer / 4) refuse_many_cases();
  return {line.root, static_cast<std::int64_t>(std::floor(ends.lower)),
          static_cast<std::int64_t>(std::ceil(ends.upper))};
}

void keep_commonest_shape(Cases& cases) {
  std::map<Shape, std::size_t> counts;
  for (const Tensor& variant : cases.variants) ++counts[variant.shape];
  const Shape shape = std::ranges::max_element(counts, {}, [](const auto& entry) {
                        return std::pair(entry.second, element_count(entry.first));
                      })->first;
  Tensors kept;
  Integers places;
  for (Tensor& variant : cases.variants) {
    places.push_back(variant.shape == shape ? std::ssize(kept) : Cases::undefined);
    if (variant.shape == shape) kept.push_back(std::move(variant));
  }
  for (std::int64_t& cell : cases.cells) {
    if (cell != Cases::undefined) cell = places[cell];
  }
  cases.variants = std::move(kept);
}

/// Sums truth values of which at most one is 1, in the given groups.
Tensor sum_groups(Builder& builder, const Tensor& truths, const std::vector<Integers>& groups) {
  Integers members;
  Integers lengths;
  for (const Integers& group : groups) {
    members.insert(members.end(), group.begin(), group.end());
    lengths.push_back(std::ssize(group));
  }
  return limited(builder, builder.reduce_runs(Operation::add, pick(truths, members), lengths),
                 {0, 1});
}

/// Joins the places along one axis of the table that have the same cells, and gives their groups.
std::vector<Integers> join_equal_places(Tensor& table, std::size_t axis) {
  const Tensor rows = swap_axes(table, 0, axis);
  std::map<std::vector<double>, std::size_t> known;
  std::vector<Integers> groups;
  Integers leaders;
  for (std::int64_t place = 0; place < rows.shape[0]; ++place) {
    const Tensor row = part(rows, place);
    const auto cells = row.numbers->nearest();
    const auto [entry, is_new] = known.try_emplace({cells.begin(), cells.end()}, groups.size());
    if (is_new) {
      groups.emplace_back();
      leaders.push_back(place);
    }
    groups[entry->second].push_back(place);
  }
  table = take(table, axis, leaders);
  return groups;
}

/// For each variant, the truth value that it is the one, except for the variant that has most
/// cells.
struct Indicators {
  std::int64_t base = 0;
  Integers variants;  ///< It may begin with `Cases::undefined`.
  Tensor truths;
};

Indicators indicators_of_variants(Builder& builder, const Cases& cases) {
  Shape shape(cases.roots.size());
  std::ranges::transform(cases.roots, shape.begin(), &Cases::Root::extent);
  Tensor table =
      constant(shape, std::vector<double>(cases.cells.begin(), cases.cells.end()), Type::int64);
  Tensor in_cell = as_real(scalar(1));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto& [value, lowest, highest] = cases.roots[axis];
    const std::vector<Integers> groups = join_equal_places(table, axis);
    in_cell.shape.push_back(1);
    if (groups.size() == 1) continue;
    const Tensor root{.type = Type::float64, .values = {value}};
    const Tensor own =
        sum_groups(builder, clamped_indicators(builder, root, lowest, highest), groups);
    in_cell = in_cell.is_all(1) ? broadcast(own, common_shape(in_cell.shape, own.shape))
                                : builder.minimum(in_cell, own);
  }

  std::map<std::int64_t, Integers> cells;
  std::int64_t cell = 0;
  for (const std::int64_t variant : integers_of(table)) cells[variant].push_back(cell++);
  Indicators found;
  found.base = std::ranges::max_element(cells, {}, [](const auto& entry) {
                 return entry.first == Cases::undefined ? 0 : entry.second.size();
               })->first;
  cells.erase(found.base);
  std::vector<Integers> groups;
  for (auto& [variant, group] : cells) {
    found.variants.push_back(variant);
    groups.push_back(std::move(group));
  }
  found.truths = sum_groups(builder, in_cell, groups);
  return found;
}

/// The sum base + Σ indicator · (variant - base), with terms only where the two differ. Elements
/// that are alike in every variant share one sum.
struct Differences {
  Integers sum_of_element;
  Integers bases;  ///< These and the next two are places in all the variants, one after another.
  Integers term_bases;
  Integers term_variants;
  Integers term_indicators;
  Integers order;  ///< The places of each sum's base and terms, among the bases and then the terms.
  Integers lengths;
};

Differences find_differences(const Tensor& all, std::int64_t size, const Indicators& indicators) {
  const auto key = [&](std::int64_t place) -> double {
    return all.is_constant() ? all.numbers->nearest()[place] : all.values[place];
  };
  Differences found;
  std::map<std::vector<std::pair<std::int64_t, double>>, std::int64_t> sums;
  for (std::int64_t element = 0; element < size; ++element) {
    const std::int64_t base = indicators.base * size + element;
    std::vector<std::pair<std::int64_t, double>> column{{0, key(base)}};
    for (std::int64_t i = 0; i < std::ssize(indicators.variants); ++i) {
      if (indicators.variants[i] == Cases::undefined) continue;
      const double own = key(indicators.variants[i] * size + element);
      if (own != column.front().second) column.emplace_back(i, own);
    }
    const auto [entry, is_new] = sums.try_emplace(column, std::ssize(sums));
    found.sum_of_element.push_back(entry->second);
    if (!is_new) continue;
    found.bases.push_back(base);
    found.lengths.push_back(std::ssize(column));
    for (const auto& [i, own] : std::span(column).subspan(1)) {
      found.term_bases.push_back(base);
      found.term_variants.push_back(indicators.variants[i] * size + element);
      found.term_indicators.push_back(i);
    }
  }
  std::int64_t term = std::ssize(found.bases);
  for (std::int64_t sum = 0; sum < std::ssize(found.bases); ++sum) {
    found.order.push_back(sum);
    for (std::int64_t i = 1; i < found.lengths[sum]; ++i) found.order.push_back(term++);
  }
  return found;
}

}  // namespace

std::int64_t Cases::at(const Roots& all, const Integers& values) const {
  std::int64_t cell = 0;
  for (const Root& root : roots) {
    const std::int64_t value =
        values[std::ranges::find(all, root.value, &Root::value) - all.begin()];
    cell = cell * root.extent() + std::clamp(value, root.lowest, root.highest) - root.lowest;
  }
  return cells[cell];
}

bool Cases::has_one_shape() const {
  return std::ranges::all_of(
      variants, [&](const Tensor& each) { return each.shape == variants.front().shape; });
}

void include_root(Cases::Roots& roots, const Cases::Root& root) {
  const auto known = std::ranges::find(roots, root.value, &Cases::Root::value);
  if (known == roots.end()) return roots.push_back(root);
  known->lowest = std::min(known->lowest, root.lowest);
  known->highest = std::max(known->highest, root.highest);
}

std::int64_t count_cells(const Cases::Roots& roots) {
  std::int64_t count = 1;
  for (const Cases::Root& root : roots) {
    if (root.extent() > most_cells / count) refuse_many_cases();
    count *= root.extent();
  }
  return count;
}

Integers values_in_cell(const Cases::Roots& roots, std::int64_t cell) {
  Integers values(roots.size());
  for (std::size_t i = roots.size(); i-- > 0; cell /= roots[i].extent()) {
    values[i] = roots[i].lowest + cell % roots[i].extent();
  }
  return values;
}

// Beyond an end of its root's axis, each number is either outside its own range, and so undefined,
// or beyond the same limit as at that end. So the end's case is right for all those values.
std::optional<Cases> split_into_cases(Builder& builder, const Tensor& x, Interval limits) {
  Facts& facts = builder.facts();
  Cases cases;
  std::vector<Line> lines;
  for (const Value value : x.values) {
    const Line& line = lines.emplace_back(facts.line_of(value));
    if (line.slope == 0) continue;
    if (!facts.of(line.root).is_whole) return std::nullopt;
    const Interval range = facts.of(value).range;
    include_root(cases.roots,
                 root_for(line, {limits.clamp(range.lower), limits.clamp(range.upper)}));
  }
  cases.cells = progression(0, count_cells(cases.roots));
  for (const std::int64_t cell : cases.cells) {
    builder.context().check();
    const Integers values = values_in_cell(cases.roots, cell);
    std::vector<Rational> numbers;
    for (const Line& line : lines) {
      const auto root = std::ranges::find(cases.roots, line.root, &Cases::Root::value);
      const std::int64_t value = line.slope == 0 ? 0 : values[root - cases.roots.begin()];
      numbers.emplace_back(line.slope * static_cast<double>(value) + line.offset);
    }
    cases.variants.push_back(constant(x.shape, std::move(numbers), x.type));
  }
  return cases;
}

Tensor merge_cases(Builder& builder, Cases cases) {
  keep_commonest_shape(cases);
  const Tensor& first = cases.variants.front();
  if (first.type == Type::other) fail<Unsupported>("its operand is not a tensor of numbers");
  const Indicators indicators = indicators_of_variants(builder, cases);
  Tensor all = as_real(builder.join(cases.variants));
  require_finite(all);
  require_no_marks(all);
  if (all.is_constant() && !all.numbers->all_doubles()) all = builder.as_variable(all);

  const Differences parts = find_differences(all, element_count(first.shape), indicators);
  const Tensor changes =
      builder.subtract(pick(all, parts.term_variants), pick(all, parts.term_bases));
  const Tensor terms = builder.multiply(pick(indicators.truths, parts.term_indicators), changes);
  const Tensor summands = pick(builder.join({pick(all, parts.bases), terms}), parts.order);
  Tensor sums = builder.reduce_runs(Operation::add, summands, parts.lengths);
  if (!indicators.variants.empty() && indicators.variants.front() == Cases::undefined) {
    sums = defined_where(builder, sums, logical_not(builder, pick(indicators.truths, {0})));
  }
  sums = limited(builder, sums, builder.facts().of(all).range);
  return with_type(reshape(pick(sums, parts.sum_of_element), first.shape), first.type);
}

}  // namespace provenn::onnx
