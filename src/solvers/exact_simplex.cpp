#include "solvers/exact_simplex.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

namespace provenn {
namespace {

constexpr std::size_t no_variable = -1;
// A product and a sum of rationals take as long as this many of doubles, for each word of a factor.
constexpr double work_per_word = 1000;

Perturbed operator-(const Perturbed& a, const Perturbed& b) {
  return {a.real - b.real, a.delta - b.delta};
}

void add_multiple(Perturbed& target, const Rational& factor, const Perturbed& source) {
  if (factor == 0) return;
  target.real += factor * source.real;
  if (source.delta != 0) target.delta += factor * source.delta;
}

}  // namespace

ExactSimplex::ExactSimplex(const std::vector<Rational>& start) : bounds_(start.size()) {
  values_.reserve(start.size());
  for (const Rational& value : start) {
    nonbasic_.push_back(values_.size());
    values_.push_back({value, 0});
  }
}

std::size_t ExactSimplex::define(const std::vector<Term>& terms) {
  std::vector<Rational>& row = tableau_.emplace_back(nonbasic_.size());
  Perturbed sum;
  for (const auto& [variable, coefficient] : terms) {
    assert(variable < nonbasic_.size() && nonbasic_[variable] == variable);
    row[variable] = coefficient;
    add_multiple(sum, coefficient, values_[variable]);
  }
  basic_.push_back(values_.size());
  values_.push_back(sum);
  bounds_.emplace_back();
  return basic_.back();
}

void ExactSimplex::bound_below(std::size_t variable, const Perturbed& bound) {
  auto& lower = bounds_[variable].lower;
  if (lower && !(*lower < bound)) return;
  trail_.emplace_back(variable, bounds_[variable]);
  lower = bound;
}

void ExactSimplex::bound_above(std::size_t variable, const Perturbed& bound) {
  auto& upper = bounds_[variable].upper;
  if (upper && !(bound < *upper)) return;
  trail_.emplace_back(variable, bounds_[variable]);
  upper = bound;
}

void ExactSimplex::undo(std::size_t mark) {
  for (; trail_.size() > mark; trail_.pop_back()) {
    bounds_[trail_.back().first] = std::move(trail_.back().second);
  }
}

const Perturbed* ExactSimplex::broken_bound(std::size_t variable) const {
  const auto& [lower, upper] = bounds_[variable];
  if (lower && values_[variable] < *lower) return &*lower;
  if (upper && *upper < values_[variable]) return &*upper;
  return nullptr;
}

void ExactSimplex::move(std::size_t column, const Perturbed& change) {
  add_multiple(values_[nonbasic_[column]], 1, change);
  for (std::size_t i = 0; i < basic_.size(); ++i) {
    add_multiple(values_[basic_[i]], tableau_[i][column], change);
  }
}

void ExactSimplex::pivot(std::size_t row, std::size_t column, Context& context) {
  std::vector<Rational>& solved = tableau_[row];
  const Rational inverse = 1 / solved[column];
  for (Rational& entry : solved) entry *= -inverse;
  solved[column] = inverse;
  for (std::size_t i = 0; i < basic_.size(); ++i) {
    if (i == row || tableau_[i][column] == 0) continue;
    context.check();
    const Rational factor = std::exchange(tableau_[i][column], 0);
    for (std::size_t j = 0; j < solved.size(); ++j) {
      if (solved[j] == 0) continue;
      tableau_[i][j] += factor * solved[j];
      work_ += work_per_word * static_cast<double>(mpz_size(solved[j].get_num_mpz_t()));
    }
  }
  std::swap(basic_[row], nonbasic_[column]);
}

// Each step takes the first basic variable that breaks a bound, and the first other one that can
// move it there; by Bland's rule, that cannot cycle. If none can, every variable of the row is at
// the bound that helps most, and the row itself is the conflict.
bool ExactSimplex::check(Context& context) {
  const auto crossed = [](const Bounds& b) { return b.lower && b.upper && *b.upper < *b.lower; };
  conflict_.clear();
  if (std::ranges::any_of(bounds_, crossed)) return false;
  for (std::size_t j = 0; j < nonbasic_.size(); ++j) {
    if (const Perturbed* bound = broken_bound(nonbasic_[j])) {
      move(j, *bound - values_[nonbasic_[j]]);
    }
  }

  while (true) {
    context.check();
    std::size_t row = no_variable;
    for (std::size_t i = 0; i < basic_.size(); ++i) {
      if ((row == no_variable || basic_[i] < basic_[row]) && broken_bound(basic_[i]) != nullptr)
        row = i;
    }
    if (row == no_variable) return true;

    const Perturbed needed = *broken_bound(basic_[row]) - values_[basic_[row]];
    const int direction = Perturbed{} < needed ? 1 : -1;
    std::size_t column = no_variable;
    for (std::size_t j = 0; j < nonbasic_.size(); ++j) {
      const int way = direction * sgn(tableau_[row][j]);
      const auto& [lower, upper] = bounds_[nonbasic_[j]];
      const Perturbed& value = values_[nonbasic_[j]];
      const bool has_room =
          (way > 0 && (!upper || value < *upper)) || (way < 0 && (!lower || *lower < value));
      if (has_room && (column == no_variable || nonbasic_[j] < nonbasic_[column])) column = j;
    }
    if (column == no_variable) {
      conflict_.push_back({static_cast<Value>(basic_[row]), -direction});
      for (std::size_t j = 0; j < nonbasic_.size(); ++j) {
        const Rational& entry = tableau_[row][j];
        if (entry != 0) conflict_.push_back({static_cast<Value>(nonbasic_[j]), direction * entry});
      }
      return false;
    }

    const Rational& entry = tableau_[row][column];
    move(column, {needed.real / entry, needed.delta / entry});
    pivot(row, column, context);
  }
}

}  // namespace provenn
