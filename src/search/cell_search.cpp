#include "search/cell_search.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <set>

#include "base/parameters.hpp"
#include "base/team.hpp"
#include "model/cone.hpp"
#include "model/cut_out.hpp"
#include "model/float32.hpp"
#include "model/replay.hpp"
#include "model/staircases.hpp"

namespace provenn {
namespace {

using Readers = std::set<const Function*>;
// A point of each of one input's cells, in rising order.
using Axis = std::vector<Rational>;

std::vector<Rational> lowest_corner(const Problem& problem) {
  std::vector<Rational> point;
  point.reserve(problem.box.size());
  for (const Limits& limits : problem.region.limits) point.push_back(limits.lower->value);
  return point;
}

// The staircases that read each free input that is no integer. Nothing if anything else reads one.
std::optional<std::map<Value, Readers>> find_readers(const Problem& problem) {
  const Graph& graph = *problem.query.graph;
  std::map<Value, Readers> readers;
  std::vector<bool> is_real(graph.value_count());
  for (const std::size_t input : problem.free)
    is_real[graph.inputs()[input]] = !problem.query.must_be_integer(input);
  const auto is_free_real = [&](Value value) -> bool { return is_real[value]; };
  for (const Node& node : graph.nodes()) {
    if (std::ranges::any_of(node.right, is_free_real)) return std::nullopt;
    for (const Value operand : node.left) {
      if (!is_real[operand]) continue;
      if (!is_staircase(node.function)) return std::nullopt;
      readers[operand].insert(node.function);
    }
  }
  Values spoken_of;
  list_values(problem.region.rest, spoken_of);
  if (std::ranges::any_of(spoken_of, is_free_real)) return std::nullopt;
  return readers;
}

// The ends and the jumps cut the range into points and open pieces. Neighbours on which all the
// staircases agree are one cell, which an inner point stands for if it has one.
std::optional<Axis> cells_of_real(const Limits& limits, const Readers& readers, double most) {
  const Interval range = limits.enclosure();
  std::set<Rational> cuts{limits.lower->value, limits.upper->value};
  for (const Function* reader : readers) {
    const auto next_jump = reader->staircase->next_jump;
    for (double jump = next_jump(range.lower); jump <= range.upper;
         jump = next_jump(double_above(jump))) {
      if (std::abs(jump) >= farthest_jump || static_cast<double>(cuts.size()) > most) return {};
      if (limits.contains(jump)) cuts.insert(jump);
    }
  }
  Axis axis;
  const auto add = [&](const Rational& point, bool is_inner) {
    const auto agrees = [&](const Function* reader) {
      return reader->staircase->exact(point) == reader->staircase->exact(axis.back());
    };
    if (axis.empty() || !std::ranges::all_of(readers, agrees)) axis.push_back(point);
    if (is_inner) axis.back() = point;
  };
  for (auto cut = cuts.begin(); cut != cuts.end(); ++cut) {
    if (limits.contains(*cut)) add(*cut, false);
    const auto next = std::next(cut);
    if (next == cuts.end()) break;
    const Rational middle = (*cut + *next) / 2;
    const float rounded = round_to_float32(middle);
    add(std::isfinite(rounded) && *cut < rounded && rounded < *next ? rounded : middle, true);
  }
  return axis;
}

std::optional<Axis> cells_of_integer(const Limits& limits, double most) {
  if (limits.upper->value - limits.lower->value >= most) return std::nullopt;
  Axis axis;
  for (Rational point = limits.lower->value; point <= limits.upper->value; ++point)
    axis.push_back(point);
  return axis;
}

// For each free input, the last values that depend on it alone: those that nothing of the same kind
// reads, and those that anything else does. The rest of the graph sees the input only through them.
std::vector<Values> find_outlets(const Problem& problem) {
  const Graph& graph = *problem.query.graph;
  const std::uint32_t none = problem.free.size();
  const std::uint32_t several = none + 1;
  std::vector<std::uint32_t> owners(graph.value_count(), none);
  for (std::uint32_t j = 0; j < none; ++j) owners[graph.inputs()[problem.free[j]]] = j;
  std::vector<bool> is_read(owners.size());
  std::vector<bool> is_shared(owners.size());
  for (const Node& node : graph.nodes()) {
    problem.context.check();
    for (Value i = 0; i < node.size; ++i) {
      std::uint32_t& owner = owners[node.first + i];
      for_operands(node, i, [&](Value operand) {
        if (owners[operand] != none && owners[operand] != owner)
          owner = owner == none ? owners[operand] : several;
        is_read[operand] = true;
      });
      if (owner == several)
        for_operands(node, i, [&](Value operand) { is_shared[operand] = true; });
    }
  }
  Values spoken_of;
  list_values(problem.region.rest, spoken_of);
  for (const Value value : spoken_of) is_shared[value] = true;
  std::vector<Values> outlets(none);
  for (Value value = 0; value < owners.size(); ++value) {
    if (owners[value] < none && (is_shared[value] || !is_read[value]))
      outlets[owners[value]].push_back(value);
  }
  return outlets;
}

// Joins neighbouring cells that give the same numbers at their input's outlets, as all positions
// beyond the edge of an image do.
void join_alike(const Problem& problem, std::size_t input, const Values& outlets, Axis& axis) {
  const Graph part = cut_out(*problem.query.graph, problem.query.graph->inputs(), outlets);
  std::vector<Rational> inputs = lowest_corner(problem);
  Axis kept;
  std::vector<std::optional<Rational>> last;
  for (const Rational& point : axis) {
    inputs[input] = point;
    const auto values = evaluate(part, inputs, problem.context);
    std::vector<std::optional<Rational>> seen;
    for (const Value outlet : part.outputs) seen.push_back(values[outlet]);
    if (kept.empty() || seen != last || std::count(seen.begin(), seen.end(), std::nullopt) > 0)
      kept.push_back(point);
    last = std::move(seen);
  }
  axis = std::move(kept);
}

// Integers alone are left to the input split, whose bounds are tighter.
std::optional<std::vector<Axis>> find_cells(const Problem& problem) {
  auto readers = find_readers(problem);
  if (!readers || readers->empty()) return std::nullopt;
  std::vector<Axis> axes;
  double most = problem.context.parameters().most_cells;
  for (const std::size_t input : problem.free) {
    const Limits& limits = problem.region.limits[input];
    auto axis = problem.query.must_be_integer(input)
                    ? cells_of_integer(limits, most)
                    : cells_of_real(limits, (*readers)[problem.query.graph->inputs()[input]], most);
    if (!axis || static_cast<double>(axis->size()) > most) return std::nullopt;
    most /= static_cast<double>(axis->size());
    axes.push_back(std::move(*axis));
  }
  const std::vector<Values> outlets = find_outlets(problem);
  for (std::size_t j = 0; j < axes.size(); ++j) {
    if (axes[j].size() > 1) join_alike(problem, problem.free[j], outlets[j], axes[j]);
  }
  return axes;
}

class CellSearch {
 public:
  CellSearch(const Problem& problem, std::vector<Axis> axes)
      : problem_(problem), axes_(std::move(axes)) {}

