#pragma once

#include <cstddef>
#include <span>

#include "base/context.hpp"

namespace provenn::tensor {

/// The weights of a convolution: a row for each output, and a column for each channel and tap. Each
/// is the double nearest to the true weight.
struct Filter {
  std::span<const double> weights;
  std::size_t outputs = 0;
  std::size_t channels = 0;
  std::span<const std::size_t> kernel;
  std::size_t overlap = 1;  ///< As `Windows::overlap`.
};

/// A bound on the factor by which the convolution can grow a Euclidean norm, but for a few last
/// digits. It is infinite where finding one would take too long.
double bound_spectral_norm(const Filter& filter, Context& context);

/// The same factor if the weights were random, which takes one pass over them.
double guess_spectral_norm(const Filter& filter);

}  // namespace provenn::tensor
