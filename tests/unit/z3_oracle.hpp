#pragma once

#include <gtest/gtest.h>
#include <z3++.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/formula.hpp"

namespace provenn {

/// A graph without smooth functions, in Z3's exact arithmetic.
class Oracle {
 public:
  /// `is_integer` is as a query has it.
  explicit Oracle(const Graph& graph, const std::vector<bool>& is_integer = {}) {
    for (const Node& node : graph.nodes()) {
      for (std::size_t i = 0; i < node.size; ++i) values_.push_back(encode(node, i));
    }
    for (std::size_t i = 0; i < is_integer.size(); ++i) {
      const z3::expr whole = z3_.int_const(("whole" + std::to_string(i)).c_str());
      if (is_integer[i]) integers_ = integers_ && values_[graph.inputs()[i]] == z3::to_real(whole);
    }
  }

  /// Whether the formula can hold, also if it has products. Nothing if a fixed amount of work does
  /// not tell.
  std::optional<bool> satisfiable_with_products(const Formula& formula) {
    z3::solver solver = z3::tactic(z3_, "qfnra-nlsat").mk_solver();
    solver.set("rlimit", 200'000U);
    solver.add(encode(formula));
    const z3::check_result result = solver.check();
    return result == z3::unknown ? std::nullopt : std::optional(result == z3::sat);
  }

  bool satisfiable(const Formula& formula) {
    z3::solver solver(z3_, z3::solver::simple());
    solver.add(encode(formula) && integers_);
    const z3::check_result result = solver.check();
    EXPECT_NE(result, z3::unknown);
    return result == z3::sat;
  }

  /// The least value of a sum where the formula holds; nothing if it is not attained.
  std::optional<Rational> minimum(const std::vector<Term>& terms, const Formula& formula) {
    z3::optimize optimizer(z3_);
    optimizer.add(encode(formula) && integers_);
    const auto objective = optimizer.minimize(sum(terms));
    std::string text;
    if (optimizer.check() != z3::sat || !optimizer.lower(objective).is_numeral(text)) return {};
    return Rational(text);
  }

  bool holds_at(const Formula& formula, const Graph& graph, const std::vector<Rational>& inputs) {
    z3::expr_vector names(z3_);
    z3::expr_vector numbers(z3_);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      names.push_back(values_[graph.inputs()[i]]);
      numbers.push_back(number(inputs[i]));
    }
    return encode(formula).substitute(names, numbers).simplify().is_true();
  }

 private:
  z3::expr number(const Rational& value) { return z3_.real_val(value.get_str().c_str()); }

  z3::expr sum(const std::vector<Term>& terms) {
    z3::expr total = number(0);
    for (const Term& term : terms) total = total + number(term.coefficient) * values_[term.value];
    return total;
  }

  z3::expr encode(const Node& node, std::size_t i) {
    const auto left = [&] { return values_[node.left[i]]; };
    const auto right = [&] { return values_[node.right[i]]; };
    switch (node.operation) {
      case Operation::input:
        return z3_.real_const(std::to_string(values_.size()).c_str());
      case Operation::constant:
        return number(node.coefficients->exact(i));
      case Operation::linear: {
        std::vector<Term> terms;
        terms.reserve(node.left.size());
        for (std::size_t k = 0; k < node.left.size(); ++k) {
          terms.push_back({node.left[k], node.coefficients->exact(i * node.left.size() + k)});
        }
        return sum(terms);
      }
      case Operation::add:
        return left() + right();
      case Operation::subtract:
        return left() - right();
      case Operation::multiply:
        return left() * right();
      case Operation::divide:
        return left() / right();
      case Operation::maximum:
        return z3::ite(left() > right(), left(), right());
      case Operation::minimum:
        return z3::ite(left() < right(), left(), right());
      case Operation::matrix_product:
      case Operation::log_add:
      case Operation::function:
        return staircase(node.function->name, left());
    }
    throw std::invalid_argument("the oracle knows no such operation");
  }

  z3::expr staircase(std::string_view name, const z3::expr& x) {
    const auto floor = [&](const z3::expr& y) {
      return z3::to_real(z3::expr(z3_, Z3_mk_real2int(z3_, y)));
    };
    z3::expr step = z3::ite(x > 0, number(1), number(0));
    if (name == "step") return step;
    if (name == "sign") return z3::ite(x < 0, number(-1), step);
    if (name == "floor") return floor(x);
    if (name == "trunc") return z3::ite(x < 0, -floor(-x), floor(x));
    if (name == "round") {
      const z3::expr raised = x + number(Rational(1, 2));
      return z3::ite(floor(raised) == raised, 2 * floor(raised / 2), floor(raised));
    }
    throw std::invalid_argument("the oracle knows no smooth function");
  }

  z3::expr encode(const Formula& formula) {
    if (formula.kind() == Formula::Kind::atom) {
      const z3::expr total = sum(formula.atom().terms) + number(formula.atom().constant);
      return formula.atom().strict ? total < 0 : total <= 0;
    }
    z3::expr_vector children(z3_);
    for (const Formula& child : formula.children()) children.push_back(encode(child));
    return formula.kind() == Formula::Kind::all ? z3::mk_and(children) : z3::mk_or(children);
  }

  z3::context z3_;
  z3::expr integers_ = z3_.bool_val(true);
  std::vector<z3::expr> values_;
};

}  // namespace provenn
