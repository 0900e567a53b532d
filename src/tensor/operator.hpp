#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "base/context.hpp"
#include "device/operators.hpp"
#include "model/graph.hpp"
#include "tensor/batch.hpp"

// What the engine asks of an operator on tensors. Each one is a file of `operators/`, and every
// member here is pure, so a new operator cannot compile until it has answered for itself.
//
// Bounds work on *changes*: how far a value is from what it is at the centre of the input box.
// Offsets drop out of those, and rounding errors shrink with the box.
namespace provenn::tensor {

/// A bound that is not zero is at least this, and so is the magnitude of a weight. No product of
/// the two underflows, and this is more than all the underflows of a sum of bounded terms.
inline constexpr double least_magnitude = 1e-150;

class Operator {
 public:
  virtual ~Operator() = default;

  /// Adds the scalar nodes that compute the same, and returns the results. Operands and results are
  /// listed by element.
  virtual Values lower(Graph& graph, std::span<const Values> operands) const = 0;
};

template <typename Number>
using Sources = std::span<const Batch<Number>* const>;

/// Where the transpose of an operator adds its result for one operand.
template <typename Number>
struct Target {
  Batch<Number>* batch = nullptr;
  /// If not null, this is zero for the elements that never change, which may then be left out.
  const std::uint8_t* changes = nullptr;
};
template <typename Number>
using Targets = std::span<const Target<Number>>;

/// y = W · x + offset, where x is all the operands.
class LinearOperator : public Operator {
 public:
  virtual Layout operand_layout() const = 0;
  virtual Layout result_layout() const = 0;

  /// Sets a result that is all zero to W · x.
  virtual void apply(Sources<float> operands, Batch<float>& result) const = 0;
  virtual void apply(Sources<double> operands, Batch<double>& result) const = 0;
  /// The same with |W|, which carries intervals and errors.
  virtual void apply_magnitudes(Sources<double> operands, Batch<double>& result) const = 0;
  virtual void add_offset(Batch<float>& result) const = 0;
  /// Adds the transpose of W times `result` to the operands. It may spoil `result`.
  virtual void transpose(Batch<float>& result, Targets<float> operands) const = 0;
  virtual void transpose(Batch<double>& result, Targets<double> operands) const = 0;

  /// `apply` in doubles is off by at most this share of |W| · |x|, underflow apart. That includes
  /// the distance of the stored weights from the true ones.
  virtual double rounding() const = 0;
  /// The most terms that `transpose` adds to one element.
  virtual std::size_t fan_out() const = 0;
  /// A bound on the Euclidean norm of W · x, from one on each operand's. Unless it must be
  /// `rigorous`, it is a quick guess of that bound.
  virtual double norm(std::span<const double> operands, bool rigorous, Context& context) const = 0;
  /// The multiplications for one lane at all positions.
  virtual double work() const = 0;
  /// The part of W that multiplies one operand, for a GPU.
  virtual device::LinearMap map_of(std::size_t operand) const = 0;
};

/// `LinearOperator::rounding` for terms that pass through so many roundings to nearest.
constexpr double share_lost_in(std::size_t roundings) {
  return 0.51 * unit_roundoff * static_cast<double>(roundings);
}

/// Spares an operator from writing its loops for both types. It has two templates instead:
/// `multiply<magnitudes>(operands, result)` and `multiply_transposed(result, operands)`.
template <typename Derived>
class InBothPrecisions : public LinearOperator {
 public:
  void apply(Sources<float> operands, Batch<float>& result) const final {
    self().template multiply<false>(operands, result);
  }
  void apply(Sources<double> operands, Batch<double>& result) const final {
    self().template multiply<false>(operands, result);
  }
  void apply_magnitudes(Sources<double> operands, Batch<double>& result) const final {
    self().template multiply<true>(operands, result);
  }
  void transpose(Batch<float>& result, Targets<float> operands) const final {
    self().multiply_transposed(result, operands);
  }
  void transpose(Batch<double>& result, Targets<double> operands) const final {
    self().multiply_transposed(result, operands);
  }

 private:
  friend Derived;
  InBothPrecisions() = default;
  const Derived& self() const { return static_cast<const Derived&>(*this); }
};

/// One element of an operand, on the input box.
struct Operand {
  Interval centre;
  Interval change;
  Interval limits = Interval::whole();  ///< As `Node::limits`.

  Interval range() const { return intersect(centre + change, limits); }
};

/// The function of one variable in an operator, which searches can split: its argument is
/// `left + right_sign · right`, and the result has `sign` times its value.
struct Neuron {
  const Function* function = nullptr;  ///< None for a ReLU.
  float right_sign = 0;
  float sign = 1;
};

/// The change of one result is within `remainder` of Σ slope · the change of each operand. With a
/// unit, the change of the neuron's term comes on top.
struct Linearisation {
  Interval change;
  std::array<float, 2> slopes{};
  double remainder = 0;
  bool has_unit = false;
};

/// y = f(left, right), element by element. An operator of one operand gets it as both, ignores the
/// right one, and gives that the slope zero.
class NonlinearOperator : public Operator {
 public:
  virtual void evaluate(const float* left, const float* right, std::span<float> result) const = 0;
  /// Turns the gradient by the result into those by the two operands.
  virtual void differentiate(const float* left, const float* right, std::span<const float> gradient,
                             float* by_left, float* by_right) const = 0;
  /// What a GPU does for those two.
  virtual device::Elementwise elementwise() const = 0;

  virtual std::optional<Neuron> neuron() const = 0;
  /// `argument` is the neuron's, which may be known better than from the operands.
  virtual Linearisation linearise(Operand left, Operand right, Operand argument) const = 0;
  /// A bound on the Euclidean norm of the result's changes, from those of the operands, whose
  /// elements all lie in the given ranges.
  virtual double norm(std::array<double, 2> norms, std::array<Interval, 2> ranges) const = 0;
};

/// Lowers an operator of one operand into a graph, which remembers that its nodes are one layer.
inline Values add_layer(Graph& graph, std::shared_ptr<const LinearOperator> linear,
                        Values operand) {
  assert(operand.size() == linear->operand_layout().size());
  const auto first = static_cast<Value>(graph.value_count());
  Values results = linear->lower(graph, {&operand, 1});
  const auto end = static_cast<Value>(graph.value_count());
  if (end > first) graph.record({std::move(linear), std::move(operand), results, first, end});
  return results;
}

}  // namespace provenn::tensor
