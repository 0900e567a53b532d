#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <random>
#include <vector>

#include "model/linear_sum.hpp"
#include "solvers/dual_simplex.hpp"
#include "solvers/safe_dual_bound.hpp"

namespace provenn {
namespace {

using Vector = std::vector<double>;

// Minimise costs · x on a box. The rows' ranges hold a common point, unless they are `shifted`.
struct RandomLp {
  RandomLp(std::mt19937_64& random, std::size_t columns, std::size_t count, bool shifted = false) {
    std::normal_distribution<double> normal;
    Vector point;
    for (std::size_t j = 0; j < columns; ++j) {
      point.push_back(normal(random));
      box.push_back({point[j] - std::abs(normal(random)), point[j] + std::abs(normal(random))});
      costs.push_back(normal(random));
    }
    for (std::size_t i = 0; i < count; ++i) {
      double value = shifted ? 3 * normal(random) : 0;
      for (const double x : point) {
        if (rows.size() == i) rows.emplace_back();
        rows[i].push_back(random() % 3 == 0 ? 0 : normal(random));
        value += rows[i].back() * x;
      }
      ranges.push_back({random() % 2 == 0 ? -infinity : value - 0.1, value + 0.1});
    }
  }

  template <typename Solver>
  void load(Solver& solver) const {
    solver.reset(box, costs);
    for (std::size_t i = 0; i < rows.size(); ++i) solver.add_row(rows[i], ranges[i]);
  }

  // The multipliers must prove what the solver claims: its cost, or that there is no point.
  template <typename Solver>
  void expect_certified(const Solver& solver, bool is_feasible) const {
    std::vector<DualRow> duals;
    duals.reserve(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i)
      duals.push_back({solver.multiplier(i), rows[i], ranges[i]});
    Vector gains;
    double gain = 0;
    for (std::size_t j = 0; is_feasible && j < box.size(); ++j) {
      gains.push_back(-costs[j]);
      gain += gains[j] * solver.value(j);
    }
    const double bound = safe_dual_bound(gains, box, duals);
    EXPECT_TRUE(is_feasible ? std::abs(bound - gain) < 1e-6 : bound < 0) << bound << " " << gain;
  }

  std::vector<Interval> box;
  Vector costs;
  std::vector<Vector> rows;
  std::vector<Interval> ranges;
};

Rational exact_dual_bound(const Vector& objective, const std::vector<Interval>& box,
                          const std::vector<DualRow>& rows) {
  Rational bound;
  std::vector<Rational> residuals(objective.begin(), objective.end());
  for (const auto& [multiplier, coefficients, range] : rows) {
    bound += Rational(multiplier) * (multiplier > 0 ? range.upper : range.lower);
    for (std::size_t j = 0; j < coefficients.size(); ++j)
      residuals[j] -= Rational(multiplier) * coefficients[j];
  }
  for (std::size_t j = 0; j < box.size(); ++j)
    bound += residuals[j] * (residuals[j] > 0 ? box[j].upper : box[j].lower);
  return bound;
}

TEST(SafeDualBound, IsAboveTheExactOneThroughCancellationUnderflowAndOverflow) {
  std::mt19937_64 random(1);
  int finite = 0;
  for (int round = 0; round < 4000; ++round) {
    // Each kind of number has its own scale, so that products underflow where their factors do not.
    const auto numbers = [&](std::size_t count) {
      const int exponent = round % 2 == 0 ? 0 : static_cast<int>(random() % 1400) - 800;
      Vector drawn(count);
      for (double& x : drawn) x = std::ldexp(std::normal_distribution<double>()(random), exponent);
      return drawn;
    };
    const std::size_t columns = 1 + random() % 4;
    std::vector<Interval> box;
    for (const double end : numbers(columns)) box.push_back({-std::abs(end) / 3, std::abs(end)});
    const std::vector<Vector> coefficients{numbers(columns), numbers(columns - 1)};
    const Vector multipliers = numbers(2);
    std::vector<DualRow> rows;
    Vector objective(columns);
    for (std::size_t i = 0; i < 2; ++i) {
      const double end = round % 3 == 0 ? 0 : std::abs(numbers(1)[0]);
      rows.push_back({multipliers[i], coefficients[i], {-end, end}});
      for (std::size_t j = 0; j < coefficients[i].size(); ++j)
        objective[j] += multipliers[i] * coefficients[i][j];
    }
    const double bound = safe_dual_bound(objective, box, rows);
    if (bound == infinity || !std::isfinite(multipliers[0] * rows[0].range.upper) ||
        !std::isfinite(multipliers[1] * rows[1].range.upper)) {
      continue;
    }
    ++finite;
    ASSERT_GE(Rational(bound), exact_dual_bound(objective, box, rows)) << round;
  }
  EXPECT_GT(finite, 3500);
}

TEST(SafeDualBound, LeavesOutRowsThatSayNothing) {
  const Vector one{1};
  const std::vector<Interval> box{{0, 2}};
  for (const double multiplier : {-1.0, infinity, std::nan("")}) {
    const std::vector<DualRow> rows{{multiplier, one, {-infinity, 1}}};
    EXPECT_NEAR(safe_dual_bound(one, box, rows), 2, 1e-12);
  }
  EXPECT_EQ(safe_dual_bound(one, std::vector{Interval::whole()}, {}), infinity);
}

TEST(DualSimplex, ProposesMultipliersThatProveItsAnswer) {
  std::mt19937_64 random(2);
  int infeasible = 0;
  for (int round = 0; round < 200; ++round) {
    const RandomLp lp(random, 2 + random() % 8, 1 + random() % 12, round % 2 == 0);
    DualSimplex simplex;
    lp.load(simplex);
    const bool is_feasible = simplex.solve(1000) == DualSimplex::Status::optimal;
    infeasible += is_feasible ? 0 : 1;
    lp.expect_certified(simplex, is_feasible);
  }
  EXPECT_GT(infeasible, 20);
}

TEST(LinearSum, AddsAsAMapDoesAndStaysMerged) {
  std::mt19937_64 random(3);
  const auto small = [&] { return Rational(static_cast<int>(random() % 5) - 2); };
  LinearSum sum;
  std::map<Value, Rational> expected;
  for (int round = 0; round < 2000; ++round) {
    LinearSum more;
    for (auto count = random() % 5; count > 0; --count)
      more.terms.push_back({static_cast<Value>(random() % 12), small()});
    const Rational factor = small();
    for (const auto& [value, coefficient] : more.terms) expected[value] += factor * coefficient;
    merge_terms(more.terms);
    sum.add(factor, more);
    if (round % 7 == 0) {
      sum.scale(factor);
      for (auto& [value, coefficient] : expected) coefficient *= factor;
    }
    std::vector<Term> terms;
    for (const auto& [value, coefficient] : expected) {
      if (coefficient != 0) terms.push_back({value, coefficient});
    }
    ASSERT_TRUE(sum.terms == terms) << round;
  }
}

}  // namespace
}  // namespace provenn
