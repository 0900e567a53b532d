#pragma once

#include <span>
#include <vector>

#include "attack/forward_pass.hpp"
#include "bounds/skeleton.hpp"
#include "policy/network/sparse_pass.hpp"
#include "policy/task.hpp"

namespace provenn::policy {

/// A policy's network on the model's whole domain, as a skeleton whose atoms are the outputs. It
/// evaluates many states at once, in float32 or float64, with a bound on the error of each.
class Scorer {
 public:
  Scorer(const jani::Policy& policy, const Ranges& domain, Context& context);

  /// Writes a row of outputs for each of the states that `which` lists, and for each a number that
  /// no output's error passes. `pass` is the caller's, so that threads can share the scorer. The
  /// sparse pass is in floats, and needs `suits_floats()`.
  void score(std::span<const std::int32_t> states, std::span<const std::uint32_t> which,
             double* outputs, double* errors, ForwardPass<double>& pass) const;
  void score(std::span<const std::int32_t> states, std::span<const std::uint32_t> which,
             double* outputs, double* errors, SparsePass& pass) const;

  bool suits_floats() const { return suits_floats_; }
  const Skeleton& skeleton() const { return skeleton_; }
  std::span<const std::uint32_t> atoms() const { return atoms_; }
  /// The work of scoring one state.
  double work() const { return work_; }

 private:
  void find_gains();
  template <typename Number>
  void write_inputs(std::span<const std::int32_t> states, std::span<const std::uint32_t> which,
                    std::span<Number> inputs, std::size_t lanes) const;
  double error_of(double size, double precision, double underflow) const;

  std::vector<Slot> inputs_;
  std::size_t width_;
  Skeleton skeleton_;
  std::vector<std::uint32_t> atoms_;  // It lists them all.
  std::vector<float> float_weights_;
  // For each variable, a bound on how far an error of 1 in it moves any output.
  std::vector<double> gains_;
  std::vector<float> float_gains_;
  double constants_ = 0;  // The rows' constants and errors, each weighed by its gain.
  double row_errors_ = 0;
  double all_gains_ = 1;
  std::size_t widest_row_ = 0;
  bool suits_floats_ = true;
  double work_ = 0;
};

/// A box of the network's inputs.
Box input_box(std::span<const Slot> inputs, const Ranges& box);

}  // namespace provenn::policy
