#include <algorithm>
#include <utility>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/operators/scatter.hpp"
#include "formats/onnx/operators/softmax.hpp"

// The losses of classification, for constant labels.
namespace provenn::onnx {
namespace {

const Tensor& class_scores(const Call& call) {
  const Tensor& x = call.input(0);
  Shape labels = x.shape;
  if (x.rank() >= 2) labels.erase(labels.begin() + 1);
  if (x.rank() < 2 || labels != call.input(1).shape) {
    fail("labels of shape {} do not fit scores of shape {}", describe(call.input(1).shape),
         describe(x.shape));
  }
  if (x.size() == 0) fail<Unsupported>("its scores are empty");
  return x;
}

Tensor likelihood_loss(const Call& call, const Tensor& logarithms) {
  Builder& builder = call.builder;
  const std::int64_t classes = logarithms.shape[1];
  const Tensor zero = scalar(0, logarithms.type);
  // An ignored label reads class 0, and the weight zero that stands behind those of the classes.
  Integers labels = integers_of(call.input(1));
  std::vector<double> read_classes;
  for (std::int64_t& label : labels) {
    const bool is_ignored = call.has("ignore_index") && label == call.integer("ignore_index", 0);
    if (!is_ignored && (label < 0 || label >= classes)) fail("there is no class {}", label);
    read_classes.push_back(is_ignored ? 0 : static_cast<double>(label));
    if (is_ignored) label = classes;
  }
  const Tensor of_classes = call.has_input(2) ? reshape(call.input(2), {classes})
                                              : broadcast(scalar(1, zero.type), {classes});
  const Tensor weights = pick(builder.join({of_classes, zero}), labels);
  Shape shape = logarithms.shape;
  shape[1] = 1;
  const Tensor indices = constant(shape, std::move(read_classes), Type::int64);
  const Tensor losses = builder.multiply(
      pick(logarithms, element_positions(logarithms.shape, indices, 1)), builder.negate(weights));

  const std::string reduction = call.text("reduction", "mean");
  if (reduction == "none") return reshape(losses, call.input(1).shape);
  Tensor total = reshape(builder.reduce(Operation::add, losses, {0}), {});
  if (reduction == "sum") return total;
  if (reduction != "mean") fail<Unsupported>("the `reduction` {} is not supported", reduction);
  return builder.divide(total, reshape(builder.reduce(Operation::add, weights, {0}), {}));
}

Tensors lower_likelihood_loss(const Call& call) {
  return {likelihood_loss(call, class_scores(call))};
}

Tensors lower_cross_entropy(const Call& call) {
  const Tensor logarithms = log_softmax(call.builder, class_scores(call), 1);
  return {likelihood_loss(call, logarithms), logarithms};
}

}  // namespace

Operators loss_operators() {
  return {
      {"NegativeLogLikelihoodLoss", lower_likelihood_loss, 3, "ignore_index reduction"},
      {"SoftmaxCrossEntropyLoss", lower_cross_entropy, 3, "ignore_index reduction"},
  };
}

}  // namespace provenn::onnx
