#pragma once

#include <deque>
#include <string>
#include <vector>

#include "formats/jani/expression_reader.hpp"
#include "provenn/option_table.hpp"

namespace provenn::jani {

/// One element of the system: an automaton with variables of its own.
struct Instance {
  const Json* automaton = nullptr;
  std::string name{};
  Slot location = 0;
  Scope scope{};
};

/// A transient variable, as it was declared.
struct Transient {
  Symbol* symbol = nullptr;
  const Json* declaration = nullptr;
  const Scope* scope = nullptr;
  std::vector<Assignment> resets{};  ///< The initial values of its slots.
  bool is_real = false;
};

/// An assignment to a transient variable that nothing has read so far.
struct UnreadAssignment {
  std::uint32_t destination = 0;
  const Json* json = nullptr;
  const Scope* scope = nullptr;
};

/// The names that a model declares. Reading them gives the model its variables, its actions and
/// its initial states.
class Declarations {
 public:
  Declarations(const Json& root, const Assignments& constants, Model& model, Context& context);
  Declarations(const Declarations&) = delete;
  Declarations& operator=(const Declarations&) = delete;

  ExpressionReader& reader() { return reader_; }
  /// The global names, and the local ones that only one automaton has.
  const Scope& property_scope() const { return visible_; }
  const std::deque<Instance>& instances() const { return instances_; }
  const std::vector<Transient>& transients() const { return transients_; }
  /// The ranges of the state's slots, and then those of the transient variables.
  const Ranges& domain() const { return domain_; }

  /// The assignments that have no effect on the next state. Only a reward may need them.
  std::vector<UnreadAssignment>& unread_assignments() { return unread_assignments_; }

  /// These find what a string names, or throw. `index` is a position in the system, if given.
  const Instance& instance(const Json& name, const Json* index) const;
  Integer location(const Instance& instance, const Json& name) const;
  std::size_t action(const Json& name) const;

  /// What the declaration gives a slot, if anything.
  const std::optional<Expression>& initial_value(Slot slot) const { return initial_values_[slot]; }

 private:
  void read_constants(const Json& root, const Assignments& given);
  void read_instance(const Json& root, const Json& element);
  void read_variables(const Json& owner, const std::string& prefix, Scope& scope);
  Meaning add_slots(const Json& type, const std::string& name, const Meaning* initial,
                    const Scope& scope);
  void add_slot(StateVariable added, std::optional<Expression> initial);
  Range range_of(const Json& type, const Scope& scope);
  Meaning add_transient_slots(const Json& type, const Meaning& initial, Transient& transient);
  void read_initial_states(const Json& root);

  Model& model_;
  Context& context_;
  Ranges domain_;
  ExpressionReader reader_;
  Scope global_;
  Scope visible_{.outer = &global_};
  std::deque<Instance> instances_;
  std::vector<Transient> transients_;
  std::vector<UnreadAssignment> unread_assignments_;
  std::vector<std::optional<Expression>> initial_values_;
};

/// The name of a type, such as `bool`, `int`, `real` or `array`, whatever its bounds.
const std::string& base_type(const Json& type);

/// The slot of a variable, or of a cell of an array variable.
inline Slot slot_of(const Expression& variable) {
  return (variable->integral ? variable : variable[0])->sum.front().slot;
}

}  // namespace provenn::jani
