#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "model/graph.hpp"

namespace provenn {

/// Values that must lie in a certain set, or else a node of the graph is undefined.
struct DomainCondition {
  enum class Need : std::uint8_t {
    not_negative,
    positive,
    not_zero,
    at_least_one,
    at_most_one_in_size,
    below_one_in_size,
    cosine_not_zero,
    fits_float32,
  };

  Need need = Need::not_zero;
  Values values{};
  bool is_guard = false;
  const Node* node = nullptr;  ///< The node that needs the condition.

  /// What the graph does where the condition fails, such as "divides by zero".
  std::string_view failure() const;
  bool holds_on(Interval range) const;
};

/// The conditions under which the graph is defined, in the order of its nodes. It leaves out those
/// that hold by the graph's structure, as the divisors of a softmax and of a normalisation do.
std::vector<DomainCondition> domain_conditions(const Graph& graph);

/// Whether intervals show that the graph is defined all over a box of inputs.
bool is_defined_on(const Graph& graph, std::span<const Interval> box);

}  // namespace provenn
