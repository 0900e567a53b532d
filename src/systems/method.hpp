#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/context.hpp"
#include "model/system/run_replay.hpp"
#include "model/system/system.hpp"

namespace provenn::systems {

/// Counts the steps, from 0 on, at which it is proved that no run fails.
inline constexpr std::string_view safe_steps_statistic = "safe steps";

/// One property of one system.
struct Task {
  const System& system;
  const Property& property;
  Context& context;
};

struct Returning;

/// What a method has to say after a turn.
struct Finding {
  enum class Kind : std::uint8_t {
    open,     ///< More work may help.
    gave_up,  ///< It would not. `text` says why.
    holds,    ///< No run breaks the property or reaches a fault. `text` is the argument.
    failed,   ///< `replay` does. Only `confirm` makes this.
  };

  Kind kind = Kind::open;
  std::string text{};
  Replay replay{};
  bool rigorous = true;
  std::string method{};                          ///< If it is not the name in the table of methods.
  std::shared_ptr<const Returning> returning{};  ///< If the argument has that form.

  static Finding gave_up(std::string reason) { return {Kind::gave_up, std::move(reason)}; }
  static Finding holds(std::string argument) { return {Kind::holds, std::move(argument)}; }
};

/// Replays a proposed run. Nothing unless it breaks the property or reaches a fault.
std::optional<Finding> confirm(const Task& task, const Run& run);

/// A way to decide a property. To add one, list its factory in methods.cpp.
class Method {
 public:
  Method() = default;
  virtual ~Method() = default;
  Method(const Method&) = delete;
  Method& operator=(const Method&) = delete;

  /// Works on for about this many multiplications, of which 1e10 take a second. Each turn is about
  /// twice as long as the last, so a method that cannot resume may start over.
  virtual Finding turn(double work) = 0;
};

}  // namespace provenn::systems
