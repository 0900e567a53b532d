#pragma once

#include <optional>

#include "policy/probability/graph_analysis.hpp"
#include "policy/probability/measures.hpp"

namespace provenn::policy {

/// The beginning of a run, which is enough to decide a path formula.
struct PathWitness {
  Indices states{};
  /// If the run has to go on for ever, the step whose state its last one repeats.
  std::optional<std::size_t> loops_to{};
};

/// Decides on the graph whether some run from a state meets a path formula. Every branch counts,
/// however unlikely it is to be taken for ever, so that "every run" says more than "probability 1".
class PathSearch {
 public:
  /// It answers for `states`, by their positions in that list.
  PathSearch(const ExplicitMdp& space, const jani::StateFormula& formula, const Until& runs,
             const Indices& states, Context& context);
  PathSearch(const PathSearch&) = delete;
  PathSearch& operator=(const PathSearch&) = delete;

  bool exists(std::size_t position) const;
  /// A run must exist.
  PathWitness witness(std::size_t position) const;

 private:
  std::optional<Unfolding> product_;  // A mere limit on the steps needs none.
  const Mdp& mdp_;
  const Until& runs_;
  const Indices& roots_;
  bool is_negated_;
  Integer most_steps_;
  GraphAnalysis graph_;
  Flags usable_;
  Indices distances_;  // To the target: on the shortest run, or if negated on the longest.
};

}  // namespace provenn::policy
