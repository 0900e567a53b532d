#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/jani/json.hpp"
#include "model/jani/model.hpp"

namespace provenn::jani {

/// What a JANI expression stands for: a number, a condition, or an array of such.
struct Meaning {
  Expression scalar{};
  std::vector<Meaning> cells{};  ///< An array has at least one.

  bool is_array() const { return !cells.empty(); }
};

/// The scalars of two meanings in pairs. Throws at `place` unless their shapes and types agree.
std::vector<std::pair<Expression, Expression>> pair_up(const Meaning& first, const Meaning& second,
                                                       const Json& place);

struct Symbol {
  enum class Role : std::uint8_t { constant, variable, transient };

  Role role = Role::constant;
  Meaning meaning{};
  /// What an assignment sees of a transient variable. For integers and Booleans these are slots
  /// after those of the state, which exist only during a transition. Reals keep their initial
  /// value.
  Meaning in_transition{};
  /// What a reward sees of it. Here a real has slots too, each divided by 1 so that nothing takes
  /// it for an integer. No state holds their values: they are only ever substituted.
  Meaning in_reward{};
  /// Why it cannot be used, as with a constant that has no value. Unused, it does no harm.
  std::string error{};
};

struct Scope {
  const Scope* outer = nullptr;
  std::map<std::string, Symbol, std::less<>> symbols{};
  std::map<std::string, const Json*, std::less<>> functions{};

  /// Throws unless the string names a symbol that can be used.
  const Symbol& find(const Json& name) const;
};

/// When an expression is evaluated, which decides what a transient variable stands for in it.
enum class Moment : std::uint8_t {
  declaration,  ///< It must not be read.
  state,        ///< It has the value that the current locations give it.
  transition,   ///< It starts from its initial value, and assignments change it.
  reward,       ///< The same, and that holds for a real variable too.
};

/// Reads expressions, with names, calls and array accesses replaced by what they stand for.
class ExpressionReader {
 public:
  /// `domain` has a range for each slot, which bounds exponents. Slots may be added later.
  ExpressionReader(const Ranges& domain, Context& context) : domain_(domain), context_(context) {}

  void set_moment(Moment moment) { moment_ = moment; }

  Meaning read(const Json& json, const Scope& scope);
  Expression condition(const Json& json, const Scope& scope);
  Expression numeric(const Json& json, const Scope& scope);
  Expression integral(const Json& json, const Scope& scope);
  Rational constant(const Json& json, const Scope& scope);
  /// A constant integer that fits 32 bits.
  Integer small_constant(const Json& json, const Scope& scope);

  /// The transient variables that assignments have read since the last call.
  std::vector<const Symbol*> take_transients_read() { return std::exchange(transients_read_, {}); }

 private:
  Meaning read_name(const Json& name, const Scope& scope);
  Meaning read_operation(const Json& json, const Scope& scope);
  Expression read_chain(const Json& json, const Scope& scope);
  Expression read_scalar(const Json& json, const Scope& scope);
  std::optional<Expression> read_comparison_of_root(const Json& json, const Scope& scope);
  Expression read_power(const Json& json, const Scope& scope);
  Meaning read_array(const Json& json, const Scope& scope);
  Meaning read_call(const Json& json, const Scope& scope);

  const Ranges& domain_;
  Context& context_;
  std::size_t depth_ = 0;
  Moment moment_ = Moment::declaration;
  std::vector<const Symbol*> transients_read_;
};

/// `yes` where the condition holds, and else `no`, cell by cell.
Meaning either(const Expression& condition, const Meaning& yes, const Meaning& no,
               const Json& place);

/// Throws at `place` if one evaluation, which no limit can interrupt, would take too long.
void check_cost(const Expression& expression, const Json& place);
/// Throws at `place` if the expression is too costly, too large or too deep to work with.
void check_size(const Expression& expression, const Json& place);
/// Where the expression is undefined. That condition may be far larger than the expression, so its
/// size is checked too.
Expression checked_undefined(const Expression& expression, const Json& place);

}  // namespace provenn::jani
