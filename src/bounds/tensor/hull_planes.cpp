#include "bounds/tensor/hull_planes.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace provenn {
namespace {

// With more inputs than this, the planes would cost more than the sweeps that they serve.
constexpr std::size_t most_shares = 160;
constexpr std::size_t rows_in_sweep = 16;

}  // namespace

// No unit stands before these, so a sweep from one reaches only inputs.
FirstLayer::FirstLayer(const TensorBounds& bounds) {
  if (bounds.units().empty() || bounds.units().front().function != nullptr) return;
  rows_.resize(bounds[bounds.sites().front().node].end_unit());
  BackwardSweep<double> sweep(bounds);
  for (std::size_t first = 0; first < rows_.size(); first += rows_in_sweep)
    add_rows(bounds, sweep, first, std::min(rows_in_sweep, rows_.size() - first));
}

void FirstLayer::add_rows(const TensorBounds& bounds, BackwardSweep<double>& sweep,
                          std::size_t first, std::size_t count) {
  const auto sites = std::span(bounds.sites()).subspan(first, count);
  sweep.start(rows_in_sweep, sites.front().node - 1);
  for (std::size_t lane = 0; lane < count; ++lane) {
    BackwardSweep<double>::Lanes factors{};
    factors[lane] = 1;
    sweep.add_argument(sites[lane].node, sites[lane].element, factors.data());
  }
  sweep.for_inputs([&](std::size_t input, const double* weights, std::size_t /*lanes*/) {
    for (std::size_t lane = 0; lane < count; ++lane) {
      if (weights[lane] == 0) continue;
      const Interval term = Interval::point(weights[lane]) * bounds[0].changes[input];
      rows_[first + lane].shares.push_back({static_cast<std::uint32_t>(input), weights[lane],
                                            term.lower,
                                            (term - Interval::point(term.lower)).upper});
    }
  });
  for (std::size_t lane = 0; lane < count; ++lane) {
    Row& row = rows_[first + lane];
    Interval lowest = sites[lane].argument + Interval::ball(0, sweep.error(lane));
    for (const Share& share : row.shares) {
      lowest = lowest + Interval::point(share.least);
      row.width += share.width;
    }
    row.lowest = lowest.upper;
    const double size = std::abs(row.lowest) + row.width + sites[lane].output.magnitude();
    row.margin = 8 * bounds.total_rounding() * size + underflow_allowance;
    if (row.shares.size() > most_shares || !std::isfinite(size)) row = {};
  }
}

void HullPlanes::start(std::size_t lanes) {
  lanes_ = lanes;
  thetas_.clear();
  coefficients_.reset(bounds_.graph()[0].layout, lanes);
  corners_.reset(bounds_.graph()[0].layout, lanes);
}

std::size_t HullPlanes::add(const Row& row) {
  const std::size_t first = thetas_.size();
  const double chord = std::clamp(1 + row.lowest / row.width, 0.0, 1.0);
  thetas_.resize(first + row.shares.size() * lanes_, static_cast<float>(chord));
  return first;
}

void HullPlanes::substitute(const Row& row, std::size_t thetas, Interval output,
                            const double* lambdas, double* sums) {
  tensor::with_lanes(lanes_, [&](const std::size_t lanes) {
    BackwardSweep<double>::Lanes above{};
    BackwardSweep<double>::Lanes offsets{};
    BackwardSweep<double>::Lanes rests{};
    for (std::size_t lane = 0; lane < lanes; ++lane) above[lane] = std::min(lambdas[lane], 0.0);
    const float* theta = &thetas_[thetas];
    for (const auto [input, weight, least, width] : row.shares) {
      double* __restrict coefficients = coefficients_.touch(input);
#pragma GCC unroll 1
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        coefficients[lane] += above[lane] * theta[lane] * weight;
        offsets[lane] -= theta[lane] * least;
        rests[lane] += (1.0 - theta[lane]) * width;
      }
      theta += lanes;
    }
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const double offset = offsets[lane] + std::max(row.lowest + rests[lane], 0.0);
      sums[lane] += above[lane] * (offset - output.lower + row.margin);
    }
  });
}

void HullPlanes::hand_over(BackwardSweep<double>& sweep) {
  coefficients_.for_elements(
      [&](std::size_t input, const double* factors) { sweep.add_element(0, input, factors); });
  coefficients_.reset(coefficients_.layout(), lanes_);
}

void HullPlanes::note_corner(std::size_t input, const float* changes, float share) {
  float* means = corners_.touch(input);
  for (std::size_t lane = 0; lane < lanes_; ++lane)
    means[lane] += share * (changes[lane] - means[lane]);
}

// Each θ falls by the part of its width that its share takes up. Then all rise together, until the
// plane passes through the ReLU's highest corner again, so that its offset stays the chord's.
void HullPlanes::climb(const Row& row, std::size_t thetas, float rate, float* heights) {
  constexpr int corrections = 3;
  const auto highest = static_cast<float>(row.lowest + row.width);
  tensor::with_lanes(lanes_, [&](const std::size_t lanes) {
    std::array<float, most_sweep_lanes> at_mean{};
    std::array<float, most_sweep_lanes> tops{};
    float* __restrict theta = &thetas_[thetas];
    for (const FirstLayer::Share& share : row.shares) {
      const float* changes = corners_.touch(share.input);
      const auto weight = static_cast<float>(share.weight);
      const auto least = static_cast<float>(share.least);
      const auto width = static_cast<float>(share.width);
      const float stride = width > 1e-30F ? rate / width : 0;
#pragma GCC unroll 1
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        const float taken = weight * changes[lane] - least;
        at_mean[lane] += theta[lane] * taken;
        theta[lane] -= stride * taken;
        tops[lane] += theta[lane] * width;
      }
      theta += lanes;
    }
    std::copy_n(at_mean.begin(), lanes, heights);
    for (int round = 0; round < corrections; ++round) {
      std::array<float, most_sweep_lanes> rises{};
      for (std::size_t lane = 0; lane < lanes; ++lane)
        rises[lane] = (highest - std::exchange(tops[lane], 0)) / static_cast<float>(row.width);
      theta = &thetas_[thetas];
      for (const FirstLayer::Share& share : row.shares) {
        const auto width = static_cast<float>(share.width);
#pragma GCC unroll 1
        for (std::size_t lane = 0; lane < lanes; ++lane) {
          // In this order the two comparisons also turn a NaN into 0.
          theta[lane] = std::min(1.0F, std::max(0.0F, theta[lane] + rises[lane]));
          tops[lane] += theta[lane] * width;
        }
        theta += lanes;
      }
    }
  });
}

}  // namespace provenn
