#include "api/verify_policy.hpp"

#include "api/answer.hpp"
#include "formats/jani/reader.hpp"
#include "policy/settle.hpp"

namespace provenn {
namespace {

jani::Sources sources_of(const PolicyQuestion& question) {
  return {question.model, question.policy, question.properties, question.constants,
          question.nnet_scaling};
}

}  // namespace

Result verify_policy(const PolicyQuestion& question, const Options& options) {
  Options checked = options;
  validate(option_table(checked, policy_methods));
  if (!options.proof.empty()) throw InputError("no proof can be written of a policy");
  const policy::Settings settings{.goal_terminal = question.goal_terminal,
                                  .stall_is_unsafe = question.stall_is_unsafe,
                                  .probability = question.probability,
                                  .enhancements = policy::enhancements_without(question.disable),
                                  .most_steps = question.steps};
  return answer(Result::Kind::policy, options, [&](Context& context, Result& result) {
    result.property = question.property;
    jani::Question read = jani::read_question(sources_of(question), question.property, context);
    result.property = read.name;
    if (const auto& filter = question.applicability_filter) {
      if (read.policy) read.policy->applicability_filter = *filter;
      if (!read.policy && *filter) throw InputError("--applicability-filter needs --policy");
    }
    policy::settle(read, settings, context, result);
  });
}

std::vector<std::string> policy_properties(const PolicyQuestion& question, Context& context) {
  return jani::list_properties(sources_of(question), context);
}

std::vector<std::string> policy_properties(const PolicyQuestion& question) {
  Context context;
  try {
    return policy_properties(question, context);
  } catch (const Stopped&) {
    throw std::bad_alloc();  // The machine's memory is the only limit here.
  }
}

}  // namespace provenn
