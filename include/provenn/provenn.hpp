#pragma once

#include <filesystem>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "provenn/error.hpp"
#include "provenn/limits.hpp"
#include "provenn/options.hpp"
#include "provenn/result.hpp"

namespace provenn {

class NetworkCache;

/// An ONNX or .nnet file, gzipped or not. The first question reads it, within that question's
/// limits; later ones reuse it. Copies share what was read, and threads may share a network.
class Network {
 public:
  explicit Network(std::filesystem::path file, NnetScaling scaling = NnetScaling::automatic);
  /// The bytes are what such a file holds, unpacked. `name` stands for the file in messages, and
  /// ONNX's external data is looked for beside it.
  static Network from_bytes(std::string bytes, std::string_view name = "<network>",
                            NnetScaling scaling = NnetScaling::automatic);

  /// Reads the file now. Throws `InputError` if it cannot be used, and `LimitError` at a limit.
  void load(const Options& options = {}) const;

 private:
  friend struct Internals;
  std::shared_ptr<NetworkCache> cache_;
};

/// The files of `[('f', 'a.onnx'), ('g', 'b.onnx')]` by name, as the competition lists the networks
/// of VNN-LIB 2. Any other text is one file, which gets the empty name.
std::map<std::string, std::string> network_files(std::string_view list);

/// A network for each name. A file that is listed twice is one network, as `equal-to` asks.
std::map<std::string, Network> open_networks(const std::map<std::string, std::string>& files,
                                             NnetScaling scaling = NnetScaling::automatic);

/// No number, one that stands for every input, or one for each input. A double means its exact
/// value, so a tenth must be given as the decimal "0.1".
struct ExactNumbers {
  ExactNumbers() = default;
  ExactNumbers(double for_all) : doubles{for_all}, is_for_all(true) {}
  ExactNumbers(std::initializer_list<double> for_each) : doubles(for_each) {}
  ExactNumbers(std::vector<double> for_each) : doubles(std::move(for_each)) {}

  std::vector<double> doubles{};
  /// If there are any, they take the place of the doubles. `inf` and `-inf` count as decimals.
  std::vector<std::string> decimals{};
  bool is_for_all = false;
};

/// The inputs that lie from `lower` to `upper`, and at most `epsilon` from `centre`. Nothing is
/// rounded. What is left out, or is infinite, sets no bound.
struct InputBox {
  ExactNumbers lower{};
  ExactNumbers upper{};
  ExactNumbers centre{};
  ExactNumbers epsilon{};
};

/// The inputs that a model is meant for. A feature is a position among the flattened inputs.
struct Domain {
  InputBox box{};
  /// The features that take only whole numbers.
  std::vector<std::size_t> whole{};
  /// In each group, one feature is 1 and the others are 0.
  std::vector<std::vector<std::size_t>> one_hot{};
  /// What reports call the features and the outputs. Each list is empty or complete.
  std::vector<std::string> names{};
  std::vector<std::string> output_names{};
};

/// What must not happen: VNN-LIB 1 or 2, or a box of inputs with further assertions.
class Specification {
 public:
  /// The file, gzipped or not, is read by each question.
  explicit Specification(std::filesystem::path file);
  /// `name` stands for the file in messages.
  static Specification from_text(std::string text, std::string_view name = "specification");
  /// The box bounds the inputs of one network. The assertions are in VNN-LIB 1, and may use every
  /// `X_i` and `Y_j` without declaring it, as in `(assert (>= Y_1 Y_0))`.
  static Specification from_box(InputBox box, std::string assertions = "",
                                std::string_view name = "specification");
  /// The same for a box with whole numbers, one-hot groups or names.
  static Specification from_domain(Domain domain, const std::string& assertions = "",
                                   std::string_view name = "specification");

 private:
  friend struct Internals;
  std::filesystem::path file_;
  std::optional<std::string> text_;
  std::shared_ptr<const InputBox> box_;
  std::vector<std::size_t> whole_;  ///< Declared inputs that take only whole numbers.
};

/// The specification as the text of a file. `provenn-check` takes it for a proof that was written
/// for the specification itself. Throws `InputError` and `LimitError`.
std::string to_vnnlib(const Specification& specification, const Network& network,
                      const Options& options = {});

/// Decides whether any input meets the specification's assertions. A limit that is reached gives
/// a result too. Throws `InputError` for a file or an option that cannot be used.
Result verify(const Network& network, const Specification& specification,
              const Options& options = {});

/// The same for a VNN-LIB 2 specification's networks, by their declared names.
Result verify(const std::map<std::string, Network>& networks, const Specification& specification,
              const Options& options = {});

/// Turns `violated` into `unknown` unless the counterexample survives rounding to the model's own
/// floating-point type, as `--must-survive-rounding` does.
void require_surviving_counterexample(Result& result);

std::string_view version();

}  // namespace provenn
