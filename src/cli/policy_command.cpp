#include "api/verify_policy.hpp"
#include "cli/commands.hpp"
#include "cli/presentation.hpp"
#include "model/jani/errors.hpp"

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
    const std::vector<std::string> names = property_names();
    const ExitStatus answered =
        ask_about_each(Result::Kind::policy, settings, report, names,
                       [&](const std::string& name, const Options& options) {
                         PolicyQuestion named = question_;
                         named.property = name;
                         return names.size() > 1 ? verify_one_of_several(named, options)
                                                 : verify_policy(named, options);
                       });
    const ExitStatus status =
        report.finish(answered, [&](html::Chapter& chapter, const Options& options) {
          illustrate(chapter, question_, options);
        });
    if (!modelling_error_.empty()) throw InputError(modelling_error_);
    return status;
  }

 private:
  std::vector<std::string> property_names() const {
    if (!question_.property.empty()) return {question_.property};
    Context context(settings.options);
    try {
      std::vector<std::string> names = policy_properties(question_, context);
      if (names.size() > 1) return names;
    } catch (const Stopped&) {
      return {""};  // The question meets the same limit, and answers with it.
    } catch (const std::bad_alloc&) {
      return {""};
    }
    return {""};
  }

  // A fault that concerns one property is the reason on its line, and the others get theirs. A
  // modelling error is still bad input, once they have.
  Result verify_one_of_several(const PolicyQuestion& question, const Options& options) {
    const auto unknown = [&](const InputError& error) {
      return Result{.verdict = Verdict::unknown, .method = options.method, .reason = error.what()};
    };
    try {
      return verify_policy(question, options);
    } catch (const jani::UnanswerableProperty& error) {
      return unknown(error);
    } catch (const jani::ModellingError& error) {
      if (modelling_error_.empty()) modelling_error_ = error.what();
      return unknown(error);
    }
  }

  PolicyQuestion question_;
  std::string model_;
  std::string policy_;
  std::string properties_;
  std::string modelling_error_;
  bool filter_ = false;
  bool no_filter_ = false;
};

}  // namespace

std::unique_ptr<Command> verify_policy_command() { return std::make_unique<PolicyCommand>(); }

}  // namespace provenn
