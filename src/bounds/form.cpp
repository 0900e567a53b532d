#include "bounds/form.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "kernels/kernels.hpp"
#include "model/evaluate.hpp"

namespace provenn {
namespace {

constexpr double one = 1;

bool same(std::span<const Variable> a, std::span<const Variable> b) {
  return a.data() == b.data() && a.size() == b.size();
}

// Zeroed storage, and a pointer that keeps it alive.
std::shared_ptr<double> allocate(std::size_t count) {
  const auto storage = std::make_shared<std::vector<double>>(count);
  return {storage, storage->data()};
}

// What a form adds to the noise of a sum that it enters with weight 1.
double error_in_sum(const Form& form, std::size_t terms) {
  return form.noise + rounding_share(terms + 1) * (form.size + form.noise);
}

}  // namespace

FormAlgebra::FormAlgebra(const Skeleton& skeleton, std::size_t most_variables, Context& context)
    : skeleton_(skeleton),
      context_(context),
      counting_(most_variables),
      position_(most_variables),
      seen_(most_variables) {
  std::iota(counting_.begin(), counting_.end(), 0);
}

Form FormAlgebra::constant(Interval range) {
  const double middle = range.finite() ? range.middle() : 0;
  return {.support = {},
          .weights = {},
          .constant = middle,
          .noise = range.radius(),
          .size = std::abs(middle),
          .range = range};
}

Form FormAlgebra::variable(Variable variable) const {
  const Interval range = skeleton_.range(variable);
  return {.support = {&counting_[variable], 1},
          .weights = {std::shared_ptr<void>(), &one},
          .size = range.magnitude(),
          .range = range};
}

// Sets the size, and tightens the range by the ranges of the variables.
void FormAlgebra::measure(Form& form) const {
  Interval sum = Interval::point(form.constant);
  form.size = std::abs(form.constant);
  for (std::size_t j = 0; j < form.support.size(); ++j) {
    const Interval range = skeleton_.range(form.support[j]);
    const double a = form.weights.get()[j] * range.lower;
    const double b = form.weights.get()[j] * range.upper;
    sum.lower += std::min(a, b);
    sum.upper += std::max(a, b);
    form.size += std::max(std::abs(a), std::abs(b));
  }
  if (!form.is_bounded()) return;
  const double error = error_in_sum(form, form.support.size()) + underflow_allowance;
  form.range = intersect(form.range, sum + Interval{-error, error});
}

std::span<const Variable> FormAlgebra::unite(std::span<const Form* const> forms) {
  std::vector<Variable> united;
  std::span<const Variable> previous;
  std::span<const Variable> widest;
  for (const Form* form : forms) {
    if (form->is_constant() || same(form->support, previous)) continue;
    previous = form->support;
    if (previous.size() > widest.size()) widest = previous;
    for (const Variable variable : previous) {
      if (!seen_[variable]) united.push_back(variable);
      seen_[variable] = true;
    }
  }
  const bool as_last_time = united.size() == union_.size() &&
                            std::ranges::all_of(union_, [&](Variable v) { return seen_[v]; });
  for (const Variable variable : united) seen_[variable] = false;
  if (as_last_time) return union_;

  if (united.size() == widest.size()) {
    union_ = widest;
  } else {
    std::ranges::sort(united);
    union_ = supports_.emplace_back(std::move(united));
  }
  for (std::size_t j = 0; j < union_.size(); ++j) position_[union_[j]] = j;
  return union_;
}

void FormAlgebra::scatter(const Form& form, double factor, double* row) const {
  const double* weights = form.weights.get();
  for (std::size_t j = 0; j < form.support.size(); ++j) {
    row[position_[form.support[j]]] += factor * weights[j];
  }
}

Form FormAlgebra::add_signed(const Form& left, double sign, const Form& right) {
  if (right.is_zero()) return left;
  if (left.is_zero() && sign > 0) return right;
  Form sum = left;
  sum.constant += sign * right.constant;
  sum.noise = error_in_sum(left, 2) + error_in_sum(right, 2) + underflow_allowance;
  sum.range = sign > 0 ? left.range + right.range : left.range - right.range;
  if (right.is_constant()) {
    sum.size += std::abs(right.constant);
    return sum.is_constant() ? constant(sum.range) : sum;
  }
  sum.support = unite(std::array{&left, &right});
  const auto weights = allocate(sum.support.size());
  scatter(left, 1, weights.get());
  scatter(right, sign, weights.get());
  sum.weights = weights;
  measure(sum);
  return sum;
}

Form FormAlgebra::scale(const Form& form, Interval factor) const {
  if (factor == Interval::point(1)) return form;
  const Interval range = form.range * factor;
  if (form.is_constant() || factor == Interval{} || !factor.finite()) return constant(range);
  const double middle = factor.middle();
  const auto weights = allocate(form.support.size());
  for (std::size_t j = 0; j < form.support.size(); ++j) {
    weights.get()[j] = middle * form.weights.get()[j];
  }
  const double noise =
      std::abs(middle) * error_in_sum(form, 1) + factor.radius() * form.range.magnitude();
  Form scaled{.support = form.support,
              .weights = weights,
              .constant = middle * form.constant,
              .noise = noise * (1 + rounding_share(2)) + underflow_allowance,
              .range = range};
  measure(scaled);
  return scaled;
}

void FormAlgebra::multiply(std::span<const double> matrix, std::span<const Form* const> operands,
                           std::span<Form> results) {
  // Dead neurons are left out, and a lone variable needs no product.
  std::vector<std::size_t> alive;
  std::vector<std::size_t> wide;
  std::vector<Interval> ranges;
  std::vector<double> errors;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (operands[k]->is_zero()) continue;
    alive.push_back(k);
    if (operands[k]->support.size() > 1) wide.push_back(k);
    ranges.push_back(operands[k]->range);
    errors.push_back(error_in_sum(*operands[k], operands.size()));
  }
  if (alive.empty()) {
    std::ranges::fill(results, Form{});
    return;
  }

