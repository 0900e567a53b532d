#include "formats/onnx/builder.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "formats/onnx/folding.hpp"
#include "formats/onnx/layout.hpp"
#include "formats/onnx/masks.hpp"
#include "model/float32.hpp"
#include "model/linearity.hpp"
#include "model/log_add.hpp"

namespace provenn::onnx {
namespace {

/// The right operand that leaves the left one as it is.
double neutral_element(Operation operation) {
  switch (operation) {
    case Operation::multiply:
    case Operation::divide:
      return 1;
    case Operation::maximum:
    case Operation::log_add:
      return -infinity;
    case Operation::minimum:
      return infinity;
    case Operation::add:
    case Operation::subtract:
      return 0;
    case Operation::input:
    case Operation::constant:
    case Operation::linear:
    case Operation::function:
    case Operation::matrix_product:
      break;
  }
  std::abort();  // These do not combine two operands.
}

}  // namespace

bool is_plain_constant(const Tensor& tensor) {
  return tensor.is_constant() && tensor.numbers->all_doubles() &&
         std::ranges::all_of(tensor.numbers->nearest(), is_plain_float32);
}

void Builder::make_room(const Shape& shape) const {
  constexpr std::size_t bytes_per_element = 24;
  context_->check();
  context_->check_room(element_count(shape) * bytes_per_element);
}

Values Builder::values_of(const Tensor& tensor) {
  require_no_marks(tensor);
  if (!tensor.is_constant()) return tensor.values;
  require_finite(tensor);
  const auto [entry, is_new] = entered_.try_emplace(tensor.numbers);
  if (is_new && tensor.size() > 0) {
    entry->second = tensor.is_all(0) ? Values(tensor.size(), graph_->zero())
                                     : graph_->add_constants(*tensor.numbers);
  }
  return entry->second;
}

bool Builder::varies(const Tensor& tensor) {
  return !tensor.is_constant() && any_varies(*graph_, values_of(tensor));
}

Tensor Builder::as_variable(const Tensor& tensor) {
  return {.shape = tensor.shape, .type = tensor.type, .values = values_of(tensor)};
}

Tensor Builder::combine(Operation operation, const Tensor& left, const Tensor& right) {
  const Shape shape = common_shape(left.shape, right.shape);
  make_room(shape);
  const bool commutes = operation != Operation::subtract && operation != Operation::divide;
  if (right.is_all(neutral_element(operation))) return broadcast(left, shape);
  if (commutes && left.is_all(neutral_element(operation))) return broadcast(right, shape);
  if (is_masked(left) || is_masked(right)) {
    return combine_masked(*this, operation, broadcast(left, shape), broadcast(right, shape));
  }
  // Arithmetic on constants alone stays in the operations that the checker of proofs knows.
  if (operation == Operation::log_add && !varies(left) && !varies(right)) {
    const Tensor greater = maximum(left, right);
    return add(greater, apply(functions::softplus, subtract(minimum(left, right), greater)));
  }
  if (left.is_constant() && right.is_constant()) {
    if (!is_extremum(operation) && !(is_integer(left.type) && is_integer(right.type))) {
      // A runtime may multiply by the reciprocal, which rounds twice.
      const bool rounds_once = operation != Operation::divide ||
                               std::ranges::all_of(right.numbers->nearest(), [](double divisor) {
                                 return std::abs(divisor) == std::exp2(std::logb(divisor));
                               });
      ++(rounds_once && is_plain_constant(left) && is_plain_constant(right) ? folds_.plain
                                                                            : folds_.other);
    }
    return fold(operation, broadcast(left, shape), broadcast(right, shape), *context_);
  }
  if (operation == Operation::divide && right.is_constant() &&
      std::ranges::count(right.numbers->nearest(), 0.0) > 0) {
    fail("it divides by a constant that is zero");
  }
  // Constants enter before they are broadcast, so that a bias is stored once.
  Values first = broadcast(as_variable(left), shape).values;
  Values second = broadcast(as_variable(right), shape).values;
  return {.shape = shape,
          .type = left.is_constant() ? right.type : left.type,
          .values = graph_->add_binary(operation, std::move(first), std::move(second))};
}

Tensor Builder::apply(const Function& function, const Tensor& x) {
  make_room(x.shape);
  return {.shape = x.shape, .type = x.type, .values = graph_->add_function(function, values_of(x))};
}

Tensor Builder::project(const Tensor& rows, const Tensor& matrix) {
  assert(rows.rank() > 0 && matrix.rank() == 2);
  const std::int64_t width = matrix.shape[1];
  if (rows.shape.back() != width) {
    fail("the weights expect {} values, but get {} from a tensor of shape {}", width,
         rows.shape.back(), describe(rows.shape));
  }
  if (width == 0) fail<Unsupported>("a matrix product has an empty inner axis");
  const std::int64_t count = extent_of(rows.shape, 0, rows.rank() - 1);
  Shape shape = rows.shape;
  shape.back() = matrix.shape[0];
  make_room(shape);

  if (rows.is_constant()) {
    const Tensor flat = reshape(rows, {count, width});
    if (matrix.is_constant() && !rows.is_all(0)) ++folds_.other;
    return reshape(matrix.is_constant() ? fold_product(flat, matrix, *context_)
                                        : swap_axes(project(matrix, flat), 0, 1),
                   shape);
  }
  if (!matrix.is_constant()) {
    if (keeps_products_whole && width > 1 && element_count(shape) > 1 && varies(rows) &&
        varies(matrix)) {
      return {.shape = shape,
              .type = rows.type,
              .values = graph_->add_matrix_product(rows.values, matrix.values, width)};
    }
    const Tensor products = multiply(reshape(rows, {count, 1, width}), matrix);
    return reshape(reduce(Operation::add, products, {2}), shape);
  }
  require_finite(matrix);
  if (count == 0 || matrix.size() == 0) return {.shape = shape, .type = rows.type};
  if (count == 1) {
    return {.shape = shape,
            .type = rows.type,
            .values = graph_->add_linear(matrix.numbers, values_of(rows))};
  }
  return reshape(
      add_layer(tensor::convolution({matrix.numbers}, width, tensor::Windows::of_single(count)),
                rows),
      shape);
}

Tensor Builder::add_layer(tensor::LinearPointer linear, const Tensor& x) {
  const tensor::Layout layout = linear->result_layout();
  const Shape shape{static_cast<std::int64_t>(layout.positions),
                    static_cast<std::int64_t>(layout.channels)};
  make_room(shape);
  return {.shape = shape,
          .type = x.type,
          .values = tensor::add_layer(*graph_, std::move(linear), values_of(x))};
}

Tensor Builder::reduce_runs(Operation operation, Tensor elements, Integers lengths) {
  assert(std::ranges::all_of(lengths, [](std::int64_t length) { return length > 0; }));
  while (elements.size() > lengths.size()) {
    const tensor::Pairing pairing = tensor::pair_up(lengths);
    const Tensor pairs =
        combine(operation, pick(elements, pairing.left), pick(elements, pairing.right));
    elements = pick(join({pairs, pick(elements, pairing.unpaired)}), pairing.order);
  }
  return reshape(std::move(elements), {std::ssize(lengths)});
}

Tensor Builder::reduce(Operation operation, const Tensor& x, const std::vector<std::size_t>& axes) {
  Shape shape = x.shape;
  std::int64_t length = 1;
  for (const std::size_t axis : axes) length *= std::exchange(shape[axis], 1);
  if (length == 0) {
    if (std::isinf(neutral_element(operation))) fail<Unsupported>("it reduces over an empty axis");
    return broadcast(scalar(neutral_element(operation), x.type), shape);
  }
  std::vector<std::size_t> order;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
  }
  order.insert(order.end(), axes.begin(), axes.end());
  const std::int64_t count = element_count(shape);
  if (operation == Operation::add && !x.is_constant() && count > 0) {
    const Tensor rows = reshape(transpose(x, order), {count, length});
    return reshape(
        add_layer(tensor::sum_pool(count, tensor::Windows::of_all(length)), swap_axes(rows, 0, 1)),
        shape);
  }
  Integers lengths(count, length);
  return reshape(reduce_runs(operation, transpose(x, order), std::move(lengths)), shape);
}

