#include "systems/domains/star_set.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "bounds/condense.hpp"
#include "bounds/goal.hpp"

namespace provenn::systems::polytopes {
namespace {

// A star set whose units are still being defined, one after the other.
struct Part {
  Polytope domain;
  std::vector<AffineForm> variables{};  // Those of the skeleton that are defined so far.
  std::size_t cuts = 0;
  std::vector<std::uint32_t> pending{};  // Parts of the guard that are still to be imposed.
};

class Splitter {
 public:
  Splitter(const Skeleton& skeleton, const Goal& guard, std::size_t most_cuts, WorkMeter& meter)
      : skeleton_(skeleton), guard_(guard), most_cuts_(most_cuts), meter_(meter) {}

  // The skeleton's atoms are those of the guard, and then the outputs.
  std::vector<StarSet> split(const Polytope& inputs, const Box& ranges, const Goal::Open& open) {
    const std::vector<bool> needed = find_needed();
    stack_.push_back({.domain = inputs, .pending = {0}});
    for (std::size_t i = 0; i < inputs.dimension(); ++i) {
      stack_.back().variables.push_back({unit_vector(i + 1, i)});
    }
    std::vector<StarSet> stars;
    while (!stack_.empty()) {
      Part part = std::move(stack_.back());
      stack_.pop_back();
      bool feasible = true;
      while (feasible && part.variables.size() < skeleton_.variables()) {
        if (needed[part.variables.size()]) {
          feasible = define_unit(part);
        } else {
          part.variables.emplace_back();
        }
      }
      if (!feasible || !impose_guard(part, open)) continue;
      std::vector<AffineForm> outputs;
      for (std::size_t atom = guard_.atoms().size(); atom < skeleton_.atoms(); ++atom) {
        outputs.push_back(substitute(skeleton_.atom(atom), part));
      }
      stars.push_back({std::move(part.domain), std::move(outputs), ranges});
    }
    return stars;
  }

 private:
  std::vector<bool> find_needed() const {
    std::vector<bool> needed(skeleton_.variables());
    const auto mark = [&](const Row& row) {
      for (std::size_t j = 0; j < row.columns.size(); ++j) {
        if (row.weights[j] != 0) needed[row.columns[j]] = true;
      }
    };
    for (std::size_t atom = 0; atom < skeleton_.atoms(); ++atom) mark(skeleton_.atom(atom));
    for (std::size_t unit = skeleton_.units().size(); unit-- > 0;) {
      if (needed[skeleton_.inputs() + unit]) mark(skeleton_.row(unit));
    }
    return needed;
  }

  static AffineForm substitute(const Row& row, const Part& part) {
    Vector factors(part.variables.size());
    for (std::size_t j = 0; j < row.columns.size(); ++j) factors[row.columns[j]] = row.weights[j];
    AffineForm sum = combine(factors, part.variables, part.domain.box);
    const Interval offset = sum.offset() + Interval::ball(row.constant, row.error);
    return {std::move(sum.weights), offset.middle(), offset.radius()};
  }

  // Gives the next unit its value. False if the part turns out to be empty.
  bool define_unit(Part& part) {
    const std::size_t index = part.variables.size() - skeleton_.inputs();
    const Unit& unit = skeleton_.units()[index];
    AffineForm argument = substitute(skeleton_.row(index), part);
    const Interval reach = Maximiser(part.domain, meter_).range(argument.weights);
    if (reach.empty()) return false;
    const Interval bounds = intersect(unit.bounds, reach + argument.offset());
    if (bounds.empty()) return false;

    // A sliver on one side of zero, as rounding leaves on a face, goes into the error.
    const double sliver = 1e-9 * bounds.width() + 4 * argument.error;
    if (unit.function != nullptr) {
      const Lines lines = relax(*unit.function, bounds);
      add_relaxed(part, argument, unit.function->enclose(bounds), lines);
    } else if (bounds.upper <= sliver) {
      part.variables.push_back({.error = std::max(bounds.upper, 0.0)});
    } else if (bounds.lower >= -sliver) {
      argument.error = (Interval::point(argument.error) - min(bounds, {})).upper;
      part.variables.push_back(std::move(argument));
    } else if (part.cuts == most_cuts_) {
      Lines lines{.lower = {1, 0}, .upper = relax_relu(bounds).upper};
      lines.upper.offset += rounding_share(1) * lines.upper.offset + underflow_allowance;
      add_relaxed(part, argument, {0, bounds.upper}, lines);
    } else {
      ++part.cuts;
      Part& off = stack_.emplace_back(part);
      off.domain.slabs.push_back(argument.preimage({-infinity, 0}));
      off.variables.emplace_back();
      part.domain.slabs.push_back(argument.preimage({0, infinity}));
      part.variables.push_back(std::move(argument));
    }
    return true;
  }

