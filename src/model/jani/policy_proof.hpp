#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/context.hpp"
#include "model/jani/expression.hpp"
#include "model/proof.hpp"

// What a policy's proof is made of, and its bytes. docs/proofs-policies.md has the format.
namespace provenn::jani {

inline constexpr RecordId expressions_record = first_record;
inline constexpr RecordId set_record = 1;
inline constexpr RecordId steps_record = 2;

/// The numbers are part of the file format.
enum class PolicyStep : std::uint8_t { split = 0, stays = 1, each = 2, relax = 3, lands = 4 };

/// A set of states, as the union of the *parts* that the roots of a decision diagram describe.
struct StateDiagram {
  using NodeId = std::uint32_t;
  static constexpr NodeId outside = 0;
  static constexpr NodeId inside = 1;

  struct Node {
    std::uint32_t condition = 0;
    std::array<NodeId, 2> next{};  ///< Earlier nodes: where the condition is false, and true.

    bool operator==(const Node&) const = default;
  };

  /// The conditions of the nodes and of the proof's splits. Each stands after its operands.
  Expressions expressions{};
  std::vector<Node> nodes = std::vector<Node>(2);
  std::vector<NodeId> roots{outside};  ///< There is at least one, and just one if it is explicit.
  /// Its states are few enough to be tried one by one, and the proof has no steps for them.
  bool is_explicit = false;
};

void write_diagram(const StateDiagram& set, ProofSink& proof);
/// Reads a set of states with that many slots. Throws `Rejection`, and `Stopped` at the context's
/// limits.
StateDiagram read_diagram(ProofCursor expressions, ProofCursor nodes, std::size_t slots,
                          Context& context);
/// Throws `Rejection` if evaluating the expression would take too long.
void reject_if_too_large(const Expression& expression);
/// Reads the number of an expression, which must be a condition.
std::uint32_t read_condition(ProofCursor& cursor, const StateDiagram& set);

}  // namespace provenn::jani
