#include "commands.hpp"
#include "policy_flags.hpp"
#include "presentation.hpp"

namespace provenn {
namespace {

class PolicyCommand final : public Command {
 public:
  Usage usage() override {
    PolicyQuestion& question = flags_.question;
    const OptionTable own{
        {"property", &question.property, "NAME", "Only this property, by name or position from 0"},
        {"const", &question.constants, "NAME=VALUE", "The value of one of the model's constants"},
        {"stall-is-unsafe", &question.stall_is_unsafe, "",
         "Count it as unsafe if the policy picks an inapplicable action"},
        {"probability", &question.probability, "",
         "Also bound the greatest probability of reaching an unsafe state"},
        {"disable", &question.disable, "LIST",
         "Enhancements to switch off: necessary-conditions, relaxation, branch-and-bound, "
         "activation-fixing, attacks, parallel, incremental, or all"},
        {"steps", &question.steps, "N", "The longest run that --method bmc tries"},
        settings.expect_option(),
        proof_option(settings.options),
        settings.report_option()};
    return {.operands = {{"MODEL", &model_, "FILE", "JANI: an lts, a dtmc or an mdp"}},
            .required_operands = 1,
            .options = flags_.options() + own + settings.nnet.options() +
                       policy_option_table(settings.options)};
  }

  ExitStatus run() override {
    question_ = flags_.on(model_, settings.nnet);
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

  PolicyFlags flags_;
  PolicyQuestion question_;
  std::string model_;
};

}  // namespace

std::unique_ptr<Command> verify_policy_command() { return std::make_unique<PolicyCommand>(); }

}  // namespace provenn
