#include "tensor/spectral_norm.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

#include "base/parameters.hpp"
#include "base/team.hpp"
#include "exact/elementary.hpp"
#include "kernels/kernels.hpp"
#include "tensor/operator.hpp"

namespace provenn::tensor {
namespace {

// The last squaring leaves a bound within n^(1/64) of the norm, where n singular values are large.
constexpr int squarings = 5;
// Frequencies for each unit of the kernel's reach. The bound loses 3.5% an axis between them.
constexpr std::size_t samples_per_step = 6;

double frobenius(std::span<const double> numbers) {
  const double squares = std::transform_reduce(numbers.begin(), numbers.end(), numbers.begin(),
                                               least_magnitude * least_magnitude);
  return std::sqrt(squares * (1 + rounding_share(numbers.size())));
}

// Gram iteration (Delattre et al. 2023): |A|² = |AᵀA|, and the Frobenius norm bounds the last
// matrix. The computed AᵀA is within γ times the square of A's Frobenius norm of the true one. Each
// matrix is first scaled by a power of two, which keeps the numbers in range.
//
// A complex matrix has a block [a -b; b a] for each entry, which leaves its norm as it is. Then
// each odd row of AᵀA follows from the row above it.
double matrix_norm(std::vector<double> matrix, std::size_t rows, bool is_complex,
                   int levels = squarings) {
  const double size = frobenius(matrix);
  if (levels == 0 || !std::isfinite(size)) return size;
  const double scale = std::ldexp(1.0, -std::ilogb(size) - 1);
  for (double& x : matrix) x *= scale;
  const std::size_t columns = matrix.size() / rows;
  const std::size_t step = is_complex ? 2 : 1;
  std::vector<double> gram(columns * columns);
  kernels::multiply_add(kernels::Product<double>{.rows = columns / step,
                                                 .columns = columns,
                                                 .depth = rows,
                                                 .left = matrix.data(),
                                                 .left_row_stride = step,
                                                 .left_depth_stride = columns,
                                                 .right = {matrix.data(), columns},
                                                 .result = {gram.data(), step * columns}});
  for (std::size_t i = 0; i < columns && is_complex; i += 2) {
    for (std::size_t at = i * columns; at < (i + 1) * columns; at += 2) {
      gram[at + columns] = -gram[at + 1];
      gram[at + columns + 1] = gram[at];
    }
  }
  return std::sqrt(matrix_norm(std::move(gram), columns, is_complex, levels - 1) +
                   rounding_share(rows + 8)) /
         scale;
}

double cost_of_norm(std::size_t a, std::size_t b) {
  const auto shorter = static_cast<double>(std::min(a, b));
  return shorter * shorter * (static_cast<double>(std::max(a, b)) + squarings * shorter);
}

// Of the matrix with the given entries, laid out with its shorter side along the rows.
double norm_of(std::size_t rows, std::size_t columns, bool is_complex, const auto& entry) {
  std::vector<double> matrix(rows * columns);
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < columns; ++j) {
      matrix[rows >= columns ? i * columns + j : j * rows + i] = entry(i, j);
    }
  }
  return matrix_norm(std::move(matrix), std::max(rows, columns), is_complex);
}

std::size_t samples_on(std::size_t extent) {
  return std::max<std::size_t>(samples_per_step * (extent - 1), 1);
}

