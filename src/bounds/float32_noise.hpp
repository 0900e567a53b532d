#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "bounds/condense.hpp"
#include "bounds/form.hpp"

namespace provenn {

/// Bounds how far float32 inference can stray from each node's exact result on the operands that it
/// really got. That noise joins the error of the node's forms, and so of a row, which
/// back-substitution charges by its true multiplier. One forward bound would charge it by the
/// product of all later layers' magnitudes.
///
/// The graph does not say where one operator ends, and a runtime may add a bias first or scale by
/// Gemm's alpha early. So a value whose only use is to be added or scaled is *absorbed*: it gets no
/// noise, and its terms join those of its user. The value that ends such a chain is charged for any
/// way of computing the sum of all the terms, which includes the way that the graph is written.
class Float32Noise {
 public:
  /// The graph's first `rounded` values are computed in float32, and must be piecewise linear.
  Float32Noise(const Graph& graph, Value rounded, std::span<const Atom> atoms);

  /// Widens the forms of a node's exact results. Returns false if inference may overflow there.
  /// `forms` is indexed by value, and must still hold the node's operands.
  bool widen(const Node& node, std::span<Form> forms);

  /// A noisy value needs an anchor. Where it is only the argument of a ReLU, that unit can serve.
  bool wants_anchor(Value value) const { return roles_[value] == Role::kept && !constant_[value]; }
  /// Whether the value's only use is as the argument of a ReLU.
  bool is_rectified(Value value) const {
    return roles_[value] == Role::rectified && !constant_[value];
  }

 private:
  enum class Role : std::uint8_t { kept, absorbed, rectified };

  /// Bounds on a sum of terms, each of which is a float32 times constant factors.
  struct Terms {
    double rising = 0;   // The sum of the positive terms.
    double falling = 0;  // The sum of the negative terms' magnitudes.
    double size = 0;     // The sum of all terms' magnitudes.
    /// The size with each factor raised to at least 1, which bounds whatever is computed on the
    /// way.
    double reach = 0;
    double count = 0;      // The number of terms that need not be zero.
    double roundings = 0;  // The most that one term meets, other than in additions.

    void add(Interval term);
  };

  bool scales_right(const Node& node, Value i) const;
  Terms terms_of(Value value, std::span<const Form> forms) const;
  static Terms weighted_terms(const Node& node, Value i, std::span<const Form> forms);
  Terms summed_terms(const Node& node, Value i, std::span<const Form> forms) const;
  Terms scaled_terms(const Node& node, Value i, std::span<const Form> forms) const;
  static bool charge(const Terms& terms, Form& form);

  Value rounded_;
  std::vector<bool> constant_;
  std::vector<bool> stored_;  // A constant that inference does not compute.
  std::vector<Role> roles_;
  std::vector<Terms> absorbed_;
};

/// As `condense`, but the skeleton and the ranges hold of every float32 inference too. Nothing also
/// if that may overflow.
std::optional<Condensed> condense_in_float32(const Graph& graph, Value rounded,
                                             std::span<const Interval> box,
                                             std::span<const std::size_t> free,
                                             std::span<const Atom> atoms, Context& context);

}  // namespace provenn
