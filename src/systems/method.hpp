#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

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

struct RecurrenceCertificate;

/// What a method has to say after a turn.
struct Finding {
  enum class Kind : std::uint8_t {
    open,     ///< More work may help.
    gave_up,  ///< More work would not help. `text` says why.
    holds,    ///< No run breaks the property or reaches a fault. `text` is the argument.
    failed,   ///< The run in `replay` fails. Only `finding_of` makes this.
  };

  Kind kind = Kind::open;
  std::string text{};
  Replay replay{};
  bool rigorous = true;
  /// The method that found it. A method sets this only to give another name than its own.
  std::string method{};
  /// The set and the steps of the argument, if it has that form. A proof is written from them.
  std::shared_ptr<const RecurrenceCertificate> recurrence{};
  /// The picks of the run that fails.
  Run run{};
  /// For an unbounded `eventually` that holds: every run meets the goal by this step.
  std::optional<std::size_t> horizon{};
  /// If it is not empty: why no method can prove the property, whatever becomes of this one.
  std::string obstacle{};

  static Finding gave_up(std::string reason) { return {Kind::gave_up, std::move(reason)}; }
  static Finding holds(std::string argument) { return {Kind::holds, std::move(argument)}; }
};

/// Runs the system as it was read, rigorously, until the property is decided.
Replay replay_run(const Task& task, const Run& run);
/// Replays a proposed run. Nothing unless it breaks the property or reaches a fault.
std::optional<Finding> confirm(const Task& task, const Run& run);
/// The same for a run that has been replayed.
std::optional<Finding> finding_of(Replay replayed, const Run& run);

/// The share of the start box's volume for which the property is proved.
double proved_share(const ProvedStarts& starts);
/// No run breaks the property before this step.
std::size_t least_safe_steps(const ProvedStarts& starts);

/// "1 step", "2 steps" and so on.
std::string counted(std::size_t count, std::string_view noun);

/// A way to decide a property. To add one, list its factory in methods.cpp.
class Method {
 public:
  Method() = default;
  virtual ~Method() = default;
  Method(const Method&) = delete;
  Method& operator=(const Method&) = delete;

  /// Goes on for about this much work, in the unit of base/budget.hpp. Each turn is about twice as
  /// long as the last, so a method that cannot resume may start over.
  virtual Finding turn(double work) = 0;
  /// What it has proved so far of each part of the start set, if it goes by parts.
  virtual std::optional<ProvedStarts> proved_starts() const { return std::nullopt; }
};

}  // namespace provenn::systems
