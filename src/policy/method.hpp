#pragma once

#include <memory>
#include <optional>
#include <stdexcept>

#include "policy/budget.hpp"
#include "policy/task.hpp"

namespace provenn::policy {

class DiagramBuilder;

/// A way to settle a task that can take turns with others.
class Method {
 public:
  Method() = default;
  virtual ~Method() = default;
  Method(const Method&) = delete;
  Method& operator=(const Method&) = delete;

  /// Works until it has a conclusion, or until the budget throws.
  virtual Conclusion resume(Budget& budget) = 0;
  /// After concluding that the task holds, gives up the closed set that this rests on.
  virtual void hand_over(DiagramBuilder& /*set*/) {
    throw std::logic_error("this method finds no closed set");
  }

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