  bool run() {
    std::vector<Cells> level{Cells(axes_.begin(), axes_.end())};
    const std::size_t threads = problem_.findings.effort().threads_in(problem_.context);
    while (!level.empty() && !has_undecided_ && !is_violated_) {
      std::vector<std::uint8_t> stays_open(level.size());
      for_each_index(threads, level.size(), [&](std::size_t i, std::size_t /*member*/) {
        stays_open[i] = static_cast<std::uint8_t>(!is_violated_ && !close(level[i]));
      });
      problem_.context.count("cell_boxes", level.size());
      std::vector<Cells> next;
      for (std::size_t i = 0; i < level.size(); ++i) {
        if (stays_open[i] != 0) halve(level[i], next);
      }
      level = std::move(next);
    }
    return is_violated_ || !has_undecided_;
  }

 private:
  using Points = std::span<const Rational>;
  using Cells = std::vector<Points>;  // A run of each axis.

  static void halve(Cells cells, std::vector<Cells>& halves) {
    Points& longest = *std::ranges::max_element(cells, {}, &Points::size);
    const Points whole = longest;
    for (const Points half : {whole.first(whole.size() / 2), whole.subspan(whole.size() / 2)}) {
      longest = half;
      halves.push_back(cells);
    }
  }

  bool close(const Cells& cells) {
    Box box;
    for (const Points points : cells)
      box.push_back({round_down(points.front()), round_up(points.back())});
    problem_.context.check();
    const Box inputs = problem_.full_box(box);
    const Box ranges = evaluate(*problem_.query.graph, std::span(inputs));
    const bool is_defined =
        !problem_.query.must_be_defined || std::ranges::count(ranges, Interval::whole()) == 0;
    if (is_defined && problem_.goal.open_within(ranges)[0] == 0) return true;
    if (std::ranges::max(cells, {}, &Points::size).size() > 1) return false;

    std::vector<Rational> point = lowest_corner(problem_);
    for (std::size_t j = 0; j < cells.size(); ++j) point[problem_.free[j]] = cells[j].front();
    if (is_safe_at(problem_.query, point, problem_.context)) return true;
    (problem_.try_inputs(std::move(point), "cells") ? is_violated_ : has_undecided_) = true;
    return true;
  }

  const Problem& problem_;
  std::vector<Axis> axes_;
  std::atomic<bool> is_violated_ = false;
  std::atomic<bool> has_undecided_ = false;
};

}  // namespace

bool solve_by_cells(const Problem& problem) {
  if (!has_staircase(*problem.query.graph) || !problem.query.balls.empty() ||
      problem.in_float32() || problem.findings.effort().proof != nullptr ||
      !std::ranges::all_of(problem.box, &Interval::finite))
    return false;
  auto axes = find_cells(problem);
  if (!axes || !CellSearch(problem, std::move(*axes)).run()) return false;
  problem.findings.credit("cells");
  return true;
}

}  // namespace provenn
