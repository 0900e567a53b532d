#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/context.hpp"
#include "model/graph.hpp"

namespace provenn {

using Shape = std::vector<std::int64_t>;

struct TensorInfo {
  std::string name{};
  Shape shape{};       ///< With symbolic axes resolved.
  std::string type{};  ///< Such as `float32` or `int64`; `real` in a .nnet file.
  Values values{};     ///< Row-major.
  /// Set if it holds integers or truth values, to the range of their type. For such an input the
  /// graph is the model only at those numbers, so a question must be restricted to them.
  std::optional<Interval> integers{};
};

struct UnsupportedNode {
  std::string operator_name;
  std::string node;
  std::string reason;
};

struct NetworkFile;

/// The second reading of a .nnet file whose header changes the units.
struct PhysicalReading {
  /// With the header applied. Null if that cannot be done, and then `obstacle` says why.
  std::shared_ptr<const NetworkFile> network{};
  std::string obstacle{};
  /// The header's limits on each input: as they are written, and as the weights see them.
  std::vector<Interval> limits{};
  std::vector<Interval> normalised_limits{};
};

struct NetworkFile {
  /// Its inputs and outputs are those of the tensors below, one after another.
  std::shared_ptr<const Graph> graph;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  /// By ONNX name, every tensor between the inputs and the outputs, those included.
  std::map<std::string, TensorInfo, std::less<>> tensors;

  std::string format;  ///< `onnx` or `nnet`.
  int opset = 0;       ///< Of the standard ONNX operators; 0 in a .nnet file.
  std::map<std::string, std::size_t> operator_counts;
  std::map<std::string, std::size_t> neuron_counts;  ///< By activation, such as `Relu`.
  std::vector<UnsupportedNode> unsupported;          ///< Only ever filled by `inspect_network`.
  /// Why the graph cannot stand for float32 inference of the model; empty if it can.
  std::string float32_obstacle;
  /// An input has a symbolic axis other than a batch, so the question has shaped the graph.
  bool has_open_axes = false;
  /// It has labels or inputs with an initializer, which are there because the question declares
  /// them.
  bool has_optional_ports = false;
  /// The one type that the model computes in. Empty for a .nnet file, and if it has several.
  std::string own_type;
  /// Set while the choice of units is open, which `choose_units` must end before a question.
  std::optional<PhysicalReading> physical;

  /// How many inputs of a batch it answers for at once, each with outputs of its own.
  std::int64_t batch_size() const;
  /// `TensorInfo::integers` for each of the graph's inputs.
  std::vector<std::optional<Interval>> integer_inputs() const;
  /// Throws `InputError` if an integer input cannot have its coordinate of the point.
  void check_integers(std::span<const double> point) const;
};

/// What a question says of a network's inputs. It gives sizes to symbolic axes, and shows
/// whether the question declares the optional ports too.
struct InputSizes {
  /// Of the first inputs. A shape of another rank than the input's is passed over.
  std::vector<Shape> shapes{};
  std::size_t count = 0;  ///< Of the numbers in all inputs; 0 if it is not known.
  /// There is no question yet, so an axis that stays open is taken as 1, with a warning.
  bool may_be_open = false;
  std::size_t outputs = 0;  ///< How many output tensors it declares; 0 if that is not known.

  bool operator==(const InputSizes&) const = default;
};

struct NetworkOptions {
  NnetScaling nnet_scaling = NnetScaling::automatic;
  InputSizes sizes{};
  /// Only the order of the outputs matters, so a last node that keeps it, as Softmax does, may go.
  bool only_order = false;
  /// A product of two computed matrices becomes one node, and not a value for each of its terms.
  /// Systems and policies take those terms one by one, so they leave this off.
  bool whole_products = false;
};

/// Reads ONNX or .nnet, gzipped or not. Throws `InputError` for all that is wrong or unsupported.
NetworkFile read_network(const std::filesystem::path& path, const NetworkOptions& options,
                         Context& context);

/// The same for the unpacked bytes of a file, which need not exist.
NetworkFile parse_network(std::string bytes, const std::filesystem::path& path,
                          const NetworkOptions& options, Context& context);

/// As `read_network`, but lists the unsupported nodes instead of throwing at the first. If there
/// are any, `graph` is null, the outputs have their declared shapes (-1 for an unknown axis) and no
/// values, and the neuron counts cover only what could be reached.
NetworkFile inspect_network(const std::filesystem::path& path, const NetworkOptions& options,
                            Context& context);

/// Whether the bytes of a file are to be read as ONNX, and not as .nnet. Throws `InputError` for
/// what people hand over in place of either.
bool is_onnx(std::string_view bytes, const std::filesystem::path& path);

/// Names the first unsupported node, which there must be, with the reason.
std::string describe_unsupported(const NetworkFile& network);

/// The ONNX operators that can be read, sorted. ` real` follows
/// the name of one whose rounding in float32 cannot be analysed.
std::vector<std::string> supported_operators();

inline constexpr int oldest_opset = 6;
inline constexpr int newest_opset = 29;

}  // namespace provenn