Tensor Builder::mean(const Tensor& x, const std::vector<std::size_t>& axes) {
  double count = 1;
  for (const std::size_t axis : axes) count *= static_cast<double>(x.shape[axis]);
  if (count == 0) fail<Unsupported>("it takes the mean over an empty axis");
  const Tensor sum = reduce(Operation::add, x, axes);
  require_own_type(sum);
  return divide(sum, scalar(count, x.type));
}

Tensor Builder::join(const Tensors& parts) {
  Tensor joined{.shape = {0}};
  for (const Tensor& each : parts) joined.shape[0] += element_count(each.shape);
  make_room(joined.shape);
  // A list of rationals cannot hold minus infinity, so such a mask is made of values and marks.
  const auto has_doubles = [](const Tensor& each) { return each.numbers->all_doubles(); };
  if (std::ranges::all_of(parts, &Tensor::is_constant) &&
      (std::ranges::all_of(parts, has_doubles) || std::ranges::none_of(parts, is_masked))) {
    return join_constants(parts);
  }
  joined.type = parts.front().type;
  for (const Tensor& each : parts) {
    if (!each.is_constant()) joined.type = each.type;
    if (joined.suspect.empty() && is_masked(each)) joined.suspect = each.suspect;
    const Values values = marked_values(*this, each);
    joined.values.insert(joined.values.end(), values.begin(), values.end());
  }
  return joined;
}

Tensor Builder::concatenate(const Tensors& parts, std::size_t axis) {
  Shape shape = parts.front().shape;
  if (axis >= shape.size()) fail("a tensor of shape {} has no axis {}", describe(shape), axis);
  std::int64_t total = 0;
  Tensors turned;
  for (const Tensor& each : parts) {
    if (each.rank() == shape.size()) shape[axis] = each.shape[axis];
    if (each.shape != shape) {
      fail("the shapes {} and {} cannot be joined along axis {}", describe(parts.front().shape),
           describe(each.shape), axis);
    }
    total += shape[axis];
    turned.push_back(swap_axes(each, 0, axis));
  }
  shape = turned.front().shape;
  shape[0] = total;
  return swap_axes(reshape(join(turned), shape), 0, axis);
}

}  // namespace provenn::onnx
