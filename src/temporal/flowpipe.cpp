#include "temporal/flowpipe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

namespace provenn::systems {
namespace {

// Sorts the cells along the coordinate in which their middles differ most, and shares the joins
// between the two halves.
void join_near(std::span<Cell> cells, std::size_t most, std::vector<Cell>& joined) {
  if (cells.size() <= most) {
    std::ranges::move(cells, std::back_inserter(joined));
    return;
  }
  std::size_t axis = 0;
  double widest = 0;
  for (std::size_t i = 0; i < cells[0].fixed.size(); ++i) {
    const auto middle = [&](const Cell& cell) { return cell.bounds.rows[i].centre; };
    const auto [low, high] = std::ranges::minmax_element(cells, {}, middle);
    const double spread = middle(*high) - middle(*low);
    const double share = spread / (spread + low->bounds.rows[i].range.width() + 1e-300);
    if (share > widest) std::tie(axis, widest) = std::pair(i, share);
  }
  std::ranges::stable_sort(cells, {}, [&](const Cell& cell) { return cell.bounds.rows[axis].centre; });
  join_near(cells.first(cells.size() / 2), (most + 1) / 2, joined);
  join_near(cells.subspan(cells.size() / 2), std::max<std::size_t>(most / 2, 1), joined);
  if (most > 1) return;
  const Cell last = std::move(joined.back());
  joined.pop_back();
  joined.back().bounds = join(joined.back().bounds, last.bounds);
}

}  // namespace

std::size_t most_varied(const std::vector<const Cell::Pattern*>& patterns) {
  std::vector<std::size_t> counts;
  for (std::size_t i = 0; i < patterns.front()->size(); ++i) {
    std::set<std::optional<Rational>> values;
    for (const Cell::Pattern* pattern : patterns) values.insert((*pattern)[i]);
    counts.push_back(values.size());
  }
  return std::ranges::max_element(counts) - counts.begin();
}

bool merge(std::vector<Cell>& cells, Precision precision) {
  if (cells.size() <= 1) return false;
  bool has_joined = false;
  for (;;) {
    std::map<Cell::Pattern, std::vector<Cell>> groups;
    for (Cell& cell : std::exchange(cells, {})) {
      std::vector<Cell>& group = groups[cell.fixed];
      if (group.empty() || !cell.is_point()) group.push_back(std::move(cell));
    }
    if (groups.size() <= precision.patterns) {
      for (auto& [pattern, group] : groups) {
        has_joined |= group.size() > precision.cells_of_a_pattern;
        join_near(group, precision.cells_of_a_pattern, cells);
      }
      return has_joined;
    }
    std::vector<const Cell::Pattern*> patterns;
    for (auto& [pattern, group] : groups) {
      patterns.push_back(&pattern);
      std::ranges::move(group, std::back_inserter(cells));
    }
    const std::size_t freed = most_varied(patterns);
    for (Cell& cell : cells) cell.fixed[freed].reset();
    has_joined = true;
  }
}

Flowpipe::Flowpipe(const Task& task, const Claim& claim)
    : task_(task), claim_(claim), stepper_(task, {.most_integers = 256}) {}

// One step of the last piece. False if some run may fail, or miss the target.
bool Flowpipe::advance() {
  std::erase_if(front_, [&](const Cell& cell) { return claim_.has_arrived(cell, step_); });
  has_joined_ |= merge(front_, pieces_.back().precision);
  if (step_ == claim_.steps && !front_.empty()) {
    strays_ = std::exchange(front_, {});
    return claim_.target == nullptr;
  }
  std::vector<Cell> next;
  for (const Cell& cell : front_) {
    task_.context.count("zonotope steps");
    for (Transition& way : stepper_.step(cell, step_)) {
      if (way.end != Transition::End::onward) return false;
      work_ += 1e4 + 300 * static_cast<double>(cell.fixed.size() * way.after.bounds.symbols);
      next.push_back(std::move(way.after));
    }
  }
  if (!front_.empty()) ++step_;
  front_ = std::move(next);
  return true;
}

// Replaces the last piece by finer ones, unless nothing is left to refine.
bool Flowpipe::refine() {
  constexpr std::size_t most_cells = 256;
  Piece piece = std::move(pieces_.back());
  pieces_.pop_back();
  if (has_joined_ && piece.precision.cells_of_a_pattern < most_cells) {
    piece.precision = {4 * piece.precision.patterns, 4 * piece.precision.cells_of_a_pattern};
    pieces_.push_back(std::move(piece));
    return true;
  }
  if (piece.cells.size() > 1) {
    for (Cell& cell : piece.cells) {
      pieces_.push_back({{std::move(cell)}, piece.share / static_cast<double>(piece.cells.size())});
    }
    return true;
  }
  const Cell& cell = piece.cells.front();
  std::vector<double> sizes(cell.bounds.symbols);
  for (std::size_t i = 0; i < scales_.size(); ++i) {
    const std::vector<double>& weights = cell.bounds.rows[i].weights;
    for (std::size_t j = 0; j < weights.size(); ++j) sizes[j] += std::abs(weights[j]) / scales_[i];
  }
  const auto widest = std::ranges::max_element(sizes);
  if (widest == sizes.end() || *widest < 1e-3 || piece.share < 1e-5) return false;
  for (const int side : {-1, 1}) {
    pieces_.push_back({{{cell.fixed, cell.bounds.half(widest - sizes.begin(), side)}}, piece.share / 2});
  }
  return true;
}

Finding Flowpipe::turn(double work) {
  const double limit = this->work() + work;
  if (!std::exchange(started_, true)) {
    scales_.assign(stepper_.slots().size(), 1e-300);
    for (Transition& way : claim_.entrances(stepper_)) {
      if (way.end != Transition::End::onward) return Finding::gave_up("the start may have a fault");
      for (std::size_t i = 0; i < scales_.size(); ++i) {
        scales_[i] = std::max(scales_[i], way.after.bounds.rows[i].range.width());
      }
      front_.push_back(std::move(way.after));
    }
    pieces_.push_back({front_});
  }
  while (this->work() < limit) {
    const bool is_safe = advance();
    if (is_safe && !front_.empty()) continue;
    if (is_safe) {
      longest_ = std::max(longest_, step_);
      pieces_.pop_back();
    } else if (!refine()) {
      return Finding::gave_up("the zonotopes are too coarse");
    }
    if (pieces_.empty()) return Finding::holds("");
    front_ = pieces_.back().cells;
    step_ = 0;
    has_joined_ = false;
  }
  return {};
}

namespace {

class Reach final : public Method {
 public:
  explicit Reach(const Task& task) : last_(*task.property.last), flowpipe_(task, {}) {}

  Finding turn(double work) override {
    Finding finding = flowpipe_.turn(work);
    if (finding.kind != Finding::Kind::holds) return finding;
    return Finding::holds(
        fmt::format("Proved by enclosing the states of every run as far as step {}.", last_));
  }

 private:
  std::size_t last_;
  Flowpipe flowpipe_;
};

}  // namespace

std::unique_ptr<Method> reach(const Task& task) {
  return task.property.last ? std::make_unique<Reach>(task) : nullptr;
}

}  // namespace provenn::systems
