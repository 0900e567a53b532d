#include "policy/network/sparse_pass.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <cmath>

#include "base/hardware.hpp"

namespace provenn::policy {
namespace {

// Completes a ReLU in a row of lanes, and returns whether any is left above 0.
bool rectify(float* values, float constant, std::size_t lanes) {
  constexpr std::size_t group = SparsePass::lane_group;
  std::uint32_t bits = 0;
  for (std::size_t lane = 0; lane < lanes / group * group; ++lane) {
    const float argument = values[lane] + constant;
    values[lane] = argument > 0 ? argument : 0;
    bits |= std::bit_cast<std::uint32_t>(values[lane]);
  }
  return bits != 0;
}

}  // namespace

std::span<float> SparsePass::start(const Skeleton& skeleton, std::span<const float> weights,
                                   std::size_t lanes) {
  assert(weights.size() == skeleton.all_weights().size());
  assert(lanes > 0 && lanes <= most_lanes && lanes % lane_group == 0);
  skeleton_ = &skeleton;
  weights_ = weights.data();
  lanes_ = lanes;
  values_.resize(skeleton.variables() * most_lanes);
  sums_.resize((skeleton.atoms() + 1) * most_lanes);
  is_live_.resize(skeleton.variables());
  return {values_.data(), skeleton.inputs() * lanes};
}

std::span<const float> SparsePass::run() {
  vectorised([&] { compute_units(); });
  sum_atoms();
  return {sums_.data(), skeleton_->atoms() * lanes_};
}

void SparsePass::compute_units() {
  const Skeleton& skeleton = *skeleton_;
  float* const values = values_.data();
  for (std::size_t j = 0; j < skeleton.inputs(); ++j) {
    const std::span lanes(values + j * lanes_, lanes_);
    is_live_[j] = std::ranges::count(lanes, 0.0F) < std::ssize(lanes) ? 1 : 0;
  }
  for (const Block& block : skeleton.blocks()) {
    const std::size_t first = skeleton.inputs() + block.first_unit;
    list_terms(skeleton.columns(block));
    rows_.resize(block.units);
    for (std::size_t i = 0; i < block.units; ++i) {
      rows_[i] = {static_cast<std::uint32_t>(block.weights_at + i * block.width),
                  static_cast<std::uint32_t>(i * lanes_)};
    }
    multiply(weights_, values + first * lanes_);
    for (std::size_t i = 0; i < block.units; ++i) {
      const auto constant = static_cast<float>(skeleton.units()[block.first_unit + i].constant);
      is_live_[first + i] = rectify(values + (first + i) * lanes_, constant, lanes_) ? 1 : 0;
    }
  }
}

void SparsePass::sum_atoms() {
  const Skeleton& skeleton = *skeleton_;
  list_terms(skeleton.all_columns());
  rows_.clear();
  for (std::size_t atom = 0; atom < skeleton.atoms(); ++atom) {
    const std::ptrdiff_t weights = skeleton.atom(atom).weights - skeleton.all_weights().data();
    rows_.push_back(
        {static_cast<std::uint32_t>(weights), static_cast<std::uint32_t>(atom * lanes_)});
  }
  multiply(weights_, sums_.data());
  for (std::size_t atom = 0; atom < skeleton.atoms(); ++atom) {
    const auto constant = static_cast<float>(skeleton.atom(atom).constant);
    for (float& sum : std::span(&sums_[atom * lanes_], lanes_)) sum += constant;
  }
}

// The terms are still those of the atoms, and a ReLU is its own magnitude.
std::span<const float> SparsePass::weigh_magnitudes(std::span<const float> factors) {
  assert(factors.size() == skeleton_->variables());
  for (float& input : std::span(values_.data(), skeleton_->inputs() * lanes_)) {
    input = std::abs(input);
  }
  const std::span sizes(&sums_[skeleton_->atoms() * lanes_], lanes_);
  rows_.assign(1, {0, 0});
  multiply(factors.data(), sizes.data());
  return sizes;
}

void SparsePass::list_terms(std::span<const Variable> columns) {
  terms_.resize(columns.size());
  std::size_t count = 0;
  for (std::uint32_t j = 0; j < columns.size(); ++j) {
    terms_[count] = {j, static_cast<std::uint32_t>(columns[j] * lanes_)};
    count += is_live_[columns[j]];
  }
  terms_.resize(count);
}

// Writes a row of lanes for each of `rows_`.
void SparsePass::multiply(const float* left, float* results) {
  std::fill_n(results, rows_.size() * lanes_, 0.0F);
  kernels::multiply_add(Product{.rows = rows_.data(),
                                .row_count = rows_.size(),
                                .terms = terms_.data(),
                                .term_count = terms_.size(),
                                .columns = lanes_,
                                .left = left,
                                .right = values_.data(),
                                .result = results});
}

}  // namespace provenn::policy
