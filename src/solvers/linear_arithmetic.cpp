#include "solvers/linear_arithmetic.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "solvers/exact_simplex.hpp"

namespace provenn {
namespace {

// Solves the atoms that must hold, and branches only on a disjunction that the solution breaks.
class CaseSearch {
 public:
  CaseSearch(const Formula& formula, const std::vector<Rational>& start, Context& context)
      : simplex_(start), context_(context) {
    declare(formula);
    assume(formula);
  }

  bool solve() {
    struct Choice {
      const Formula* disjunction;
      std::size_t tried, mark, pending;
    };
    std::vector<Choice> choices;
    while (true) {
      if (simplex_.check(context_)) {
        // A disjunction whose case is chosen can fail only through a later one inside that case.
        const auto broken = std::ranges::find_if(pending_, [&](const Formula* disjunction) {
          return !holds(*disjunction) &&
                 std::ranges::find(choices, disjunction, &Choice::disjunction) == choices.end();
        });
        if (broken == pending_.end()) return true;
        choices.push_back({*broken, 0, simplex_.mark(), pending_.size()});
      }
      while (!choices.empty() &&
             choices.back().tried == choices.back().disjunction->children().size()) {
        choices.pop_back();
      }
      if (choices.empty()) return false;
      Choice& choice = choices.back();
      simplex_.undo(choice.mark);
      pending_.resize(choice.pending);
      assume(choice.disjunction->children()[choice.tried++]);
    }
  }

  double work() const { return simplex_.work(); }

  // Takes δ as a power of two so small that every atom that holds for an infinitesimal still does.
  std::vector<Rational> point(std::size_t variables) const {
    Rational delta(1, 1024);
    for (const auto& [atom, bound] : bounds_) {
      const Perturbed& value = simplex_.value(bound.variable);
      const Rational distance = abs(value.real - bound.limit.real);
      const Rational drift = abs(value.delta - bound.limit.delta);
      while (distance != 0 && drift * delta >= distance) delta /= 2;
    }
    std::vector<Rational> values;
    values.reserve(variables);
    for (std::size_t i = 0; i < variables; ++i) {
      values.emplace_back(simplex_.value(i).real + simplex_.value(i).delta * delta);
    }
    return values;
  }

 private:
  struct Bound {
    std::size_t variable = 0;
    bool above = true;
    Perturbed limit;
  };

  // Atoms that differ only in scale and constant become bounds on one variable.
  void declare(const Formula& formula) {
    for (const Formula& child : formula.children()) declare(child);
    if (formula.kind() != Formula::Kind::atom) return;
    context_.check();
    const Atom& atom = formula.atom();
    const Rational& scale = atom.terms.front().coefficient;
    std::size_t variable = atom.terms.front().value;
    if (atom.terms.size() > 1) {
      std::vector<Term> terms = atom.terms;
      for (Term& term : terms) term.coefficient /= scale;
      const auto [known, added] = forms_.try_emplace(std::move(terms));
      if (added) known->second = simplex_.define(known->first);
      variable = known->second;
    }
    Bound& bound = bounds_[&atom];
    bound.variable = variable;
    bound.above = scale > 0;
    bound.limit.real = -atom.constant / scale;
    if (atom.strict) bound.limit.delta = -sgn(scale);
  }

  void assume(const Formula& formula) {
    if (formula.kind() == Formula::Kind::any) {
      pending_.push_back(&formula);
    } else if (formula.kind() == Formula::Kind::all) {
      for (const Formula& child : formula.children()) assume(child);
    } else if (const Bound& bound = bounds_.at(&formula.atom()); bound.above) {
      simplex_.bound_above(bound.variable, bound.limit);
    } else {
      simplex_.bound_below(bound.variable, bound.limit);
    }
  }

  bool holds(const Formula& formula) const {
    const auto child_holds = [&](const Formula& child) { return holds(child); };
    if (formula.kind() == Formula::Kind::all) {
      return std::ranges::all_of(formula.children(), child_holds);
    }
    if (formula.kind() == Formula::Kind::any) {
      return std::ranges::any_of(formula.children(), child_holds);
    }
    const Bound& bound = bounds_.at(&formula.atom());
    const Perturbed& value = simplex_.value(bound.variable);
    return !(bound.above ? bound.limit < value : value < bound.limit);
  }

  ExactSimplex simplex_;
  Context& context_;
  std::map<std::vector<Term>, std::size_t> forms_;
  std::unordered_map<const Atom*, Bound> bounds_;
  std::vector<const Formula*> pending_;
};

}  // namespace

std::optional<std::vector<Rational>> satisfy(const Formula& formula,
                                             const std::vector<Rational>& start, Context& context,
                                             double* work) {
  CaseSearch search(formula, start, context);
  const bool is_satisfiable = search.solve();
  if (work != nullptr) *work += search.work();
  if (!is_satisfiable) return std::nullopt;
  return search.point(start.size());
}

}  // namespace provenn
