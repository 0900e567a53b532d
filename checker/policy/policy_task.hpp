#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "model/jani/region.hpp"
#include "policy/ranking.hpp"

namespace provenn::checker {

/// One way in which a run goes on. Being unsafe and stalling are rules too, whose one outcome is a
/// fault. So the property holds if no run takes an outcome where that is a fault.
struct PolicyRule {
  jani::Operator edge{};
  std::optional<std::size_t> output{};  ///< The policy must choose this for the rule to fire.
  jani::Expressions faults{};           ///< Where each outcome is a fault.
};

/// A safety question on a policy, as its files and options state it.
class PolicyTask {
 public:
  /// Throws `InputError`.
  PolicyTask(const Arguments& arguments, Context& context);
  PolicyTask(const PolicyTask&) = delete;
  PolicyTask& operator=(const PolicyTask&) = delete;

  /// Whether the policy may choose an output at all.
  jani::Truth allows(const jani::StateRegion& region, std::size_t output) const;
  /// Whether it lets an edge fire that waits for this output, or for none. The region must fix the
  /// network's inputs.
  jani::Truth lets_fire(const jani::StateRegion& region, std::optional<std::size_t> output);
  /// The output that must be chosen for an edge with this action to fire, if any.
  std::optional<std::size_t> output_of(std::optional<std::size_t> action) const;
  /// This multiplies the automata out, which a proof needs and a run does not.
  std::vector<PolicyRule> list_rules(Context& context) const;
  std::string describe(const jani::Ranges& box) const;

  std::vector<std::filesystem::path> files;
  jani::Model model;
  jani::Policy policy;
  jani::Expressions starts;
  jani::Expression unsafe;
  jani::Expression goes_on;  ///< The states at which a run does not stop.
  bool stall_is_unsafe = false;

 private:
  jani::Expressions applicable_;  // For each output.
  std::optional<Ranking> ranking_;
};

}  // namespace provenn::checker
