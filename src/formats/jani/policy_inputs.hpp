#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "formats/jani/declarations.hpp"

namespace provenn::jani {

/// Reads what a policy's network sees of a state: the entries of a .jani2nnet file's `input`.
class PolicyInputs {
 public:
  PolicyInputs(const Json& entries, Declarations& declarations, const Model& model,
               Context& context);

  /// A number for each input of the network. An array gives one for each cell, and a one-hot group
  /// one for each value.
  Expressions features() const;
  /// Makes it a modelling error to reach a state in which an entry has no value, or one that its
  /// one-hot group lacks. Returns those states.
  Expression forbid_undefined(Model& model) const;

  /// The entries as one-hot groups in JSON, for a message. It is empty unless they are variables
  /// with so many values in all, as the discrete observations of Gymnasium are.
  std::string as_one_hot_groups(std::size_t count) const;

 private:
  struct Input {
    const Json* entry = nullptr;
    Expression value{};
    std::optional<Range> declared{};  // By the type of a variable, or of a condition.
    std::vector<Rational> one_hot{};
  };

  void read_entry(const Json& entry);
  const Json& resolve(const Json* term, const Json& entry);
  void read_term(const Json& term, const Json& entry);
  void read_named(const Json& term, const Json& entry);
  void add_cells(const Meaning& meaning, const Meaning* typed, const Json& entry);
  std::vector<Rational> read_values(const Json& values, const Input& input);
  Range range_of(const Input& input) const;

  Declarations& declarations_;
  const Model& model_;
  Context& context_;
  Scope scope_;  // That of properties, and the locations as traces name them.
  std::deque<Json> formulas_;
  std::vector<Input> inputs_;
};

}  // namespace provenn::jani
