#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/call.hpp"

namespace provenn::systems {

/// Shows from a recurrent model's structure that it treats every time step alike, and that nothing
/// but its recurrent operators joins one step to another, at any length of the sequence.
///
/// ONNX does not say which axis is time. So each axis of the input gets a label, and the labels are
/// followed through the nodes. A node that does anything along an axis other than treat its places
/// alike, or pick the last, leaves an objection against that axis's labels. The labels that reach a
/// recurrent operator's time axis are time, and no objection may stand against them. An operator
/// with no rule here objects to every axis.
class TimeAxis {
 public:
  /// A set of the input's axes, a bit for each.
  using Labels = std::uint64_t;

  /// `declared` is the input's shape, with -1 for a symbolic axis; in `shape` those have a size.
  TimeAxis(const std::string& input, const Shape& declared, Shape shape);

  /// Takes the nodes in their order, each with its first result.
  void follow(const onnx::Call& call, const onnx::Tensor& result);

  /// Throws `InputError`, naming the node, if an objection stands against time.
  void require_stepwise() const;

  bool is_time(std::size_t input_axis) const { return (time_ >> input_axis & 1U) != 0; }
  bool is_batch(std::size_t input_axis) const { return (batch_ >> input_axis & 1U) != 0; }
  /// Whether a tensor has a part for each of several time steps.
  bool is_sequence(const std::string& name, const Shape& shape) const;

 private:
  using Axes = std::vector<Labels>;

  struct Trace {
    Axes axes{};         // Of a tensor that depends on the input.
    Labels picked = 0;   // The axes of which only the last place went into it.
    Labels lengths = 0;  // Of a constant: the symbolic axes whose sizes it was computed from.
    Labels spans = 0;    // Of a constant: the symbolic axes whose sizes its own shape follows.
    Axes sizes{};        // Of a tensor's shape: those for each of its entries.
    std::vector<std::size_t> provisional{};  // The objections that picking the last step withdraws.
  };

  struct Objection {
    Labels labels;
    std::string cause;
  };

  const Trace& trace_of(const std::string& name) const;
  std::int64_t places_of(Labels labels) const;
  Axes axes_of(const onnx::Call& call, std::size_t input) const;
  void object(const onnx::Call& call, Labels labels, std::string_view cause);
  void work_along(const onnx::Call& call, Labels labels);
  void pick_first_of_one(const onnx::Call& call, Labels labels, Trace& trace);
  void pick_last(Labels labels, Trace& trace);
  void weigh_along(const onnx::Call& call, std::size_t input, std::size_t axis);

  Trace follow_constant(const onnx::Call& call) const;
  void follow_recurrent(const onnx::Call& call, Labels picked);
  Axes follow_variable(const onnx::Call& call, const Shape& shape, Trace& trace);

  /// An operand of an operation that broadcasts, or some of its axes.
  struct Operand {
    const onnx::Tensor* tensor;
    Axes axes;
  };
  Axes broadcast(const onnx::Call& call, const std::vector<Operand>& operands, const Shape& shape);
  Axes element_by_element(const onnx::Call& call, const Shape& shape);
  Axes multiply_matrices(const onnx::Call& call, const Shape& shape);
  Axes slide_window(const onnx::Call& call);
  Axes reduce(const onnx::Call& call);
  Axes gather(const onnx::Call& call, Trace& trace);
  Axes slice(const onnx::Call& call, Trace& trace);
  Axes work_along_some(const onnx::Call& call, const Shape& shape);

  Shape shape_;
  std::map<std::string, Trace> traces_;
  std::vector<Objection> objections_;
  Labels symbolic_ = 0;
  Labels single_ = 0;  // The input's axes of size 1.
  Labels time_;
  Labels batch_ = 0;
};

bool is_recurrent(const onnx::StoredNode& node);

}  // namespace provenn::systems
