#include "formats/onnx/advice.hpp"

#include <algorithm>
#include <array>

#include "formats/onnx/call.hpp"

namespace provenn::onnx {
namespace {

struct Advice {
  std::string_view operators;  ///< With a space before and after each name.
  std::string_view text;
};

constexpr auto advice_on_operators = std::to_array<Advice>({
    {" Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike ",
     ": it makes the output random; export the deterministic part of the model"},
    {" ai.onnx.ml.TreeEnsemble ai.onnx.ml.TreeEnsembleClassifier ai.onnx.ml.TreeEnsembleRegressor ",
     ": the model is a decision tree or a tree ensemble, and ProveNN verifies neural networks; use "
     "a verifier for trees"},
    {" ai.onnx.ml.SVMClassifier ai.onnx.ml.SVMRegressor ",
     ": the model is a support vector machine; a linear one can be read as scikit-learn's "
     "LinearSVC"},
    {" TopK ", "; export the scores, and compare them in the specification"},
    {" NonMaxSuppression ",
     ": the number of its results depends on the input; export the detector's boxes and scores "
     "before it"},
    {" Compress NonZero Unique ",
     ": the shape of its result depends on the input; multiply by a mask, or use Where"},
    {" ImageDecoder RegexFullMatch StringConcat StringNormalizer StringSplit TfIdfVectorizer ",
     "; export the model from its first tensor of numbers on"},
});

}  // namespace

std::string why_unsupported(std::string_view name) {
  std::string reason = "this operator is not supported";
  const auto* advice = std::ranges::find_if(
      advice_on_operators, [&](const Advice& each) { return is_listed_in(each.operators, name); });
  if (advice != advice_on_operators.end()) {
    reason += advice->text;
  } else if (name.starts_with("com.microsoft.")) {
    reason += ": it is onnxruntime's own; give the model as it was before onnxruntime optimised it";
  }
  return reason;
}

}  // namespace provenn::onnx
