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
  bool is_violation = false;            ///< Any other rule's fault is a modelling error.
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
  /// Whether it lets a rule fire where the guard holds. The region must fix the network's inputs.
  jani::Truth lets_fire(const jani::StateRegion& region, const PolicyRule& rule);
  std::string describe(const jani::Ranges& box) const;

  std::vector<std::filesystem::path> files;
  jani::Model model;
  jani::Policy policy;
  jani::Expressions starts;
  std::vector<PolicyRule> rules;

 private:
  void add_rules(const jani::Expression& unsafe, const jani::Expression& terminal, bool stalls,
                 Context& context);

  jani::Expressions applicable_;  // For each output.
  std::optional<Ranking> ranking_;
};

}  // namespace provenn::checker
