#include <algorithm>
#include <cmath>
#include <set>

#include "formats/onnx/choice.hpp"
#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/operators/softmax.hpp"
#include "formats/onnx/steps.hpp"

// The operators of the domain ai.onnx.ml that scikit-learn's preprocessing and linear models
// become.
namespace provenn::onnx {
namespace {

/// The input as a matrix with a row for each sample.
Tensor samples(const Call& call) {
  Tensor x = call.input(0);
  if (is_discrete(x.type)) x.type = Type::float32;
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

/// An attribute that lists integers or reals under one of two names, as a constant vector.
Tensor listed_numbers(const Call& call, std::string_view integers, std::string_view reals) {
  if (!call.has(integers)) return call.reals(reals);
  const auto& numbers = call.attribute<Integers>(integers);
  Tensor vector = constant({std::ssize(numbers)},
                           std::vector<double>(numbers.begin(), numbers.end()), Type::int64);
  if (call.builder.facts().of(vector).range.magnitude() >= first_inexact_integer)
    fail<Unsupported>("integers are supported only below 2^53");
  return vector;
}

/// The class with the first greatest score. It is no tensor of numbers if the classes are text.
Tensor predicted_label(const Call& call, const Tensor& scores) {
  if (!call.has_output(0) || !call.has("classlabels_ints")) return {.type = Type::other};
  const Tensor labels = listed_numbers(call, "classlabels_ints", "");
  if (labels.shape[0] != scores.shape[1]) fail("it needs a label for each class");
  return look_up(call.builder, winners(call.builder, as_real(scores), Ties::to_first), labels);
}

Tensors lower_linear_classifier(const Call& call) {
  Tensor scores = linear_scores(call);
  if (scores.shape[1] < 2) fail<Unsupported>("it needs a row of coefficients for each class");
  const Tensor label = predicted_label(call, scores);
  const std::string transform = call.text("post_transform", "NONE");
  if (transform == "LOGISTIC") {
    scores = call.builder.apply(functions::sigmoid, scores);
  } else if (transform == "SOFTMAX") {
    scores = softmax(call.builder, scores, 1);
  } else if (transform != "NONE") {
    fail<Unsupported>("the `post_transform` {} is not supported", transform);
  }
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

Tensors lower_binarizer(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor threshold = scalar(call.real("threshold", 0));
  return {with_type(compare(call.builder, x, relations::greater, threshold), x.type)};
}

/// Inputs are real numbers, so there is nothing to replace if NaN marks what is missing.
Tensors lower_imputer(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor fillers = listed_numbers(call, "imputed_value_int64s", "imputed_value_floats");
  if (x.rank() == 0 || (fillers.size() != 1 && fillers.shape[0] != x.shape.back()))
    fail("it needs one imputed value, or one for each feature");
  double missing = static_cast<double>(call.integer("replaced_value_int64", 0));
  if (!is_integer(fillers.type))
    missing = call.has("replaced_value_float") ? call.attribute<double>("replaced_value_float") : 0;
  if (!std::isfinite(missing) && !x.is_constant()) return {x};
  require_finite(x);
  const Tensor is_missing = compare(call.builder, x, relations::equal, scalar(missing));
  return {with_type(select(call.builder, is_missing, fillers, x), x.type)};
}

/// For each number and each key, along a new last axis, whether the two are equal.
Tensor matches_of(Builder& builder, const Tensor& x, const Tensor& keys) {
  const Fact fact = builder.facts().of(keys);
  // Neighbouring integers share the step between them.
  if (fact.is_whole && builder.facts().of(x).is_whole &&
      fact.range.width() < 2 * static_cast<double>(keys.size()) &&
      fact.range.magnitude() < first_inexact_integer) {
    const auto first = static_cast<std::int64_t>(fact.range.lower);
    Integers places = integers_of(keys);
    for (std::int64_t& place : places) place -= first;
    return take(one_hot(builder, x, first, std::ranges::max(places) + 1), x.rank(), places);
  }
  Tensor column = x;
  column.shape.push_back(1);
  return as_real(compare(builder, column, relations::equal, keys));
}

Tensor distinct_keys(const Call& call, std::string_view integers, std::string_view reals) {
  if (!call.has(integers) && !call.has(reals))
    fail<Unsupported>("its categories must be numbers; encode text before the model");
  Tensor keys = listed_numbers(call, integers, reals);
  std::set<double> seen;
  for (const double key : keys.numbers->nearest()) {
    if (!std::isnan(key) && !seen.insert(key).second) fail("it lists the category {} twice", key);
  }
  if (seen.empty()) fail("it has no categories");
  return keys;
}

Tensors lower_one_hot_encoder(const Call& call) {
  Builder& builder = call.builder;
  const Tensor x = apply_staircase(builder, functions::trunc, as_real(call.input(0)));
  const Tensor hot =
      with_type(matches_of(builder, x, distinct_keys(call, "cats_int64s", "")), Type::float32);
  if (call.flag("zeros", true)) return {hot};
  return {defined_where(builder, hot, builder.reduce(Operation::add, hot, {x.rank()}))};
}

Tensors lower_label_encoder(const Call& call) {
  Builder& builder = call.builder;
  const Tensor keys = distinct_keys(call, "keys_int64s", "keys_floats");
  if (!call.has("values_int64s") && !call.has("values_floats"))
    fail<Unsupported>("its values must be numbers");
  const Tensor values = listed_numbers(call, "values_int64s", "values_floats");
  if (values.shape != keys.shape) fail("it needs a value for each key");
  require_finite(call.input(0));
  const Tensor hot = matches_of(builder, call.input(0), keys);
  const std::size_t axis = hot.rank() - 1;
  const Tensor is_known = limited(builder, builder.reduce(Operation::add, hot, {axis}), {0, 1});

  double fallback = static_cast<double>(call.integer("default_int64", -1));
  if (!is_integer(values.type))
    fallback = call.has("default_float") ? call.attribute<double>("default_float") : 0;
  const bool has_fallback = std::isfinite(fallback);
  const Tensor table = builder.join({values, scalar(has_fallback ? fallback : 0)});
  const Tensor all = builder.concatenate({hot, logical_not(builder, is_known)}, axis);
  const Tensor result = look_up(builder, all, table);
  return {has_fallback ? result : defined_where(builder, result, reshape(is_known, result.shape))};
}

}  // namespace

Operators classical_operators() {
  return {
      {"ai.onnx.ml.Binarizer", lower_binarizer, 1, "threshold"},
      {"ai.onnx.ml.Imputer", lower_imputer, 1,
       "imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64"},
      {"ai.onnx.ml.LabelEncoder", lower_label_encoder, 1,
       "default_float default_int64 default_string keys_floats keys_int64s keys_strings "
       "values_floats values_int64s values_strings"},
      {"ai.onnx.ml.LinearClassifier", lower_linear_classifier, 1,
       "classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform"},
      {"ai.onnx.ml.LinearRegressor", lower_linear_regressor, 1,
       "coefficients intercepts post_transform targets"},
      {"ai.onnx.ml.Normalizer", lower_normalizer, 1, "norm"},
      {"ai.onnx.ml.OneHotEncoder", lower_one_hot_encoder, 1, "cats_int64s cats_strings zeros"},
      {"ai.onnx.ml.Scaler", lower_scaler, 1, "offset scale"},
  };
}

}  // namespace provenn::onnx
