#pragma once

#include <memory>
#include <optional>
#include <stdexcept>

#include "base/budget.hpp"
#include "policy/task.hpp"

namespace provenn::policy {

class DiagramBuilder;

/// A way to decide a task. It can stop and resume, so it can take turns with others.
class SafetyMethod {
 public:
  SafetyMethod() = default;
  virtual ~SafetyMethod() = default;
  SafetyMethod(const SafetyMethod&) = delete;
  SafetyMethod& operator=(const SafetyMethod&) = delete;

  /// Works until it has a conclusion, or until the budget throws.
  virtual Conclusion resume(Budget& budget) = 0;
  /// Moves into `set` the inductive invariant by which the method has concluded that the task
  /// holds. The method must not be used afterwards.
  virtual void export_invariant(DiagramBuilder& /*set*/) {
    throw std::logic_error("this method finds no closed set");
  }
  /// The factor by which a turn of that much work should be scaled, given how the method is doing.
  virtual double prospects(double /*work*/) const { return 1; }

  /// Returns nothing if the work runs out first.
  std::optional<Conclusion> take_turn(Context& context, double work) {
    Budget budget(context, work);
    try {
      return resume(budget);
    } catch (const OutOfWork&) {
      return std::nullopt;
    }
  }
};

}  // namespace provenn::policy
