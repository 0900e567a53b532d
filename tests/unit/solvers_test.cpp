#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <memory>
#include <random>
#include <vector>

#include "model/evaluate.hpp"
#include "model/linear_sum.hpp"
#include "solvers/linear_program.hpp"
#include "solvers/piecewise_linear.hpp"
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

  void load(LinearProgram& solver, bool is_large) const {
    solver.reset(box, costs, is_large);
    ASSERT_EQ(solver.is_sparse(), is_large);
    for (std::size_t i = 0; i < rows.size(); ++i) solver.add_row(rows[i], ranges[i]);
  }

  std::vector<DualRow> duals(const LinearProgram& solver) const {
    std::vector<DualRow> proposed(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i)
      proposed[i] = {solver.multiplier(i), rows[i], ranges[i]};
    return proposed;
  }

  // The multipliers must prove what the solver claims: its cost, or that there is no point.
  void expect_certified(const LinearProgram& solver, bool is_feasible) const {
    Vector gains;
    double gain = 0;
    for (std::size_t j = 0; is_feasible && j < box.size(); ++j) {
      gains.push_back(-costs[j]);
      gain += gains[j] * solver.value(j);
    }
    const double bound = safe_dual_bound(gains, box, duals(solver));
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

TEST(LinearProgram, EitherSolverProposesMultipliersThatProveItsAnswer) {
  std::mt19937_64 random(2);
  int infeasible = 0;
  for (int round = 0; round < 400; ++round) {
    SCOPED_TRACE(round);
    RandomLp lp(random, 2 + random() % 8, 1 + random() % 12, round % 4 < 2);
    LinearProgram parent;
    lp.load(parent, round % 2 == 0);
    const bool is_feasible = parent.solve(1000, infinity) == LinearProgram::Status::optimal;
    infeasible += is_feasible ? 0 : 1;
    lp.expect_certified(parent, is_feasible);
    if (!is_feasible) continue;

    LinearProgram child = parent;
    lp.box[0].upper = lp.box[0].middle();
    lp.ranges[0].lower = lp.ranges[0].upper;
    child.narrow_column(0, lp.box[0]);
    child.narrow_row(0, lp.ranges[0]);
    lp.expect_certified(child, child.solve(1000, infinity) == LinearProgram::Status::optimal);
  }
  EXPECT_GT(infeasible, 40);
}

TEST(LinearProgram, ClpProposesNoFalseContradictionAtAnyScale) {
  std::mt19937_64 random(4);
  for (int round = 0; round < 1000; ++round) {
    RandomLp lp(random, 2 + random() % 8, 1 + random() % 12);
    // Powers of two keep the common point exactly.
    const int reach = round % 2 == 0 ? 45 : 160;
    const auto scale = [&] {
      return std::ldexp(1, static_cast<int>(random() % (2 * reach)) - reach);
    };
    const double all = scale();
    for (Interval& range : lp.box) range = {range.lower * all, range.upper * all};
    for (std::size_t i = 0; i < lp.rows.size(); ++i) {
      const double own = scale();
      for (double& entry : lp.rows[i]) entry *= own;
      lp.ranges[i] = {lp.ranges[i].lower * own * all, lp.ranges[i].upper * own * all};
    }
    LinearProgram solver;
    lp.load(solver, true);
    solver.solve(1000, infinity);
    ASSERT_GE(safe_dual_bound({}, lp.box, lp.duals(solver)), 0) << round;
  }
}

// Gives every variable its value at one point, so that each sum can be compared with the graph.
class ModelAtPoint final : public PiecewiseLinearModel {
 public:
  ModelAtPoint(const Graph& graph, const std::vector<Rational>& inputs, const Values& wanted,
               std::span<const Interval> differences) {
    std::vector<LinearSum> sums(inputs.size());
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = add_variable(inputs[i]);
    Context context;
    encode(graph, sums, wanted, differences, context);
  }

  Rational at(const LinearSum& sum) const {
    Rational total = sum.constant;
    for (const auto& [variable, weight] : sum.terms) total += weight * values_[variable];
    return total;
  }

  int relus = 0;

 private:
  LinearSum add_variable(const Rational& value) {
    values_.push_back(value);
    return LinearSum::of(values_.size() - 1);
  }
  LinearSum encode_extreme(const Extreme& extreme) override {
    ++relus;
    return extreme.in_terms_of(
        add_variable(std::max<Rational>(at(minus(extreme.left, extreme.right)), 0)));
  }
  LinearSum encode_curve(const Node& node, Value i) override {
    return add_variable(at(sum_of(node.left[i])) * at(sum_of(node.right[i])));
  }

  std::vector<Rational> values_;
};

TEST(PiecewiseLinearModel, EqualsItsGraphWithAndWithoutKnownPhases) {
  std::mt19937_64 random(5);
  const auto small = [&] { return static_cast<double>(random() % 7) - 3; };
  int relus = 0;
  for (int round = 0; round < 300; ++round) {
    Graph graph;
    graph.add_inputs(2);
    const Value divisor = graph.add_constants(Coefficients(Vector{3, small()})).front();
    const auto any = [&] { return static_cast<Value>(random() % graph.value_count()); };
    for (int node = 0; node < 6; ++node) {
      const Values pair{any(), any()};
      graph.add_linear(std::make_shared<Coefficients>(Vector{small(), small()}), pair);
      const Operation operation =
          std::array{Operation::add,    Operation::subtract, Operation::multiply,
                     Operation::divide, Operation::maximum,  Operation::minimum}[random() % 6];
      graph.add_binary(operation, {any()}, {operation == Operation::divide ? divisor : any()});
    }
    const std::vector<Rational> inputs{small(), small() / 2};
    Context context;
    const auto expected = evaluate(graph, std::span(inputs), context);
    std::vector<Interval> differences(graph.value_count(), Interval::whole());
    for (const Node& node : graph.nodes()) {
      if (node.right.empty() || random() % 2 == 0) continue;
      differences[node.first] =
          Interval::around(*expected[node.left[0]] - *expected[node.right[0]]);
    }
    const Values wanted{any(), any(), static_cast<Value>(graph.value_count() - 1)};
    const ModelAtPoint model(graph, inputs, wanted, differences);
    for (const Value value : wanted)
      ASSERT_EQ(model.at(model.sum_of(value)), *expected[value]) << round;
    relus += model.relus;
  }
  EXPECT_GT(relus, 50);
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