// The norm of Σ W_t · exp(i ω·t) over the taps t, for a frequency that is numbered in mixed radix.
double norm_at(const Filter& filter, std::size_t frequency) {
  const std::size_t taps = filter.weights.size() / (filter.outputs * filter.channels);
  std::vector<double> real(filter.outputs * filter.channels);
  std::vector<double> imaginary(real.size());
  for (std::size_t tap = 0; tap < taps; ++tap) {
    double turns = 0;
    for (std::size_t rest = frequency, stride = taps; const std::size_t extent : filter.kernel) {
      const std::size_t samples = samples_on(extent);
      stride /= extent;
      turns += static_cast<double>(rest * (tap / stride % extent) % samples) /
               static_cast<double>(samples);
      rest /= samples;
    }
    const Interval angle = Interval::point(2 * std::numbers::pi * turns);
    const double cosine = cos(angle).middle();
    const double sine = sin(angle).middle();
    for (std::size_t i = 0; i < real.size(); ++i) {
      real[i] += cosine * filter.weights[i * taps + tap];
      imaginary[i] += sine * filter.weights[i * taps + tap];
    }
  }
  const double norm =
      norm_of(2 * filter.outputs, 2 * filter.channels, true, [&](std::size_t i, std::size_t j) {
        const std::size_t at = i / 2 * filter.channels + j / 2;
        if (i % 2 == j % 2) return real[at];
        return i % 2 == 0 ? -imaginary[at] : imaginary[at];
      });
  // Each weight's share of an entry is off by far less than a billionth of the weight.
  return std::isfinite(norm) ? norm + 1e-9 * static_cast<double>(taps) * frobenius(filter.weights)
                             : infinity;
}

// On an endless grid, a convolution multiplies each frequency by a matrix of its own, so its norm
// is the greatest of theirs (Sedghi et al. 2019). Cutting the image off, striding and dilating only
// leave out inputs or outputs. Between m evenly spaced samples, a trigonometric polynomial of
// degree d grows by at most 1 / cos(π d / m) (Ehlich and Zeller 1964), and a kernel of extent k has
// the degree (k - 1) / 2.
double norm_by_frequencies(const Filter& filter, std::size_t frequencies, Context& context) {
  std::vector<double> norms(frequencies);
  for_each_index(
      context.threads(), frequencies, [&](std::size_t frequency, std::size_t /*member*/) {
        context.check();
        std::size_t opposite = 0;  // It has the conjugate matrix, and so the same norm.
        for (std::size_t rest = frequency, step = 1; const std::size_t extent : filter.kernel) {
          const std::size_t samples = samples_on(extent);
          opposite += (samples - rest % samples) % samples * step;
          rest /= samples;
          step *= samples;
        }
        if (frequency <= opposite) norms[frequency] = norm_at(filter, frequency);
      });
  constexpr double least_cosine = 0.9659;  // Below cos(π / 12).
  static_assert(samples_per_step == 6);
  double greatest = std::ranges::max(norms);
  for (const std::size_t extent : filter.kernel) greatest /= extent > 1 ? least_cosine : 1;
  return greatest;
}

}  // namespace

// Each window is multiplied by the one matrix of all weights, and the windows together hold each
// element `overlap` times. That bound is cheap, but twice too large for the usual 3 x 3 kernel.
double bound_spectral_norm(const Filter& filter, Context& context) {
  const double affordable = context.parameters().spectral_norm_work;
  const std::size_t width = filter.weights.size() / filter.outputs;
  if (cost_of_norm(filter.outputs, width) > affordable) return infinity;
  const double plain = norm_of(filter.outputs, width, false, [&](std::size_t i, std::size_t j) {
    return filter.weights[i * width + j];
  });
  const double bound = std::sqrt(static_cast<double>(filter.overlap)) *
                       (plain + unit_roundoff * frobenius(filter.weights));
  double frequencies = 1;
  for (const std::size_t extent : filter.kernel)
    frequencies *= static_cast<double>(samples_on(extent));
  constexpr std::size_t work_of_sine = 1000;
  const std::size_t taps = width / filter.channels;
  const double cost = cost_of_norm(2 * filter.outputs, 2 * filter.channels) +
                      static_cast<double>(filter.weights.size() + work_of_sine * taps);
  if (filter.overlap == 1 || frequencies / 2 * cost > affordable) return bound;
  return std::min(bound,
                  norm_by_frequencies(filter, static_cast<std::size_t>(frequencies), context));
}

// A random matrix has about the norm of its longest row plus that of its longest column.
double guess_spectral_norm(const Filter& filter) {
  const auto outputs = static_cast<double>(filter.outputs);
  const auto width = static_cast<double>(filter.weights.size()) / outputs;
  const double deviation = frobenius(filter.weights) / std::sqrt(outputs * width);
  return deviation * (std::sqrt(width) + std::sqrt(outputs * static_cast<double>(filter.overlap)));
}

}  // namespace provenn::tensor
