#pragma once

#include <cstddef>
#include <vector>

#include "model/system/system.hpp"

namespace provenn::systems {

/// Follows a system's differential equations through one step, for an `Evaluator`.
template <typename Number>
class Integrator {
 public:
  Integrator() = default;
  Integrator(const Integrator&) = delete;
  Integrator& operator=(const Integrator&) = delete;
  virtual ~Integrator() = default;

  /// Begins a step, from the moving slots and then the held values.
  virtual void depart(const std::vector<Number>& inputs) = 0;
  /// The outcome of a watch, which has held values of its own.
  virtual std::size_t watch(const Watch& watch, const std::vector<Number>& held) = 0;
  /// The moving slots at the end of the step. They mean nothing if the solution is lost.
  virtual std::vector<Number> arrive() = 0;
};

}  // namespace provenn::systems
