#include "systems/reach/tiling.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

namespace provenn::systems {
namespace {

Covariance covariance_of(std::span<const Cell> cells, std::span<const double> pitches) {
  const std::size_t size = pitches.size();
  const auto count = static_cast<double>(cells.size());
  std::vector<double> mean(size);
  for (const Cell& cell : cells) {
    for (std::size_t i = 0; i < size; ++i) mean[i] += cell.bounds.rows[i].centre / count;
  }
  Covariance covariance(size, std::vector<double>(size));
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      double sum = i == j ? count * std::pow(1e-4 * pitches[i], 2) : 0;
      for (const Cell& cell : cells) {
        const AffineForm& a = cell.bounds.rows[i];
        const AffineForm& b = cell.bounds.rows[j];
        sum += (a.centre - mean[i]) * (b.centre - mean[j]);
        for (std::size_t k = 0; k < std::min(a.weights.size(), b.weights.size()); ++k) {
          sum += a.weights[k] * b.weights[k] / 3;
        }
      }
      covariance[i][j] = covariance[j][i] = sum / count;
    }
  }
  return covariance;
}

class Tiler {
 public:
  Tiler(std::span<const double> pitches, double& work, Context& context)
      : pitches_(pitches), work_(work), context_(context) {}

  void cut(Cell cell, std::vector<Cell>& pieces) {
    constexpr int most_halvings = 6;
    if (widest(cell).second > 2 && cell.bounds.symbols > pitches_.size()) cell = wrap({&cell, 1});
    halve(std::move(cell), most_halvings, pieces);
  }

  // A k-d tree on the middles, whose leaves are a pitch wide.
  void cluster(std::span<Cell> cells, std::vector<Cell>& tiles) {
    std::size_t axis = 0;
    Interval extent;
    for (std::size_t i = 0; i < pitches_.size(); ++i) {
      Interval middles{infinity, -infinity};
      for (const Cell& cell : cells) middles = hull(middles, Interval::point(middle(cell, i)));
      if (middles.width() > extent.width()) std::tie(axis, extent) = std::pair(i, middles);
    }
    work_ += 50.0 * static_cast<double>(cells.size() * pitches_.size());
    const auto is_low = [&](const Cell& cell) { return middle(cell, axis) < extent.middle(); };
    const std::size_t low =
        extent.width() > 1 ? cells.size() - std::ranges::partition(cells, is_low).size() : 0;
    if (low == 0) {
      tiles.push_back(cells.size() == 1 ? std::move(cells[0]) : wrap(cells));
      return;
    }
    cluster(cells.first(low), tiles);
    cluster(cells.subspan(low), tiles);
  }

 private:
  double middle(const Cell& cell, std::size_t i) const {
    return cell.bounds.rows[i].centre / pitches_[i];
  }

  // Which coordinate, and how many pitches.
  std::pair<std::size_t, double> widest(const Cell& cell) const {
    std::pair<std::size_t, double> result{};
    for (std::size_t i = 0; i < pitches_.size(); ++i) {
      const double width = cell.bounds.rows[i].range.width() / pitches_[i];
      if (std::isfinite(width) && width > result.second) result = {i, width};
    }
    return result;
  }

  void halve(Cell cell, int times, std::vector<Cell>& pieces) {
    const auto [axis, width] = widest(cell);
    if (times == 0 || width <= 2 || cell.bounds.rows[axis].weights.empty()) {
      pieces.push_back(std::move(cell));
      return;
    }
    const std::vector<double>& weights = cell.bounds.rows[axis].weights;
    const auto largest =
        std::ranges::max_element(weights, {}, [](double weight) { return std::abs(weight); });
    work_ += 1e4 + 2000.0 * static_cast<double>(pitches_.size());
    for (const int side : {-1, 1}) {
      if (auto half = cell.bounds.half(largest - weights.begin(), side)) {
        halve({cell.fixed, std::move(*half)}, times - 1, pieces);
      }
    }
  }