  const auto support = unite(operands);
  const std::size_t width = support.size();
  context_.check_room((results.size() + wide.size()) * (width + 1) * sizeof(double));
  const auto weights = allocate(results.size() * width);
  right_.assign(wide.size() * width, 0);
  for (std::size_t k = 0; k < wide.size(); ++k) scatter(*operands[wide[k]], 1, &right_[k * width]);

  left_.clear();
  std::vector<double> row(alive.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    Form& result = results[i];
    double* const result_weights = weights.get() + i * width;
    result = {.support = support, .weights = {weights, result_weights}, .range = {}};
    for (std::size_t k = 0; k < alive.size(); ++k) {
      const Form& operand = *operands[alive[k]];
      row[k] = matrix[i * operands.size() + alive[k]];
      result.constant += row[k] * operand.constant;
      result.noise += std::abs(row[k]) * errors[k];
      if (operand.support.size() > 1) {
        left_.push_back(row[k]);
      } else {
        scatter(operand, row[k], result_weights);
      }
    }
    result.noise += underflow_allowance;
    result.range = dot(row, ranges);
  }
  constexpr std::size_t rows_between_checks = 128;
  for (std::size_t first = 0; first < results.size(); first += rows_between_checks) {
    context_.check();
    const auto some = results.subspan(first, std::min(rows_between_checks, results.size() - first));
    kernels::widest().multiply_add({.rows = some.size(),
                                    .columns = width,
                                    .depth = wide.size(),
                                    .left = left_.data() + first * wide.size(),
                                    .left_row_stride = wide.size(),
                                    .left_depth_stride = 1,
                                    .right = {right_.data(), width},
                                    .result = {weights.get() + first * width, width}});
    for (Form& result : some) measure(result);
  }
}

}  // namespace provenn
