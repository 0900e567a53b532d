#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "formats/s_expression.hpp"
#include "formats/vnnlib.hpp"
#include "model/evaluate.hpp"
#include "provenn/error.hpp"

namespace provenn {
namespace {

constexpr std::string_view version_1 =
    "(declare-const X_0 Real) (declare-const X_1 Real)\n"
    "(declare-const Y_0 Real) (declare-const Y_1 Real)\n";

constexpr std::string_view two_copies =
    "(vnnlib-version <2.0>)\n"
    "(declare-network f (declare-input X real [2]) (declare-output Y real [1, 2]))\n"
    "(declare-network g (equal-to f) (declare-input U Real [2,1]) (declare-output V real [2]))\n";

Question read(std::string_view declarations, std::string_view rest) {
  NetworkCache network(PROVENN_SOURCE_FOLDER "/examples/braking.nnet", NnetScaling::automatic);
  Context context;
  return read_vnnlib(fmt::format("{}{}", declarations, rest), "spec", {{"", &network}}, context);
}

std::string error_of(std::string_view declarations, std::string_view rest) {
  try {
    read(declarations, rest);
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

bool is_met(const Formula& formula, const std::vector<std::optional<Rational>>& values) {
  const auto met = [&](const Formula& child) { return is_met(child, values); };
  if (formula.kind() == Formula::Kind::all) return std::ranges::all_of(formula.children(), met);
  if (formula.kind() == Formula::Kind::any) return std::ranges::any_of(formula.children(), met);
  Rational sum = formula.atom().constant;
  for (const Term& term : formula.atom().terms) sum += term.coefficient * *values[term.value];
  return formula.atom().strict ? sum < 0 : sum <= 0;
}

bool is_met_at(const Question& question, const std::vector<Rational>& inputs) {
  Context context;
  return is_met(question.query.violation,
                evaluate(*question.query.graph, std::span(inputs), context));
}

TEST(Vnnlib, ConditionsMeanWhatTheyDoInSmtLib) {
  using R = const Rational&;
  const std::vector<std::pair<const char*, bool (*)(R, R)>> cases{
      {"(< X_0 X_1 1)", [](R x, R y) { return x < y && y < 1; }},
      {"(>= 1 X_0 X_1 -.5)", [](R x, R y) { return 1 >= x && x >= y && 2 * y >= -1; }},
      {"(= X_0 (- X_1) 5e-1)", [](R x, R y) { return x == -y && 2 * x == 1; }},
      {"(distinct X_0 0 X_1)", [](R x, R y) { return x != 0 && y != 0 && x != y; }},
      {"(not (or (> X_0 0) (not (<= X_1 0))))", [](R x, R y) { return x <= 0 && y <= 0; }},
      {"(=> (> X_0 0) (> X_1 0) (> X_0 X_1))", [](R x, R y) { return x <= 0 || y <= 0 || x > y; }},
      {"(<= (- 1 X_0 X_1) (/ X_0 4 0.5))", [](R x, R y) { return 1 - x - y <= x / 2; }},
      {"(= (* 0.1 3 X_0) (* (+ X_1 X_1) 0.15 2))", [](R x, R y) { return x == 2 * y; }},
      {"(> (* (+ X_0 1) -2 X_1 X_1) -1)", [](R x, R y) { return (x + 1) * -2 * y * y > -1; }},
      {"(or false (and true (< X_0 X_0)) (> X_1 1))", [](R, R y) { return y > 1; }},
  };
  for (const auto& [condition, meaning] : cases) {
    const Question question = read(version_1, fmt::format("(assert {})", condition));
    for (Rational x = -2; x <= 2; x += 0.5) {
      for (Rational y = -2; y <= 2; y += 0.5) {
        EXPECT_EQ(is_met_at(question, {x, y}), meaning(x, y)) << condition << x << ' ' << y;
      }
    }
  }
}

TEST(Vnnlib, OutputsAreThoseOfTheNetwork) {
  const Question question = read(version_1, "(assert (= Y_0 0.2)) (assert (= Y_1 0.5))");
  EXPECT_TRUE(is_met_at(question, {0, 0}));
  EXPECT_FALSE(is_met_at(question, {1, 0}));
}

TEST(Vnnlib, DisjunctionsAreNotMultipliedOut) {
  std::string assertions;
  for (int i = 0; i < 200; ++i)
    assertions += fmt::format("(assert (or (< Y_0 {0}) (> Y_1 {0})))", i);
  EXPECT_EQ(read(version_1, assertions).query.violation.children().size(), 200);
}

TEST(Vnnlib, HarmlessCommandsArePassedOver) {
  const Question question =
      read("(set-logic QF_LRA) (set-info :source |a ) ; b|) (set-info :x \"(\")\n",
           "(declare-fun X_0 () Real) (declare-const X_1 Real) (assert (< X_0 0)) (check-sat)"
           "(get-model) (exit)");
  EXPECT_TRUE(is_met_at(question, {-1, 0}));
  EXPECT_FALSE(is_met_at(question, {0, 0}));
}

TEST(Vnnlib, NestingIsLimited) {
  const auto nested = [](std::size_t depth) {
    std::string text = "(assert ";
    for (std::size_t i = 2; i < depth; ++i)
      text += i % 2 == 0 ? "(and (< X_0 1) " : "(or (< X_1 0) ";
    return text + "(< X_0 0)" + std::string(depth - 1, ')');
  };
  EXPECT_TRUE(is_met_at(read(version_1, nested(Document::nesting_limit)), {-1, 1}));
  EXPECT_NE(error_of(version_1, nested(100'000)).find("nested more than"), std::string::npos);
}

TEST(Vnnlib, EquatedInputsBecomeOne) {
  const Question question = read(two_copies,
                                 "(assert (and (<= U[1,0] X[0]) (>= (- U[1, 0] X[0]) 0)))"
                                 "(assert (== X[1] U[1,0])) (assert (< Y[0,0] V[0]))");
  EXPECT_EQ(question.query.input_names, (std::vector<std::string>{"X[0]", "U[0,0]"}));
  EXPECT_EQ(question.inputs, (Values{0, 0, 1, 0}));
  EXPECT_TRUE(is_met_at(question, {5, 50}));
  EXPECT_FALSE(is_met_at(question, {5, 5}));
}

TEST(Vnnlib, InputsThatMayDifferStayApart) {
  for (const char* condition :
       {"(<= X[0] U[0,0])", "(or (== X[0] U[0,0]) (> X[1] 0))", "(== X[0] (+ U[0,0] 1))",
        "(== X[0] (- U[0,0]))", "(== X[0] (* 2 U[0,0]))", "(== X[0] Y[0,0])"}) {
    const Question question = read(two_copies, fmt::format("(assert {})", condition));
    EXPECT_EQ(question.query.graph->inputs().size(), 4) << condition;
  }
}

void expect_errors(std::string_view declarations, std::string_view place,
                   const std::vector<std::pair<const char*, const char*>>& cases) {
  for (const auto& [text, cause] : cases) {
    const std::string message = error_of(declarations, text);
    EXPECT_TRUE(message.starts_with(place)) << text << " gave " << message;
    EXPECT_NE(message.find(cause), std::string::npos) << text << " gave " << message;
  }
}

TEST(Vnnlib, ErrorsNameTheLineAndTheCause) {
  expect_errors(version_1, "spec: line 3: ",
                {{"(assert (< X_0 1)\n(assert (< X_1 1))", "closing parenthesis is missing"},
                 {"(assert (< X_0 1)))", "no opening one"},
                 {"assert", "outside any parentheses"},
                 {"()", "must follow"},
                 {"(assert)", "one condition"},
                 {"(assert ())", "expected a comparison"},
                 {"(assert (X_0 < 1))", "operator comes first"},
                 {"(assert (< X_0))", "two arguments"},
                 {"(assert (not true true))", "one argument"},
                 {"(assert (< X_0 1,5))", "not a number"},
                 {"(assert (< X_0 1e999))", "largest"},
                 {"(assert (< X_0 (sqrt X_1)))", "(sqrt ...)"},
                 {"(assert (< X_0 (/ 1 X_1)))", "divisor"},
                 {"(assert (< X_0 (/ 1 0)))", "divisor"},
                 {"(assert (< X_0 Y_2))", "'Y_2' is not declared"},
                 {"(check-sat) (assert true)", "one question"},
                 {"(push 1)", "'push' is not supported"},
                 {"(declare-const X_0 Real)", "twice"},
                 {"(declare-const X_2 Bool)", "Real"},
                 {"(declare-const Z Real)", "neither"},
                 {"(set-info \"open)", "closing \""},
                 {"\x01", "not text"}});
  expect_errors(two_copies, "spec: line 4: ",
                {{"(assert (< X[2] 0))", "no element"},
                 {"(assert (< Y[1] 0))", "no element"},
                 {"(assert (< X 0))", "no element"},
                 {"(assert (< X[-1] 0))", "whole numbers"},
                 {"(assert (< Y[0,] 0))", "whole numbers"},
                 {"(declare-network f)", "twice"},
                 {"(declare-network h (equal-to g))", "earlier network"},
                 {"(declare-network h (equal-to f))", "0 input"},
                 {"(declare-network h (declare-input A real [2] initialized))", "initialized"},
                 {"(declare-network h (declare-input A real [99999,99999]))", "two billion"},
                 {"(declare-const X_0 Real)", "not supported"}});
}

TEST(Vnnlib, LinesAreCountedWithAnyLineEnd) {
  EXPECT_TRUE(error_of("; a\r; b\r\n; c\n", ")").starts_with("spec: line 4: "));
}

}  // namespace
}  // namespace provenn