  Cell wrap(std::span<const Cell> cells) {
    context_.check();
    const std::size_t size = pitches_.size();
    Patch patch{cells[0].fixed, fit_sides(covariance_of(cells, pitches_), cells[0].fixed, pitches_,
                                          std::vector<bool>(size))};
    std::vector<Interval> box = cells[0].bounds.box();
    for (const Cell& cell : cells) {
      for (Patch::Side& side : patch.sides)
        side.range = hull(side.range, Patch::range_on(side, cell.bounds));
      for (std::size_t i = 0; i < size; ++i) box[i] = hull(box[i], cell.bounds.rows[i].range);
      work_ += static_cast<double>(size * (3000 + size * (200 + 10 * cell.bounds.symbols)));
    }
    Cell wrapped = patch.cell();
    for (std::size_t i = 0; i < size; ++i) {
      wrapped.bounds.rows[i].range = intersect(wrapped.bounds.rows[i].range, box[i]);
    }
    return wrapped;
  }

  std::span<const double> pitches_;
  double& work_;
  Context& context_;
};

}  // namespace

// Gram-Schmidt: each side is what least squares leaves of one coordinate, given the sides before
// it. The coordinate with most left goes first.
std::vector<Patch::Side> fit_sides(Covariance covariance, const Cell::Pattern& pattern,
                                   std::span<const double> scales,
                                   const std::vector<bool>& upright) {
  const std::size_t size = pattern.size();
  Covariance slants(size, std::vector<double>(size));
  std::vector<std::size_t> left;
  for (std::size_t i = 0; i < size; ++i) {
    if (!pattern[i]) left.push_back(i);
  }
  std::vector<Patch::Side> sides;
  while (!left.empty()) {
    const auto place = std::ranges::max_element(left, {}, [&](std::size_t i) {
      return upright[i] ? infinity : covariance[i][i] / (scales[i] * scales[i]);
    });
    const std::size_t pivot = *place;
    left.erase(place);
    for (const std::size_t i : left) {
      const double share = covariance[i][pivot] / covariance[pivot][pivot];
      if (upright[i] || !(std::abs(share) * scales[pivot] < 1e3 * scales[i])) continue;
      for (std::size_t j = 0; j < size; ++j) {
        slants[i][j] -= share * (j == pivot ? 1 : slants[pivot][j]);
        covariance[i][j] -= share * covariance[pivot][j];
      }
    }
    const bool slanted =
        std::ranges::any_of(slants[pivot], [](double slant) { return slant != 0; });
    sides.push_back(
        {pivot, {infinity, -infinity}, slanted ? slants[pivot] : std::vector<double>{}});
  }
  return sides;
}

std::size_t most_varied(const std::vector<const Cell::Pattern*>& patterns) {
  std::vector<std::size_t> counts;
  for (std::size_t i = 0; i < patterns.front()->size(); ++i) {
    std::set<std::optional<Rational>> values;
    for (const Cell::Pattern* pattern : patterns) values.insert((*pattern)[i]);
    counts.push_back(values.size());
  }
  return std::ranges::max_element(counts) - counts.begin();
}

std::vector<std::vector<Cell>> by_pattern(std::vector<Cell> cells, std::size_t most_patterns,
                                          bool& has_freed) {
  std::map<Cell::Pattern, std::vector<Cell>> groups;
  for (Cell& cell : std::exchange(cells, {})) {
    std::vector<Cell>& group = groups[cell.fixed];
    if (group.empty() || !cell.is_point()) group.push_back(std::move(cell));
  }
  std::vector<std::vector<Cell>> lists;
  std::vector<const Cell::Pattern*> patterns;
  for (auto& [pattern, group] : groups) {
    patterns.push_back(&pattern);
    lists.push_back(std::move(group));
  }
  if (lists.size() <= most_patterns) return lists;
  has_freed = true;
  for (std::vector<Cell>& list : lists) std::ranges::move(list, std::back_inserter(cells));
  const std::size_t freed = most_varied(patterns);
  for (Cell& cell : cells) cell.fixed[freed].reset();
  return by_pattern(std::move(cells), most_patterns, has_freed);
}

Cell join_all(std::span<Cell> cells) {
  if (cells.size() == 1) return std::move(cells[0]);
  Cell left = join_all(cells.first(cells.size() / 2));
  left.bounds = join(left.bounds, join_all(cells.subspan(cells.size() / 2)).bounds);
  return left;
}

std::vector<Cell> tile(std::vector<Cell> cells, std::span<const double> pitches, double& work,
                       Context& context) {
  Tiler tiler(pitches, work, context);
  std::vector<Cell> pieces;
  for (Cell& cell : cells) {
    context.check();
    tiler.cut(std::move(cell), pieces);
  }
  std::vector<Cell> tiles;
  if (!pieces.empty()) tiler.cluster(pieces, tiles);
  return tiles;
}

}  // namespace provenn::systems
