#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "policy/abstraction/refinement.hpp"
#include "policy/method.hpp"

namespace provenn::policy {

/// Counterexample-guided refinement of the policy predicate abstraction (Clarke et al. 2000;
/// Vinzent, Sharma and Hoffmann 2023). It searches for an abstract path to an ending, and refines
/// where a run cannot follow it, until one can or there is no such path.
///
/// The policy is checked lazily. An action is assumed possible until the policy refutes a path
/// through it. From then on, a transition is tested when the search wants to reach a new state by
/// it.
class Cegar final : public SafetyMethod {
 public:
  /// The hints are predicates that are tried before most others.
  Cegar(const SafetyTask& task, const Expressions& hints, const Enhancements& enhancements,
        Context& context);

  Conclusion resume(Budget& budget) override;
  void export_invariant(DiagramBuilder& set) override;
  Abstraction& abstraction() { return abstraction_; }

 private:
  void begin_search(Budget& budget);
  /// Returns an arc with an ending, or nothing if the queue is empty or an audit is due.
  std::optional<Arc> search(Budget& budget);
  void take_batch();
  std::optional<Conclusion> examine(const AbstractPath& path, Budget& budget);
  bool refutes_path(const AbstractPath& path, AbstractTransition::Status status, Patience patience,
                    Budget& budget);
  /// Returns true if it has refined the abstraction or refuted a transition.
  bool audit(Budget& budget);
  void learn_distances();

  Context& context_;
  Abstraction abstraction_;
  Refiner refiner_;

  // The search goes to the least distance first, and among equals to the oldest. An arc without a
  // source stands for the start with that index.
  std::uint32_t search_ = 0;
  bool is_searching_ = false;
  const std::vector<AbstractStart>* starts_ = nullptr;
  std::map<std::uint32_t, std::deque<Arc>> queue_;
  std::vector<Arc> batch_;
  std::vector<AbstractState*> reached_;
  std::size_t expanded_ = 0;
  std::size_t next_audit_ = 0;
  std::optional<Arc> ending_;
};

}  // namespace provenn::policy
