#include <algorithm>

#include "api/answer.hpp"
#include "api/reading.hpp"
#include "formats/fail.hpp"
#include "formats/jani/formula.hpp"
#include "formats/proof_file.hpp"
#include "model/jani/errors.hpp"
#include "model/linearity.hpp"
#include "policy/answer_question.hpp"
#include "policy/trace.hpp"
#include "provenn/option_table.hpp"
#include "provenn/policy.hpp"

namespace provenn {
namespace {

std::unique_ptr<ProofWriter> open_policy_proof(const jani::Question& question,
                                               const std::vector<std::filesystem::path>& files,
                                               const Options& options) {
  if (options.proof.empty()) return nullptr;
  if (!std::holds_alternative<jani::Safety>(question.property)) {
    fail(
        "no proof can be written, since `{}` is a probability or another query, and not a "
        "safety property; leave out --proof",
        question.name);
  }
  if (!question.policy) fail("a proof is about a policy; give one, or leave out --proof");
  if (const std::string curve = find_curve(*question.policy->network); !curve.empty()) {
    fail(
        "no proof can be written, since the network is not piecewise linear: it has {}; leave out "
        "--proof",
        curve);
  }
  ProofHeader header{.kind = "verify-policy"};
  for (const std::filesystem::path& file : files) header.hashes.push_back(file_hash(file));
  return std::make_unique<ProofWriter>(options.proof, header);
}

}  // namespace

jani::Sources sources_of(const PolicyQuestion& question) {
  return {question.model,        question.policy, question.properties, question.constants,
          question.nnet_scaling, question.inputs, question.actions};
}

void apply_filter(const PolicyQuestion& question, jani::Question& read) {
  const std::optional<bool>& filter = question.applicability_filter;
  if (filter && read.policy) read.policy->applicability_filter = *filter;
  if (filter.value_or(false) && !read.policy) {
    throw jani::UnanswerableProperty("--applicability-filter needs --policy");
  }
}

std::vector<std::string> split_list(const std::string& list) { return jani::split_at_commas(list); }

Result verify_policy(const PolicyQuestion& question, const Options& options) {
  Options checked = options;
  validate(policy_option_table(checked));
  policy::Settings settings{.goal_terminal = question.goal_terminal,
                            .stall_is_unsafe = question.stall_is_unsafe,
                            .probability = question.probability,
                            .enhancements = policy::enhancements_without(question.disable),
                            .most_steps = question.steps};
  return answer(Result::Kind::policy, options, [&](Context& context, Result& result) {
    result.property = question.property;
    std::vector<std::filesystem::path> files;
    jani::Question read =
        jani::read_question(sources_of(question), question.property, context, &files);
    result.property = read.name;
    apply_filter(question, read);
    const auto proof = open_policy_proof(read, files, options);
    settings.proof = proof.get();
    policy::answer_question(read, settings, context, result);
    if (proof && result.verdict == Verdict::holds) proof->commit();
  });
}

Result verify_policy_among_others(const PolicyQuestion& question, std::string& modelling_error,
                                  const Options& options) {
  const auto unknown = [&](const InputError& error) {
    return Result{.kind = Result::Kind::policy,
                  .property = question.property,
                  .method = options.method,
                  .reason = error.what()};
  };
  try {
    return verify_policy(question, options);
  } catch (const jani::UnanswerableProperty& error) {
    return unknown(error);
  } catch (const jani::ModellingError& error) {
    if (modelling_error.empty()) modelling_error = error.what();
    return unknown(error);
  }
}

std::vector<std::string> policy_properties(const PolicyQuestion& question, const Options& options) {
  std::vector<std::string> names;
  within_limits(options, [&](Context& context) {
    names = jani::list_properties(sources_of(question), context);
  });
  return names;
}

std::vector<std::vector<double>> policy_inputs(const PolicyQuestion& question,
                                               const std::vector<Step>& run,
                                               const Options& options) {
  constexpr std::size_t random_states = 24;
  std::vector<std::vector<double>> rows;
  const auto work = [&](Context& context) {
    const auto [model, encoding] = jani::read_features(sources_of(question), context);
    std::vector<jani::State> states =
        jani::sample_states(model.domain(), run.empty() ? random_states : 0);
    for (const Step& step : run) states.push_back(policy::state_of(model, step));
    // If no state will do, they still show how many numbers there are.
    const auto has_no_input = [&](const jani::State& each) {
      return holds(encoding.undefined, each);
    };
    if (!std::ranges::all_of(states, has_no_input)) std::erase_if(states, has_no_input);
    for (const jani::State& state : states) {
      context.check();
      std::ranges::transform(encoding.features_in(state), std::back_inserter(rows.emplace_back()),
                             round_nearest);
    }
  };
  within_limits(options, work, Result::Kind::policy);
  return rows;
}

}  // namespace provenn
