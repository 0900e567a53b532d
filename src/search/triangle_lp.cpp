#include "search/triangle_lp.hpp"

#include <algorithm>
#include <cmath>

namespace provenn {
namespace {

constexpr std::uint32_t absent = -1;
// As a share of a unit's width. It decides only which rows and splits are worth trying.
constexpr double negligible = 1e-9;

bool is_open(Interval bounds) { return bounds.lower < 0 && bounds.upper > 0; }

double chord_slope(const Unit& unit) { return unit.bounds.upper / unit.bounds.width(); }

}  // namespace

void PhaseCase::reset(const Skeleton& skeleton, const Goal::Open& open_parts) {
  bounds.clear();
  for (const Unit& unit : skeleton.units()) bounds.push_back(unit.bounds);
  open = open_parts;
  share = 1;
}

bool TriangleLp::suits(const Skeleton& skeleton) {
  return std::ranges::all_of(skeleton.units(), [](const Unit& unit) {
    return unit.function == nullptr && is_open(unit.bounds);
  });
}

const TriangleLp::Outcome& TriangleLp::search(const Skeleton& skeleton,
                                              std::span<const Interval> box, const PhaseCase& start,
                                              double work) {
  skeleton_ = &skeleton;
  box_ = box;
  most_work_ = work;
  outcome_ = {};
  if (nodes_.empty()) nodes_.emplace_back();
  Node& root = nodes_.front();
  root.part = start;
  root.floor_rows.assign(skeleton.units().size(), absent);
  root.chord_rows.assign(skeleton.units().size(), absent);
  root.atom_rows.assign(skeleton.atoms(), absent);
  root.rows = 0;

  columns_.assign(box.begin(), box.end());
  for (const Interval bounds : start.bounds) columns_.push_back(max(bounds, Interval{}));
  problem_.goal.list_atoms(start.open, atoms_);
  double reach = 0;
  for (const std::uint32_t atom : atoms_) {
    const Row row = skeleton.atom(atom);
    double least = row.constant;
    for (Variable j = 0; j < columns_.size(); ++j) {
      least += std::min(row.weights[j] * columns_[j].lower, row.weights[j] * columns_[j].upper);
    }
    reach = std::min(reach, least);
  }
  columns_.push_back({2 * reach - underflow_allowance, largest_magnitude});
  numbers_.assign(columns_.size(), 0);
  numbers_.back() = 1;
  root.lp.reset(columns_, numbers_);
  for (std::size_t unit = 0; unit < start.bounds.size(); ++unit) {
    if (start.bounds[unit].lower >= 0) set_phase(root, unit, true);
  }
  explore(0);
  return outcome_;
}

// The first child goes one level down with a copy of the node, and the second takes its place.
void TriangleLp::explore(std::size_t depth) {
  if (nodes_.size() == depth + 1) nodes_.emplace_back();
  Node& node = nodes_[depth];
  Node& first = nodes_[depth + 1];
  while (true) {
    if (outcome_.work > most_work_ || !outcome_.stalled.empty() || problem_.findings.settled()) {
      outcome_.unfinished.push_back(node.part);
      return;
    }
    ++outcome_.nodes;
    if (refute(node)) {
      outcome_.proved += node.part.share;
      return;
    }
    numbers_.resize(box_.size());
    for (Variable j = 0; j < box_.size(); ++j) numbers_[j] = box_[j].clamp(node.lp.value(j));
    hunter_.look_at(*skeleton_, node.part.open, atoms_, numbers_, "neuron-split");

    const auto disjunction = choose_disjunction(node);
    const auto unit = choose_unit(node);
    if (!disjunction && !unit) {
      outcome_.stalled.push_back(node.part);
      return;
    }
    node.part.share /= 2;
    first = node;
    outcome_.work += 4 * skeleton_->pass_work() + 2.0 * node.rows * skeleton_->variables();
    if (disjunction) {
      problem_.goal.share_cases(*disjunction, first.part.open, node.part.open);
    } else if (unit) {
      const bool on = arguments_[*unit] > 0;
      set_phase(first, *unit, on);
      set_phase(node, *unit, !on);
    }
    explore(depth + 1);
  }
}

// factor · row - own column, with the row's constant moved into the range.
std::uint32_t TriangleLp::add_row(Node& node, const Row& row, double factor, std::size_t own,
                                  Interval range) {
  numbers_.assign(skeleton_->variables() + 1, 0);
  for (std::size_t j = 0; j < row.columns.size(); ++j) {
    numbers_[row.columns[j]] = factor * row.weights[j];
  }
  if (own != absent) numbers_[own] = -1;
  const double shift = factor * row.constant;
  node.lp.add_row(numbers_, {range.lower - shift, range.upper - shift});
  return node.rows++;
}

void TriangleLp::add_floor(Node& node, std::size_t unit, const Row& row) {
  node.floor_rows[unit] = add_row(node, row, 1, box_.size() + unit, {-infinity, 0});
}

// With output >= argument, an output of zero means off, and an output equal to the argument on.
void TriangleLp::set_phase(Node& node, std::size_t unit, bool on) {
  const Row row = skeleton_->row(unit);
  if (node.floor_rows[unit] == absent) add_floor(node, unit, row);
  Interval& bounds = node.part.bounds[unit];
  if (on) {
    bounds.lower = std::max(bounds.lower, 0.0);
    node.lp.narrow_row(node.floor_rows[unit], Interval::point(-row.constant));
  } else {
    bounds.upper = std::min(bounds.upper, 0.0);
    node.lp.narrow_column(box_.size() + unit, {});
  }
}

double TriangleLp::value_of(const Node& node, const Row& row) const {
  double sum = row.constant;
  for (std::size_t j = 0; j < row.columns.size(); ++j) {
    sum += row.weights[j] * node.lp.value(row.columns[j]);
  }
  return sum;
}

bool TriangleLp::add_broken_rows(Node& node) {
  const Skeleton& skeleton = *skeleton_;
  const std::uint32_t before = node.rows;
  arguments_.resize(skeleton.units().size());
  for (const Block& block : skeleton.blocks()) {
    for (std::size_t index = block.first_unit; index < block.first_unit + block.units; ++index) {
      const Unit& unit = skeleton.units()[index];
      const Row row = skeleton.row(block, index);
      const double argument = arguments_[index] = value_of(node, row);
      const double output = node.lp.value(box_.size() + index);
      const double little = negligible * unit.bounds.width();
      const double slope = chord_slope(unit);
      if (node.floor_rows[index] == absent && output < argument - little) {
        add_floor(node, index, row);
      } else if (node.chord_rows[index] == absent &&
                 output > slope * (argument - unit.bounds.lower) + little) {
        node.chord_rows[index] =
            add_row(node, row, slope, box_.size() + index, {slope * unit.bounds.lower, infinity});
      }
    }
  }
  outcome_.work += 8 * skeleton.pass_work();
  return node.rows > before;
}

bool TriangleLp::refute(Node& node) {
  const Goal& goal = problem_.goal;
  forced_.clear();
  disjunctions_.clear();
  goal.gather(0, node.part.open, forced_, disjunctions_);
  for (const std::uint32_t atom : forced_) {
    if (node.atom_rows[atom] != absent) continue;
    const std::size_t greatest = goal.on_inputs(atom) ? absent : skeleton_->variables();
    node.atom_rows[atom] = add_row(node, skeleton_->atom(atom), 1, greatest, {-infinity, 0});
  }

  // The LP stops as soon as its value is positive, and goes on if that was too early for a proof.
  double enough = 0;
  while (true) {
    if (skeleton_->variables() > 100) problem_.context.check();
    const double before = node.lp.work();
    const auto status = node.lp.solve(100 + 10 * std::size_t{node.rows}, enough);
    outcome_.work += node.lp.work() - before;
    const bool positive = node.lp.value(skeleton_->variables()) > 0;
    if ((positive || status == DualSimplex::Status::infeasible) && check_multipliers(node)) {
      return true;
    }
    if (positive && enough == 0) {
      enough = infinity;
    } else if (!add_broken_rows(node)) {
      return false;
    }
  }
}

bool TriangleLp::check_multipliers(const Node& node) {
  const Skeleton& skeleton = *skeleton_;
  const auto multiplier = [&](std::uint32_t row) {
    return row == absent ? 0 : node.lp.multiplier(row);
  };
  lagrangian_.start(skeleton, 1);
  for (const std::uint32_t atom : atoms_) {
    const double weight = multiplier(node.atom_rows[atom]);
    if (weight > 0) lagrangian_.add(0, weight, skeleton.atom(atom));
  }
  for (std::size_t unit = 0; unit < skeleton.units().size(); ++unit) {
    lagrangian_.multiplier(unit, 0) =
        multiplier(node.floor_rows[unit]) +
        chord_slope(skeleton.units()[unit]) * multiplier(node.chord_rows[unit]);
  }
  lagrangian_.run();
  outcome_.work += 4 * skeleton.pass_work();
  return lagrangian_.bound(0, box_, node.part.bounds) > 0;
}

// How far a part of the goal is from holding at the LP's solution.
double TriangleLp::distance(const Node& node, std::size_t part) const {
  const Goal::Part& what = problem_.goal.parts()[part];
  if (what.kind == Formula::Kind::atom) return value_of(node, skeleton_->atom(what.atom));
  const bool all = what.kind == Formula::Kind::all;
  double result = all ? -infinity : infinity;
  problem_.goal.for_open_children(part, node.part.open, [&](std::size_t child) {
    result =
        all ? std::max(result, distance(node, child)) : std::min(result, distance(node, child));
  });
  return result;
}

// A lone disjunction is taken apart at once, and one of several when the solution breaks it.
std::optional<std::size_t> TriangleLp::choose_disjunction(const Node& node) const {
  for (const std::uint32_t disjunction : disjunctions_) {
    if (disjunctions_.size() == 1 || distance(node, disjunction) >= 0) return disjunction;
  }
  return std::nullopt;
}

// The ReLU that the solution breaks, weighted by how much the bound leans on its chord.
std::optional<std::size_t> TriangleLp::choose_unit(const Node& node) const {
  std::optional<std::size_t> best;
  double most = 0;
  for (std::size_t unit = 0; unit < arguments_.size(); ++unit) {
    const Interval bounds = node.part.bounds[unit];
    const double excess = node.lp.value(box_.size() + unit) - std::max(arguments_[unit], 0.0);
    if (!is_open(bounds) || !(excess > negligible * bounds.width())) continue;
    const std::uint32_t chord = node.chord_rows[unit];
    const double lean = chord == absent ? 0 : std::abs(node.lp.multiplier(chord));
    const double height = -bounds.lower * bounds.upper / bounds.width();
    const double score =
        (lean + 1e-9) * std::pow(excess, 1) * std::pow(height, 0) * std::pow(bounds.width(), 0);
    if (!best || score > most) best = unit;
    most = std::max(most, score);
  }
  return best;
}

}  // namespace provenn
