#include "bounds/form.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <numeric>

#include "kernels/kernels.hpp"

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

// A form that enters a sum of `terms` with weight 1 brings its own error, and its share of the
// sum's rounding.
double error_in_sum(const Form& form, std::size_t terms) {
  return form.error + rounding_share(terms + 1) * (form.size + form.error);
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
          .error = range.radius(),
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

void FormAlgebra::Ranges::resize(std::size_t count) {
  lower.resize(count);
  upper.resize(count);
}

void FormAlgebra::Ranges::set(std::size_t index, Interval range) {
  lower[index] = range.lower;
  upper[index] = range.upper;
}

kernels::RangeSum FormAlgebra::Ranges::times(const double* weights) const {
  return kernels::widest().sum_ranges(weights, lower.data(), upper.data(), lower.size());
}

// Sets the sizes of forms that share their support, and tightens their ranges by the variables'.
void FormAlgebra::measure(std::span<Form> forms) {
  const auto support = forms.front().support;
  ranges_.resize(support.size());
  for (std::size_t j = 0; j < support.size(); ++j) ranges_.set(j, skeleton_.range(support[j]));
  for (Form& form : forms) {
    const auto [lower, upper, size] = ranges_.times(form.weights.get());
    form.size = size + std::abs(form.constant);
    if (!form.is_bounded()) continue;
    const double margin = error_in_sum(form, support.size()) + underflow_allowance;
    const Interval sum{lower + form.constant, upper + form.constant};
    form.range = intersect(form.range, sum + Interval{-margin, margin});
  }
}

std::span<const Variable> FormAlgebra::unite(std::span<const Form* const> forms) {
  // Neighbours share a few supports, so the first long ones are remembered, and read only once.
  constexpr std::size_t short_support = 8;
  constexpr std::size_t most_remembered = 32;
  std::vector<Variable> united;
  std::vector<std::span<const Variable>> read;
  std::span<const Variable> widest;
  for (const Form* form : forms) {
    const auto support = form->support;
    const auto is_it = [&](std::span<const Variable> other) { return same(support, other); };
    if (support.size() > short_support) {
      if (std::ranges::any_of(read, is_it)) continue;
      if (read.size() < most_remembered) read.push_back(support);
    }
    if (support.size() > widest.size()) widest = support;
    for (const Variable variable : support) {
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
  if (form.support.size() == union_.size()) {
    for (std::size_t j = 0; j < union_.size(); ++j) row[j] += factor * weights[j];
    return;
  }
  for (std::size_t j = 0; j < form.support.size(); ++j) {
    row[position_[form.support[j]]] += factor * weights[j];
  }
}

Form FormAlgebra::add_signed(const Form& left, double sign, const Form& right) {
  if (right.is_zero()) return left;
  if (left.is_zero() && sign > 0) return right;
  Form sum = left;
  sum.constant += sign * right.constant;
  sum.error = error_in_sum(left, 2) + error_in_sum(right, 2) + underflow_allowance;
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
  measure({&sum, 1});
  return sum;
}

Form FormAlgebra::scale(const Form& form, Interval factor) {
  if (factor == Interval::point(1)) return form;
  const Interval range = form.range * factor;
  if (form.is_constant() || factor == Interval{} || !factor.finite()) return constant(range);
  const double middle = factor.middle();
  const auto weights = allocate(form.support.size());
  for (std::size_t j = 0; j < form.support.size(); ++j) {
    weights.get()[j] = middle * form.weights.get()[j];
  }
  const double error =
      std::abs(middle) * error_in_sum(form, 1) + factor.radius() * form.range.magnitude();
  Form scaled{.support = form.support,
              .weights = weights,
              .constant = middle * form.constant,
              .error = error * (1 + rounding_share(2)) + underflow_allowance,
              .range = range};
  measure({&scaled, 1});
  return scaled;
}

// Gives the results all but their weights. The allowance covers coefficients that underflow too.
void FormAlgebra::sum_constants(std::span<const double> matrix,
                                std::span<const Form* const> operands, std::span<Form> results) {
  const std::size_t count = operands.size();
  ranges_.resize(count);
  constants_.resize(count);
  errors_.resize(count);
  for (std::size_t k = 0; k < count; ++k) {
    const Form& operand = *operands[k];
    ranges_.set(k, operand.range);
    constants_.set(k, Interval::point(operand.is_zero() ? 0 : operand.constant));
    errors_[k] = operand.is_zero() ? 0 : error_in_sum(operand, count);
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    const double* row = &matrix[i * count];
    Form& result = results[i];
    result.constant = constants_.times(row).lower;
    result.error = kernels::widest().sum_sizes(row, errors_.data(), count) + underflow_allowance;
    const auto [lower, upper, size] = ranges_.times(row);
    const double error = rounding_share(count + 1) * size + underflow_allowance;
    result.range = size <= largest_magnitude ? Interval{lower, upper} + Interval{-error, error}
                                             : Interval::whole();
  }
}

void FormAlgebra::multiply(std::span<const double> matrix, std::span<const Form* const> operands,
                           std::span<Form> results) {
  assert(matrix.size() == operands.size() * results.size());
  if (std::ranges::all_of(operands, &Form::is_zero)) {
    std::ranges::fill(results, Form{});
    return;
  }
  sum_constants(matrix, operands, results);

  // Dead neurons are left out, and a lone variable needs no product.
  wide_.clear();
  lone_.clear();
  for (std::uint32_t k = 0; k < operands.size(); ++k) {
    if (operands[k]->is_zero() || operands[k]->is_constant()) continue;
    (operands[k]->support.size() > 1 ? wide_ : lone_).push_back(k);
  }
  const auto support = unite(operands);
  const std::size_t width = support.size();
  context_.check_room((results.size() + wide_.size()) * (width + 1) * sizeof(double));
  const auto weights = allocate(results.size() * width);
  right_.clear();
  right_.resize(wide_.size() * width);
  for (std::size_t k = 0; k < wide_.size(); ++k)
    scatter(*operands[wide_[k]], 1, &right_[k * width]);
  moves_.clear();
  for (const std::uint32_t k : lone_)
    moves_.push_back({k, position_[operands[k]->support.front()], *operands[k]->weights});

  constexpr std::size_t rows_between_checks = 128;
  left_.resize(rows_between_checks * wide_.size());
  for (std::size_t first = 0; first < results.size(); first += rows_between_checks) {
    context_.check();
    const auto some = results.subspan(first, std::min(rows_between_checks, results.size() - first));
    for (std::size_t i = 0; i < some.size(); ++i) {
      const double* row = &matrix[(first + i) * operands.size()];
      double* const sums = weights.get() + (first + i) * width;
      some[i].support = support;
      some[i].weights = {weights, sums};
      for (const auto [from, to, weight] : moves_) sums[to] += row[from] * weight;
      for (std::size_t k = 0; k < wide_.size(); ++k) left_[i * wide_.size() + k] = row[wide_[k]];
    }
    kernels::widest().multiply_add({.rows = some.size(),
                                    .columns = width,
                                    .depth = wide_.size(),
                                    .left = left_.data(),
                                    .left_row_stride = wide_.size(),
                                    .left_depth_stride = 1,
                                    .right = {right_.data(), width},
                                    .result = {weights.get() + first * width, width}});
    measure(some);
  }
}

}  // namespace provenn
