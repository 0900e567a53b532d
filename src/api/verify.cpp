#include "api/verify.hpp"

#include <algorithm>

#include "api/answer.hpp"
#include "api/proof.hpp"
#include "formats/fail.hpp"
#include "merging/cleverest.hpp"
#include "provenn/option_table.hpp"
#include "provenn/provenn.hpp"
#include "search/ball_finder.hpp"
#include "search/decide.hpp"
#include "search/float32_search.hpp"
#include "search/region.hpp"
#include "solvers/linear_arithmetic.hpp"

namespace provenn {
namespace {

// A file that gives every bound but one has most likely lost a line. `holds` is true whatever that
// line said, but a counterexample may lie beyond it, and is then no answer to the user's question.
void refuse_if_one_bound_is_missing(const Question& question, const Witness& witness,
                                    Context& context) {
  if (std::ranges::all_of(input_box(question), &Interval::finite)) return;
  const Query query = with_balls_found(question.query).value_or(question.query);
  const auto limits = limits_of_inputs(query, context);
  if (!limits || limits->size() < 2) return;
  const auto is_open = [](const Limits& each) { return !each.is_bounded(); };
  if (std::ranges::count_if(*limits, is_open) != 1) return;
  const auto open = std::ranges::find_if(*limits, is_open);
  if (!open->lower && !open->upper) return;
  const std::size_t input = open - limits->begin();
  fail(
      "{}: the input {} has no {} bound, though every other bound is given. There is a "
      "counterexample where it is {}, which may be beyond what was meant; add the bound, however "
      "wide",
      query.source, query.input_names.at(input), open->lower ? "upper" : "lower",
      round_nearest(witness.inputs[input]));
}

}  // namespace

void adopt_arithmetic(const Question& question, const Options& options, Result& result) {
  if (question.rounded == 0) return;
  result.arithmetic = "float32";
  if (!options.proof.empty()) {
    fail(
        "no proof can be written of float32 inference; leave out --proof, or give --arithmetic "
        "real");
  }
  if (options.method == "cleverest" || options.method == "cegar") {
    fail(
        "the method {} cannot analyse float32 inference; choose another, or give --arithmetic real",
        options.method);
  }
}

Decision decide_question(const Question& question, ProofWriter* proof, Context& context,
                         Result& result) {
  const bool runs_model = context.options().arithmetic == "auto" && !question.own_type.empty();
  const Effort effort{.share = 1, .proof = proof, .as_run = runs_model ? question.of_networks : 0};
  Decision decision = question.rounded > 0
                          ? decide_in_float32(question.query, question.rounded, context)
                          : decide_by_method(question.query, context, effort);
  if (!decision.method.empty()) result.method = decision.method;
  if (decision.witness) {
    if (decision.witness->only_as_run) result.arithmetic = question.own_type;
    result.counterexample = describe_witness(question, *decision.witness, context);
    result.verdict = Verdict::violated;
  } else {
    result.reason = decision.undecided;
  }
  return decision;
}

Result verify(const Network& network, const Specification& specification, const Options& options) {
  return verify(std::map<std::string, Network>{{"", network}}, specification, options);
}

Result verify(const std::map<std::string, Network>& networks, const Specification& specification,
              const Options& options) {
  return verify_stated(networks, options, [&](Context&) { return specification; });
}

Result verify_stated(const std::map<std::string, Network>& networks, const Options& options,
                     const Statement& state) {
  Options checked = options;
  validate(network_option_table(checked));
  return answer(Result::Kind::network, options, [&](Context& context, Result& result) {
    verify_within(networks, state(context), context, result);
  });
}

void verify_within(const std::map<std::string, Network>& networks,
                   const Specification& specification, Context& context, Result& result) {
  const Options& options = context.options();
  if (options.arithmetic == "float32") result.arithmetic = "float32";
  Specification kept = Internals::in_memory(specification, context);
  // A proof is of the text that the checker gets, which lists the values of each whole input.
  if (!options.proof.empty() && !Internals::whole(kept).empty() &&
      Internals::box(kept) == nullptr) {
    kept = Specification::from_text(Internals::file_text(networks, kept, context),
                                    Internals::source(kept));
  }
  const auto read = [&](bool inputs_alone) {
    return Internals::read(networks, kept, context, {options.arithmetic, inputs_alone});
  };
  const Question question = read(false);
  adopt_arithmetic(question, options, result);
  const auto proof = open_proof("verify", networks, specification, question.query, options);
  const Decision decision = decide_question(question, proof.get(), context, result);
  if (decision.witness && !Internals::file(specification).empty())
    refuse_if_one_bound_is_missing(question, *decision.witness, context);
  if (!decision.holds()) return;
  const bool has_own_terms = question.query.graph->value_count() > question.of_networks;
  result.vacuous = (!decision.has_inputs || has_own_terms) && has_no_input(read(true), context);
  if (proof) proof->commit();
  result.verdict = Verdict::holds;
}

Specification state_within_limits(const Options& options, const Statement& state) {
  std::optional<Specification> stated;
  within_limits(options, [&](Context& context) { stated = state(context); });
  return *std::move(stated);
}

void require_surviving_counterexample(Result& result) {
  if (!result.counterexample || result.counterexample->survives_rounding) return;
  result.verdict = Verdict::unknown;
  result.reason = "it is violated over the reals, but no counterexample found survives rounding";
  result.counterexample.reset();
}

std::string_view version() { return PROVENN_VERSION; }

bool has_no_input(const Question& region, Context& context) {
  const Query& query = region.query;
  // The inputs are the graph's first values, so a formula with no term of its own is about them.
  if (query.graph->value_count() == region.of_networks && query.balls.empty() &&
      query.is_integer.empty()) {
    return !satisfy(query.violation, std::vector<Rational>(query.graph->inputs().size()), context);
  }
  const Decision decision = decide(query, context, {.work = 3e9, .any_witness = true});
  if (!decision.undecided.empty()) {
    context.warn(
        "no input was found that meets the constraints on inputs, so the property may hold only "
        "because there is none");
  }
  return decision.holds();
}

}  // namespace provenn
