#include "commands.hpp"
#include "presentation.hpp"
#include "provenn/policy.hpp"

namespace provenn {
namespace {

class PolicyCommand final : public Command {
 public:
  Usage usage() override {
    const OptionTable own{
        {"policy", &policy_, "FILE", "The .jani2nnet file; by default, the one the property names"},
        {"properties", &properties_, "FILE", "A file of properties; by default, the model"},
        {"property", &question_.property, "NAME", "Only this property, by name or position from 0"},
        {"const", &question_.constants, "NAME=VALUE", "The value of one of the model's constants"},
        {"applicability-filter", &filter_, "",
         "Let the policy choose among applicable actions only"},
        {"no-applicability-filter", &no_filter_, "", "Do not, even if the policy's file says so"},
        {"goal-terminal", &question_.goal_terminal, "", "Stop runs at the objective's goal"},
        {"stall-is-unsafe", &question_.stall_is_unsafe, "",
         "Count it as unsafe if the policy picks an inapplicable action"},
        {"probability", &question_.probability, "",
         "Also bound the greatest probability of reaching an unsafe state"},
        {"disable", &question_.disable, "LIST",
         "Enhancements to switch off: necessary-conditions, relaxation, branch-and-bound, "
         "activation-fixing, attacks, parallel, incremental, or all"},
        {"steps", &question_.steps, "N", "The longest run that --method bmc tries"},
        settings.expect_option(),
        proof_option(settings.options),
        settings.report_option()};
    return {.operands = {{"MODEL", &model_, "FILE", "JANI: an lts, a dtmc or an mdp"}},
            .required_operands = 1,
            .options = own + settings.nnet.options() + policy_option_table(settings.options)};
  }

  ExitStatus run() override {
    if (filter_ && no_filter_) {
      throw InputError("--applicability-filter and --no-applicability-filter exclude each other");
    }
    if (filter_ || no_filter_) question_.applicability_filter = filter_;
    question_.nnet_scaling = settings.nnet.scaling() == NnetScaling::on;
    question_.model = model_;
    question_.policy = policy_;
    question_.properties = properties_;
    prepare_outputs({.report = settings.report, .proof = settings.options.proof});
    const std::vector<std::string> names = property_names();
    std::string modelling_error;
    const auto ask = [&](const std::string& name, const Options& options) {
      PolicyQuestion named = question_;
      named.property = name;
      return names.size() > 1 ? verify_policy_among_others(named, modelling_error, options)
                              : verify_policy(named, options);
    };
    const auto draw = [&](const ReportDraft& draft, const Options& options) {
      return draft.draw(question_, options);
    };
    const ExitStatus status =
        ask_and_present({Result::Kind::policy, model_, names, ask, draw}, settings);
    // A modelling error is still bad input, once the other properties have their lines.
    if (!modelling_error.empty()) throw InputError(modelling_error);
    return status;
  }

 private:
  std::vector<std::string> property_names() const {
    if (!question_.property.empty()) return {question_.property};
    try {
      std::vector<std::string> names = policy_properties(question_, settings.options);
      if (names.size() > 1) return names;
    } catch (const LimitError&) {
      return {""};  // The question meets the same limit, and answers with it.
    }
    return {""};
  }

  PolicyQuestion question_;
  std::string model_;
  std::string policy_;
  std::string properties_;
  bool filter_ = false;
  bool no_filter_ = false;
};

}  // namespace

std::unique_ptr<Command> verify_policy_command() { return std::make_unique<PolicyCommand>(); }

}  // namespace provenn
