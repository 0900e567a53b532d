#include "formats/foreign_files.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "formats/fail.hpp"

namespace provenn {
namespace {

using namespace std::string_view_literals;

struct ForeignFormat {
  std::string_view what;
  std::string_view remedy;
};

constexpr std::string_view from_pytorch =
    "load it in Python, and export the model to ONNX with `torch.onnx.export(model.eval(), "
    "(example,), \"model.onnx\")`, or give the module to the Python package";
constexpr std::string_view from_keras =
    "load it in Python, and export the model to ONNX with `model.export(\"model.onnx\", "
    "format=\"onnx\")`";
constexpr std::string_view no_trees =
    "ProveNN verifies neural networks, so use a verifier for trees";

constexpr ForeignFormat pytorch_file{"a PyTorch file", from_pytorch};
constexpr ForeignFormat pytorch_program{"a program from PyTorch's `torch.export`",
                                        "export it to ONNX with `torch.onnx.export("
                                        "torch.export.load(file), f=\"model.onnx\")`"};
constexpr ForeignFormat keras_file{"a Keras file", from_keras};
constexpr ForeignFormat hdf5_file{"an HDF5 file, as Keras saves", from_keras};
constexpr ForeignFormat saved_model{
    "a TensorFlow SavedModel",
    "convert it with `python -m tf2onnx.convert --saved-model FOLDER --output model.onnx`"};
constexpr ForeignFormat pickled_trees{"a pickled decision tree or tree ensemble", no_trees};
constexpr ForeignFormat xgboost_file{"a tree ensemble from XGBoost", no_trees};
constexpr ForeignFormat lightgbm_file{"a tree ensemble from LightGBM", no_trees};
constexpr ForeignFormat specification_file{"a specification, by its looks, and not a network",
                                           "give the network first"};

/// A file has the format if it has `start` at `offset`, and `inside` anywhere.
struct Signature {
  std::string_view start;
  std::string_view inside;
  ForeignFormat format;
  std::size_t offset = 0;
};

constexpr std::string_view zip_start = "PK\x03\x04";
constexpr std::string_view pickle_start = "\x80";

// The first that fits decides.
constexpr auto signatures = std::to_array<Signature>({
    {zip_start,
     "policy.pth",
     {"an agent from stable-baselines3", "load it in Python, and export its policy to ONNX"}},
    {zip_start, "/archive_format", pytorch_program},
    {zip_start, "data.pkl", pytorch_file},
    {zip_start, "model.weights.", keras_file},
    {zip_start, "", {"a zip archive", "unpack it, or export the model to ONNX"}},
    {"\x89HDF", "", hdf5_file},
    {"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46", "", pytorch_file},
    {pickle_start, "sklearn.tree", pickled_trees},
    {pickle_start, "sklearn.ensemble._hist", pickled_trees},
    {pickle_start, "xgboost.", xgboost_file},
    {pickle_start, "lightgbm.", lightgbm_file},
    {pickle_start,
     "sklearn.",
     {"a pickled scikit-learn model",
      "export the model to ONNX with `skl2onnx.to_onnx(model, example)`"}},
    {pickle_start, "", {"a Python pickle", "load it in Python, and export the model to ONNX"}},
    {"\0\0\0\0{"sv,
     "\"data_offsets\"",
     {"a safetensors file, which holds weights and no network", from_pytorch},
     4},
    {"TFL3",
     "",
     {"a TensorFlow Lite model",
      "convert it with `python -m tf2onnx.convert --tflite FILE --output model.onnx`"},
     4},
    {"\x08\x01\x12", "serve", saved_model},
    {"\n",
     "\x12\x0bPlaceholder",
     {"a frozen TensorFlow graph",
      "convert it with `python -m tf2onnx.convert --graphdef FILE --output model.onnx`, which also "
      "needs `--inputs` and `--outputs`"}},
    {"GGUF", "", {"a GGUF file", "export the model that it was made from to ONNX"}},
    {"{", "gradient_booster", xgboost_file},
    {"booster[0]", "", xgboost_file},
    {"tree", "num_tree_per_iteration", lightgbm_file},
    {"{", "num_tree_per_iteration", lightgbm_file},
    {"CBM1", "", {"a tree ensemble from CatBoost", no_trees}},
    {"<", "", {"a web page or XML, not a network", "download the raw file"}},
    {"(", "", specification_file},
    {"; ", "", specification_file},
});

constexpr auto foreign_extensions = std::to_array<std::pair<std::string_view, ForeignFormat>>({
    {".ckpt", pytorch_file},
    {".h5", hdf5_file},
    {".hdf5", hdf5_file},
    {".keras", keras_file},
    {".pt", pytorch_file},
    {".pt2", pytorch_program},
    {".pth", pytorch_file},
});

std::string_view without_leading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

// Its first line past any `//` comments is like `x0 >= 0.6` or `+y0 -y1 <= 0`.
bool is_marabou_property(std::string_view text) {
  while ((text = without_leading(text, " \t\r\n")).starts_with("//"))
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  const std::string_view term = without_leading(text.substr(0, text.find('\n')), "+-.0123456789 ");
  const auto names = [&](std::string_view prefix) {
    return term.starts_with(prefix) && term.size() > prefix.size() &&
           std::isdigit(static_cast<unsigned char>(term[prefix.size()])) != 0;
  };
  return (names("x") || names("y") || names("h_") || names("ws_")) &&
         term.find('=') != std::string_view::npos;
}

}  // namespace

void refuse_foreign_network(std::string_view bytes, const std::filesystem::path& path) {
  const auto refuse = [&](const ForeignFormat& format) {
    fail("{}: this is {}; {}", path.string(), format.what, format.remedy);
  };
  const std::string_view text = without_leading(bytes, " \t\r\n");
  for (const auto& [start, inside, format, offset] : signatures) {
    const bool starts = bytes.substr(std::min(offset, bytes.size())).starts_with(start) ||
                        (offset == 0 && text.starts_with(start));
    if (starts && bytes.find(inside) != std::string_view::npos) refuse(format);
  }
  // An ONNX file begins with this tag, and is read whatever its name.
  if (bytes.starts_with('\x08')) return;
  if (is_marabou_property(bytes)) refuse({"a Marabou property file", "give the network first"});
  for (const auto& [extension, format] : foreign_extensions) {
    if (path.extension() == extension) refuse(format);
  }
}

void refuse_marabou_property(std::string_view text, const std::string& source) {
  if (!is_marabou_property(text)) return;
  fail(
      "{}: this is a Marabou property file; write it in VNN-LIB, which also states the "
      "counterexample: declare each variable, as in `(declare-const X_0 Real)`, and turn `x0 >= "
      "0.6` "
      "into `(assert (>= X_0 0.6))` and `+y0 -y1 <= 0` into `(assert (<= Y_0 Y_1))`",
      source);
}

}  // namespace provenn
