#include "api/verify_policy.hpp"
#include "cli/commands.hpp"
#include "cli/presentation.hpp"
#include "cli/terminal.hpp"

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
        expect_option(),
        proof_option(),
        report_option()};
    return {
        .operands = {{"MODEL", &model_, "FILE", "JANI: an lts, a dtmc or an mdp"}},
        .required_operands = 1,
        .options = own + settings.nnet.options() + option_table(settings.options, policy_methods)};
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
    ReportFile report(settings, model_);
    const ExitStatus status =
        ask_about_each(Result::Kind::policy, settings, report, property_names(),
                       [&](const std::string& name, const Options& options) {
                         PolicyQuestion named = question_;
                         named.property = name;
                         return verify_policy(named, options);
                       });
    return report.finish(status, [&](html::Chapter& chapter, const Options& options) {
      illustrate(chapter, question_, options);
    });
  }

 private:
  std::vector<std::string> property_names() const {
    if (!question_.property.empty()) return {question_.property};
    Context context(settings.options);
    try {
      std::vector<std::string> names = policy_properties(question_, context);
      for (const std::string& warning : context.warnings()) {
        if (names.size() > 1 && !settings.quiet) tell("warning: " + warning);
      }
      if (names.size() > 1) return names;
    } catch (const Stopped&) {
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
