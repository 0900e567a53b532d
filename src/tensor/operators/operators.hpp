#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "tensor/operator.hpp"
#include "tensor/windows.hpp"

// Every operator on tensors. Each is made by one function, and is a file of this folder.
namespace provenn::tensor {

using LinearPointer = std::shared_ptr<const LinearOperator>;
using NonlinearPointer = std::shared_ptr<const NonlinearOperator>;

/// A convolution, plain or transposed, and so a dense layer too. Each group of `channels` has a
/// matrix, with a row for each of its outputs and a column for each channel and tap.
LinearPointer convolution(std::vector<std::shared_ptr<const Coefficients>> groups,
                          std::size_t channels, Windows windows);

/// In each channel, the sum under each window, which must hold some position.
LinearPointer sum_pool(std::size_t channels, Windows windows);

/// y = factor · x + offset. The lists are equally long, and have a number for each channel or for
/// each element. An enclosure stands for a number such as a root, which no double is.
struct Scaling {
  std::vector<Interval> factors;
  std::vector<double> offsets;
};
LinearPointer affine(Layout layout, const Scaling& scaling);

/// left + sign · right, where the sign is 1 or -1.
LinearPointer sum(Layout layout, int sign);

/// Each result is an element of some operand, or zero. This is every transpose, reshape, slice,
/// join, pad and broadcast.
struct Pick {
  static constexpr std::uint32_t zero = -1;
  std::uint32_t operand = zero;
  std::uint32_t element = 0;
};
LinearPointer gather(Layout layout, std::vector<Pick> picks);

/// A smooth function of each element, or a ReLU for none.
NonlinearPointer activation(const Function* function);
NonlinearPointer maximum();
NonlinearPointer minimum();
NonlinearPointer smooth_maximum();  ///< `Operation::log_add`
NonlinearPointer product();
NonlinearPointer quotient();

/// One level of the balanced trees that join consecutive runs of elements. The elements at `left`
/// and `right` are combined. Those results and then the `unpaired` elements, taken in `order`, are
/// the runs of the next level.
struct Pairing {
  std::vector<std::int64_t> left, right, unpaired, order;
};
/// Pairs up runs of the given positive lengths, and halves those.
Pairing pair_up(std::vector<std::int64_t>& lengths);

}  // namespace provenn::tensor
