#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "formats/system/agent.hpp"
#include "formats/system/arrays.hpp"

namespace provenn::systems {

/// No property looks further ahead than this.
inline constexpr std::size_t most_steps = 1'000'000;

/// What an expression may use. In `flow`, a state with a `der` is read as it moves within a step.
enum class Scope : std::uint8_t { constants, start, step, let, flow };

/// A value, and the faults on the way to it, whatever conditions it is read under.
struct CheckedArray {
  Array value{};
  Checks checks{};
};

/// A `define`, whose tokens are read anew for each use.
struct Definition {
  /// The scope, whether it is in a property, and the arguments.
  using Use = std::tuple<Scope, bool, std::vector<Array>>;

  std::vector<std::string_view> parameters{};
  bool is_function = false;
  bool has_temporal = false;  ///< Its body, or a definition that it uses, has a temporal operator.
  std::optional<Cursor> body{};
  std::map<Use, CheckedArray> uses{};
};

/// What a name stands for.
struct Declaration {
  enum class Kind : std::uint8_t { constant, network, state, choice, let, definition, property };

  Kind kind = Kind::constant;
  std::size_t line = 0;
  Array value{};

  /// For a state: its value at the start, its first slot, and whether it has a `next` or a `der`.
  Array start{};
  std::size_t slot = 0;
  bool is_updated = false;

  /// For a network, or a list of them, whose first is this one of the system's.
  std::vector<Agent> agents{};
  std::size_t network = 0;
  bool is_list = false;
  bool is_called = false;

  Definition definition{};
};

/// A temporal operator as the file has it. In a condition, an `Op::temporal` stands for it.
struct Temporal {
  enum class Kind : std::uint8_t { always, eventually, until };

  Kind kind = Kind::always;
  Token word{};
  /// Its window in steps. There is no last step if it is unbounded, or if `times` gives the window.
  std::size_t first = 0;
  std::optional<std::size_t> last{};
  bool is_during = false;
  std::optional<std::array<Id, 2>> times{};

  Condition operand{};
  Condition before{};  ///< The left side of `until`.
};

/// The system as far as it has been read.
struct Draft {
  explicit Draft(Context& shared)
      : context(shared), composer(system, shared), operations(composer) {}

  /// A new number of the state, which keeps its value until told otherwise. Returns that value.
  Id add_slot(std::string name, Id start);
  /// The value of `step`. The first use adds its slot.
  Id clock();
  /// The value of `time` at the beginning of a step. The first use adds its slot.
  Id time();
  /// The value of a slot within a step.
  Id moving(Id state);
  /// An expression that stands for the operator.
  Id add_temporal(Temporal temporal);

  /// Keeps the faults of a constant expression. Throws `InputError` for one that is certain.
  void require_defined(const Checks& checks);

  bool is_function(std::string_view word) const;
  bool is_reserved(std::string_view word) const;
  /// For a message: what the file lacks to use the word, if the language has it.
  std::string version_hint(std::string_view word) const;

  Context& context;
  System system;
  Composer composer;
  Operations operations;
  std::map<std::string, Declaration, std::less<>> names;
  /// A trial only finds out which outputs the system reads. There an absent number is an output
  /// past the graph's last, by its place in the call; afterwards nothing reads it.
  bool is_trial = true;

  std::size_t depth = 0;  ///< Of the parsers' recursion.

  int version = 1;
  /// These two are known from the first line on, since a `der` may read a state whose own comes
  /// later.
  std::set<std::string_view> moving_names;
  bool has_period = false;

  std::optional<Id> period;
  std::optional<Id> time_slot;
  std::map<std::size_t, Id> rates;  ///< By slot.
  Checks rate_checks;
  std::vector<Temporal> temporals;
};

}  // namespace provenn::systems
