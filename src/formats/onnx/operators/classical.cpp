#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/operators/softmax.hpp"

// The operators of the domain ai.onnx.ml that scikit-learn's scalers and linear models become.
namespace provenn::onnx {
namespace {

/// The input as a matrix with a row for each sample.
Tensor samples(const Call& call) {
  Tensor x = call.input(0);
  if (x.rank() == 1) x.shape.insert(x.shape.begin(), 1);
  if (x.rank() != 2 || x.size() == 0)
    fail("it needs rows of features, not the shape {}", describe(x.shape));
  return x;
}

Tensors lower_scaler(const Call& call) {
  const Tensor centred = call.builder.subtract(samples(call), call.reals("offset"));
  return {reshape(call.builder.multiply(centred, call.reals("scale")), call.input(0).shape)};
}

Tensor linear_scores(const Call& call) {
  const Tensor x = samples(call);
  const Tensor weights = call.reals("coefficients");
  const std::int64_t count = weights.shape[0] / x.shape[1];
  Tensor scores = call.builder.project(x, reshape(weights, {count, x.shape[1]}));
  if (!call.has("intercepts")) return scores;
  return call.builder.add(scores, reshape(call.reals("intercepts"), {count}));
}

Tensors lower_linear_regressor(const Call& call) {
  const std::string transform = call.text("post_transform", "NONE");
  if (transform != "NONE") fail<Unsupported>("the `post_transform` {} is not supported", transform);
  const Tensor scores = linear_scores(call);
  if (scores.shape[1] != call.integer("targets", 1)) fail("its coefficients do not fit `targets`");
  return {scores};
}

Tensors lower_linear_classifier(const Call& call) {
  Tensor scores = linear_scores(call);
  if (scores.shape[1] < 2) fail<Unsupported>("it needs a row of coefficients for each class");
  const std::string transform = call.text("post_transform", "NONE");
  if (transform == "LOGISTIC") {
    scores = call.builder.apply(functions::sigmoid, scores);
  } else if (transform == "SOFTMAX") {
    scores = softmax(call.builder, scores, 1);
  } else if (transform != "NONE") {
    fail<Unsupported>("the `post_transform` {} is not supported", transform);
  }
  const Tensor label{.type = Type::other};
  return {label, scores};
}

Tensors lower_normalizer(const Call& call) {
  Builder& builder = call.builder;
  const Tensor x = samples(call);
  const std::string norm = call.text("norm", "MAX");
  if (norm != "L1" && norm != "L2") fail<Unsupported>("the `norm` {} is not supported", norm);
  Tensor length = builder.reduce(Operation::add,
                                 norm == "L1" ? builder.absolute(x) : builder.multiply(x, x), {1});
  if (norm == "L2") length = builder.apply(functions::sqrt, length);
  return {reshape(builder.divide(x, length), call.input(0).shape)};
}

}  // namespace

Operators classical_operators() {
  return {
      {"ai.onnx.ml.LinearClassifier", lower_linear_classifier, 1,
       "classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform"},
      {"ai.onnx.ml.LinearRegressor", lower_linear_regressor, 1,
       "coefficients intercepts post_transform targets"},
      {"ai.onnx.ml.Normalizer", lower_normalizer, 1, "norm"},
      {"ai.onnx.ml.Scaler", lower_scaler, 1, "offset scale"},
  };
}

}  // namespace provenn::onnx
