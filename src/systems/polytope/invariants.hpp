#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "systems/polytope/reachability.hpp"

namespace provenn::systems::polytopes {

/// Safe inductive polytopes (Zhang et al. 2020, section 6.3). Each belongs to a phase of the input:
/// the run of steps that map it into itself. That is checked step by step, so phases need not be
/// declared, nor even be alike throughout. By induction over those steps, a run that is in the
/// polytope stays there without failing until the phase ends. The runs that then leave must be
/// safe by propagation, or enter a further invariant.
class Invariants {
 public:
  explicit Invariants(Reachability& reachability) : reachability_(reachability) {}

  /// Whether the set lies in an invariant of its step, so that every run from it is safe.
  bool cover(const ReachPolytope& set);
  /// Tries to grow the set into a new invariant.
  bool learn(const ReachPolytope& set);

  /// Returns the end of a sentence that lists the invariants.
  std::string describe() const;
  double work() const { return work_; }

 private:
  struct Invariant {
    Polytope polytope;  // Its box leaves the clock free.
    std::size_t first = 0;
    std::optional<std::size_t> last{};
  };
  enum class Join : std::uint8_t { contained, relaxed, unsafe };

  const Parameters& parameters() const { return reachability_.task().context.parameters(); }
  Polytope seed_of(const ReachPolytope& set, std::size_t step);
  bool is_safe_from(ReachPolytope exit);
  bool grow(Polytope polytope, std::size_t first, std::size_t phases_left);
  Join join_with_image(Polytope& polytope, std::size_t step);
  ReachPolytope place(const Polytope& polytope, std::size_t step);

  Reachability& reachability_;
  std::vector<Invariant> invariants_;
  double work_ = 0;
};

}  // namespace provenn::systems::polytopes
