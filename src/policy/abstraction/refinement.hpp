#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "policy/abstraction/abstract_path.hpp"

namespace provenn::policy {

/// Chooses the predicates that rule a spurious path out, and splits by them.
///
/// Any predicate that tells a flaw's state from its witness makes progress. But a counter that is
/// unrolled, or an input that is cut at one value after another, multiplies the abstract states. So
/// *native* predicates come first: the model's own comparisons, and those on what `unsafe` reads.
class Refiner {
 public:
  /// The hints count as native.
  Refiner(Abstraction& abstraction, const Expressions& hints, Context& context);

  /// Splits by the native predicates of all the flaws. Returns false if there is none.
  bool refine_natively(const std::vector<Flaw>& flaws);
  /// Splits by one other predicate.
  void refine(const std::vector<Flaw>& flaws);

 private:
  void add_native(const Expression& condition);
  bool is_native(const Expression& predicate) const;
  Expressions separators(const Flaw& flaw) const;
  Expression separator_on(Slot slot, const Flaw& flaw, Range allowed) const;
  Expressions blind_separators(const Flaw& flaw) const;
  void split(const Flaw& flaw, const Expression& predicate);

  Abstraction& abstraction_;
  Context& context_;
  std::unordered_set<Expression, Expression::Hash> native_;
  Expressions native_in_order_;
  std::vector<bool> is_read_by_unsafe_;
  std::unordered_map<Expression, int, Expression::Hash> uses_;
  std::vector<int> splits_;  // For each slot, how often a predicate on it was used.
};

}  // namespace provenn::policy
