#include "kernels/kernels.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "kernels/loops.hpp"

namespace provenn::kernels {
namespace {

// Whatever this processor runs, and every width compiled for the baseline, so that the widths it
// lacks are tested too.
std::vector<Kernels> every_set() {
  std::vector<Kernels> sets = available();
  sets.push_back(kernels_of_width<4>("emulated4"));
  sets.push_back(kernels_of_width<8>("emulated8"));
  return sets;
}

// Small whole numbers, so that every order of summation gives the same result.
template <typename Number = double>
std::vector<Number> draw(std::mt19937& random, std::size_t count) {
  std::vector<Number> numbers(count);
  for (Number& number : numbers) number = static_cast<Number>(random() % 15) - 7;
  return numbers;
}

std::vector<std::uint32_t> shuffled(std::mt19937& random, std::size_t count) {
  std::vector<std::uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  return order;
}

template <typename Number>
void check_every_shape(void (*multiply)(const Product<Number>&)) {
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    const bool large = round % 500 < 6;
    const std::size_t rows = large ? 250 + random() % 300 : random() % 20;
    const std::size_t columns = random() % (large ? 30 : 120);
    const std::size_t depth = large ? 70 + random() % 70 : random() % 9;
    const std::size_t stride = columns + random() % 3;
    const bool transposed = round % 2 == 0;
    const bool indexed = round % 3 == 0;
    const auto left = draw<Number>(random, rows * depth);
    const auto right = draw<Number>(random, depth * stride);
    const auto right_order = shuffled(random, depth);
    const auto result_order = shuffled(random, rows);
    auto result = draw<Number>(random, rows * stride);
    auto expected = result;
    const Product<Number> product{
        .rows = rows,
        .columns = columns,
        .depth = depth,
        .left = left.data(),
        .left_row_stride = transposed ? 1 : depth,
        .left_depth_stride = transposed ? rows : 1,
        .right = {right.data(), stride, indexed ? right_order.data() : nullptr},
        .result = {result.data(), stride, indexed ? result_order.data() : nullptr}};
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j < columns; ++j) {
        for (std::size_t k = 0; k < depth; ++k) {
          expected[(indexed ? result_order[i] : i) * stride + j] +=
              left[i * product.left_row_stride + k * product.left_depth_stride] *
              right[(indexed ? right_order[k] : k) * stride + j];
        }
      }
    }
    multiply(product);
    ASSERT_EQ(result, expected) << rows << " x " << columns << " x " << depth;
  }
}

template <typename Number>
void check_sparse_products(void (*multiply)(const SparseProduct<Number>&)) {
  std::mt19937 random(2);
  for (int round = 0; round < 500; ++round) {
    const std::uint32_t rows = random() % 20;
    const std::uint32_t depth = random() % 200;
    const std::uint32_t columns = 1 + random() % 40;
    const auto left = draw<Number>(random, rows * depth);
    const auto right = draw<Number>(random, depth * columns);
    auto result = draw<Number>(random, rows * columns);
    auto expected = result;
    std::vector<typename SparseProduct<Number>::Row> some_rows;
    std::vector<typename SparseProduct<Number>::Term> some_terms;
    for (const std::uint32_t i : shuffled(random, rows)) {
      if (random() % 4 > 0) some_rows.push_back({i * depth, i * columns});
    }
    for (const std::uint32_t k : shuffled(random, depth)) {
      if (random() % 4 > 0) some_terms.push_back({k, k * columns});
    }
    for (const auto row : some_rows) {
      for (const auto term : some_terms) {
        for (std::size_t j = 0; j < columns; ++j)
          expected[row.result + j] += left[row.left + term.left] * right[term.right + j];
      }
    }
    multiply({some_rows.data(), some_rows.size(), some_terms.data(), some_terms.size(), columns,
              left.data(), right.data(), result.data()});
    ASSERT_EQ(result, expected) << rows << " x " << columns << " x " << depth;
  }
}

class Kernel : public testing::TestWithParam<Kernels> {};

TEST_P(Kernel, MultipliesDoubles) { check_every_shape(GetParam().multiply_add); }
TEST_P(Kernel, MultipliesFloats) { check_every_shape(GetParam().multiply_add_floats); }

