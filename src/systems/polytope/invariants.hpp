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
/// declared, nor even be alike throughout.
class Invariants {
 public:
  explicit Invariants(Reachability& reachability) : reachability_(reachability) {}

  /// Whether the set lies in an invariant of its step, so that every run from it is safe.
  bool cover(const ReachSet& set);
  /// Tries to grow the set into a new invariant.
  bool learn(const ReachSet& set);

  /// The end of a sentence that lists them.
  std::string describe() const;
  double work() const { return work_; }

 private:
  struct Invariant {
    Polytope polytope;  // Its box leaves the clock free.
    std::size_t first = 0;
    std::optional<std::size_t> last{};
  };
  enum class Join : std::uint8_t { contained, relaxed, unsafe };

  Polytope seed_of(const ReachSet& set, std::size_t step);
  bool is_safe_from(ReachSet exit);
  bool grow(Polytope polytope, std::size_t first, std::size_t phases_left);
  Join join_with_image(Polytope& polytope, std::size_t step);
  ReachSet place(const Polytope& polytope, std::size_t step);

  Reachability& reachability_;
  std::vector<Invariant> invariants_;
  double work_ = 0;
};

}  // namespace provenn::systems::polytopes
