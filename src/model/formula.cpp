#include "model/formula.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace provenn {

Atom negation(Atom atom) {
  for (Term& term : atom.terms) term.coefficient = -term.coefficient;
  atom.constant = -atom.constant;
  atom.strict = !atom.strict;
  return atom;
}

Formula Formula::of(Atom atom) {
  merge_terms(atom.terms);
  if (atom.terms.empty()) return constant(atom.strict ? atom.constant < 0 : atom.constant <= 0);
  Formula formula;
  formula.kind_ = Kind::atom;
  formula.atom_.push_back(std::move(atom));
  return formula;
}

Formula Formula::at_most_zero(LinearSum sum, bool strict) {
  return of({std::move(sum.terms), std::move(sum.constant), strict});
}

Formula Formula::all(std::vector<Formula> children) { return join(Kind::all, std::move(children)); }
Formula Formula::any(std::vector<Formula> children) { return join(Kind::any, std::move(children)); }

Formula Formula::join(Kind kind, std::vector<Formula> children) {
  Formula joined;
  joined.kind_ = kind;
  for (Formula& child : children) {
    if (child.kind_ == kind) {
      std::ranges::move(child.children_, std::back_inserter(joined.children_));
    } else if (child.is_true() || child.is_false()) {
      return std::move(child);
    } else {
      joined.children_.push_back(std::move(child));
    }
  }
  if (joined.children_.size() == 1) return std::move(joined.children_.front());
  return joined;
}

Formula negation(const Formula& formula) {
  if (formula.kind() == Formula::Kind::atom) return Formula::of(negation(formula.atom()));
  std::vector<Formula> children;
  children.reserve(formula.children().size());
  for (const Formula& child : formula.children()) children.push_back(negation(child));
  return formula.kind() == Formula::Kind::all ? Formula::any(std::move(children))
                                              : Formula::all(std::move(children));
}

std::map<Value, Interval> plain_bounds(const Formula& formula) {
  std::map<Value, Interval> bounds;
  if (formula.kind() == Formula::Kind::atom && formula.atom().terms.size() == 1) {
    const auto& [value, coefficient] = formula.atom().terms.front();
    const Interval end = Interval::around(-formula.atom().constant / coefficient);
    bounds[value] =
        coefficient > 0 ? Interval{-infinity, end.upper} : Interval{end.lower, infinity};
  }
  for (const Formula& child : formula.children()) {
    const std::map<Value, Interval> more = plain_bounds(child);
    if (formula.kind() == Formula::Kind::all || &child == &formula.children().front()) {
      for (const auto& [value, range] : more) {
        Interval& known = bounds.try_emplace(value, range).first->second;
        known = intersect(known, range);
      }
      continue;
    }
    for (auto& [value, range] : bounds) {
      range = more.contains(value) ? hull(range, more.at(value)) : Interval::whole();
    }
  }
  return bounds;
}

Formula replace_atoms(const Formula& formula, const std::function<Formula(const Atom&)>& replace) {
  if (formula.kind() == Formula::Kind::atom) return replace(formula.atom());
  std::vector<Formula> children;
  children.reserve(formula.children().size());
  for (const Formula& child : formula.children()) children.push_back(replace_atoms(child, replace));
  return formula.kind() == Formula::Kind::all ? Formula::all(std::move(children))
                                              : Formula::any(std::move(children));
}

}  // namespace provenn
