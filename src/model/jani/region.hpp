#pragma once

#include <utility>
#include <vector>

#include "model/jani/model.hpp"
#include "model/jani/poller.hpp"
#include "model/query.hpp"

namespace provenn::jani {

/// What a branch of a policy's proof speaks of: the states of a box that meet some facts. It only
/// keeps what was assumed. No method of verification uses it.
class StateRegion {
 public:
  /// Its functions throw `Stopped` at the context's limits.
  StateRegion(Ranges whole, Context& context) : box(std::move(whole)), poller_(context) {}

  /// Returns false if that plainly leaves no state. The region must then not be used.
  [[nodiscard]] bool assume(const Expression& condition);
  /// The truth of a condition, if the box or a fact about the very same comparison shows it.
  Truth truth_of(const Expression& condition) const;
  bool has_false_fact() const;

  Ranges box;
  Expressions facts;

 private:
  mutable Poller poller_;
};

/// A region over the reals, with its linear facts alone.
struct Relaxation {
  /// If there is a policy, the graph's outputs are its network's.
  Relaxation(const StateRegion& region, const Policy* policy);

  Query query{};
  std::vector<Slot> slots{};  ///< The graph's inputs: the slots that a fact or the network reads.
};

}  // namespace provenn::jani