TEST_P(Kernel, MultipliesAnyRowsAndTerms) {
  check_sparse_products(GetParam().multiply_add_sparse);
  check_sparse_products(GetParam().multiply_add_sparse_floats);
}

TEST_P(Kernel, SubstitutesLinesBySign) {
  std::mt19937 random(2);
  for (int round = 0; round < 3000; ++round) {
    const std::size_t rows = random() % 4;
    const std::size_t lanes = random() % 27;
    auto coefficients = draw(random, rows * lanes);
    if (round % 2 == 0) std::ranges::replace_if(coefficients, [](double c) { return c < 7; }, 0);
    std::vector<Lines> lines;
    auto sums = draw(random, lanes);
    auto expected_sums = sums;
    std::vector<double> expected_scaled;
    for (std::size_t row = 0; row < rows; ++row) {
      const auto numbers = draw(random, 4);
      lines.push_back({{numbers[0], numbers[1]}, {numbers[2], numbers[3]}});
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        const double coefficient = coefficients[row * lanes + lane];
        const Line line = coefficient > 0 ? lines.back().lower : lines.back().upper;
        expected_sums[lane] += coefficient * line.offset;
        expected_scaled.push_back(coefficient * line.slope);
      }
    }
    auto only_sums = sums;
    GetParam().substitute(
        {rows, lanes, lines.data(), coefficients.data(), nullptr, only_sums.data()});
    ASSERT_EQ(only_sums, expected_sums);
    std::vector<double> scaled(rows * lanes);
    const bool nonzero = GetParam().substitute(
        {rows, lanes, lines.data(), coefficients.data(), scaled.data(), sums.data()});
    ASSERT_EQ(sums, expected_sums);
    ASSERT_EQ(scaled, expected_scaled);
    ASSERT_EQ(nonzero, std::ranges::any_of(scaled, [](double value) { return value != 0; }));
  }
}

TEST_P(Kernel, SumsRangesAndSizes) {
  std::mt19937 random(3);
  for (std::size_t count = 0; count < 40; ++count) {
    const auto weights = draw(random, count);
    auto lower = draw(random, count);
    auto upper = draw(random, count);
    std::vector<double> sizes;
    RangeSum expected;
    for (std::size_t j = 0; j < count; ++j) {
      if (lower[j] > upper[j]) std::swap(lower[j], upper[j]);
      sizes.push_back(std::max(std::abs(lower[j]), std::abs(upper[j])));
      expected.lower += std::min(weights[j] * lower[j], weights[j] * upper[j]);
      expected.upper += std::max(weights[j] * lower[j], weights[j] * upper[j]);
      expected.size += std::abs(weights[j]) * sizes[j];
    }
    const RangeSum sum = GetParam().sum_ranges(weights.data(), lower.data(), upper.data(), count);
    ASSERT_EQ(sum.lower, expected.lower);
    ASSERT_EQ(sum.upper, expected.upper);
    ASSERT_EQ(sum.size, expected.size);
    ASSERT_EQ(GetParam().sum_sizes(weights.data(), sizes.data(), count), expected.size);
  }
}

TEST_P(Kernel, AnUnboundedTermLeavesNoFiniteSize) {
  constexpr std::size_t count = 23;
  const std::vector<double> ones(count, 1);
  for (std::size_t place = 0; place < count; ++place) {
    for (const double weight : {-1.0, 0.0, 1.0}) {
      auto weights = ones;
      auto lower = ones;
      auto upper = ones;
      weights[place] = weight;
      lower[place] = -HUGE_VAL;
      upper[place] = HUGE_VAL;
      const Kernels& set = GetParam();
      ASSERT_FALSE(
          std::isfinite(set.sum_ranges(weights.data(), lower.data(), ones.data(), count).size));
      ASSERT_FALSE(
          std::isfinite(set.sum_ranges(weights.data(), ones.data(), upper.data(), count).size));
      ASSERT_FALSE(std::isfinite(set.sum_sizes(weights.data(), upper.data(), count)));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Widths, Kernel, testing::ValuesIn(every_set()),
                         [](const auto& set) { return set.param.name; });

}  // namespace
}  // namespace provenn::kernels