  static void add_relaxed(Part& part, const AffineForm& argument, Interval range,
                          const Lines& lines) {
    Polytope& domain = part.domain;
    domain.box.push_back(range);
    const std::vector<AffineForm> terms{{unit_vector(domain.dimension(), domain.dimension() - 1)},
                                        argument};
    const auto add_line = [&](double slope, Interval offsets) {
      domain.slabs.push_back(combine(Vector{1, -slope}, terms, domain.box).preimage(offsets));
    };
    add_line(lines.lower.slope, {lines.lower.offset, infinity});
    add_line(lines.upper.slope, {-infinity, lines.upper.offset});
    part.variables.push_back(terms.front());
  }

  // Each case of a disjunction goes on the stack. A strict atom is taken with its boundary.
  bool impose_guard(Part& part, const Goal::Open& open) {
    while (!part.pending.empty()) {
      const std::uint32_t next = part.pending.back();
      part.pending.pop_back();
      if (open[next] == 0) return false;
      const Goal::Part& what = guard_.parts()[next];
      if (what.kind == Formula::Kind::any) {
        guard_.for_open_children(next, open, [&](std::uint32_t child) {
          stack_.emplace_back(part).pending.push_back(child);
        });
        return false;
      }
      if (what.kind == Formula::Kind::all) {
        for (std::uint32_t child = next + 1; child < what.end; child = guard_.parts()[child].end) {
          part.pending.push_back(child);
        }
        continue;
      }
      Slab slab = substitute(skeleton_.atom(what.atom), part).preimage({-infinity, 0});
      const Interval reach = Maximiser(part.domain, meter_).range(slab.normal);
      if (intersect(reach, slab.range).empty()) return false;
      if (reach.upper > slab.range.upper) part.domain.slabs.push_back(std::move(slab));
    }
    return true;
  }

  const Skeleton& skeleton_;
  const Goal& guard_;
  std::size_t most_cuts_;
  WorkMeter& meter_;
  std::vector<Part> stack_;
};

}  // namespace

AffineForm combine(std::span<const double> factors, std::span<const AffineForm> terms,
                   const Box& box) {
  AffineForm sum{Vector(box.size())};
  double size = 0;
  for (std::size_t i = 0; i < factors.size(); ++i) {
    if (factors[i] == 0) continue;
    const AffineForm& term = terms[i];
    add_scaled(sum.weights, factors[i], term.weights);
    sum.constant += factors[i] * term.constant;
    sum.error += std::abs(factors[i]) * term.error;
    double term_size = std::abs(term.constant) + term.error;
    for (std::size_t j = 0; j < term.weights.size(); ++j) {
      term_size += std::abs(term.weights[j]) * box[j].magnitude();
    }
    size += std::abs(factors[i]) * term_size;
  }
  sum.error += rounding_share(factors.size() + 2) * size + underflow_allowance;
  return sum;
}

StarSet StarSet::identity(const Polytope& polytope) {
  StarSet star{.domain = polytope, .ranges = polytope.box};
  for (std::size_t i = 0; i < polytope.dimension(); ++i) {
    star.outputs.push_back({unit_vector(i + 1, i)});
  }
  return star;
}

void StarSet::restrict(const Box& box) {
  for (std::size_t i = 0; i < box.size(); ++i) {
    if (hull(box[i], ranges[i]) == box[i]) continue;
    ranges[i] = intersect(ranges[i], box[i]);
    domain.slabs.push_back(outputs[i].preimage(box[i]));
  }
}

Support StarSet::support(const Vector& direction, Maximiser& maximiser) const {
  const AffineForm objective = combine(direction, outputs, domain.box);
  const Support found = maximiser.maximise(objective.weights);
  if (found.is_empty()) return {.point = outputs_at(found.point)};
  return {(Interval::point(found.bound) + objective.offset()).upper, outputs_at(found.point)};
}

double StarSet::reach(const Vector& direction, Maximiser& maximiser, double enough) const {
  const AffineForm objective = combine(direction, outputs, domain.box);
  const double found = maximiser.bound(objective.weights, enough - objective.constant);
  return found == -infinity ? found : (Interval::point(found) + objective.offset()).upper;
}

Vector StarSet::outputs_at(std::span<const double> point) const {
  Vector values;
  values.reserve(outputs.size());
  for (const AffineForm& output : outputs) values.push_back(output.at(point));
  return values;
}

std::optional<std::vector<StarSet>> split_into_stars(const Graph& graph, const Polytope& inputs,
                                                     const Formula& guard, const Values& outputs,
                                                     std::size_t most_cuts, WorkMeter& meter) {
  const Goal goal(guard, std::vector<bool>(graph.value_count()));
  std::vector<Atom> atoms = goal.atoms();
  for (const Value output : outputs) atoms.push_back({{{output, 1}}, 0});
  std::vector<std::size_t> free(inputs.dimension());
  std::iota(free.begin(), free.end(), 0);
  const auto condensed = condense(graph, inputs.box, free, atoms, meter.context);
  if (!condensed) return std::nullopt;

  Box ranges;
  for (const Value output : outputs) ranges.push_back(condensed->ranges[output]);
  return Splitter(condensed->skeleton, goal, most_cuts, meter)
      .split(inputs, ranges, goal.open_within(condensed->ranges));
}

}  // namespace provenn::systems::polytopes
