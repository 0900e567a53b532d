#include <new>
#include <utility>

#include "api/answer.hpp"
#include "api/counterexample.hpp"
#include "api/proof.hpp"
#include "api/vacuity.hpp"
#include "base/option_table.hpp"
#include "merging/cleverest.hpp"
#include "provenn/provenn.hpp"
#include "search/float32_search.hpp"

namespace provenn {

namespace {

void check_float32_options(const Options& options) {
  if (!options.proof.empty()) {
    throw InputError(
        "no proof can be written of float32 inference; leave out --proof, or give --arithmetic "
        "real");
  }
  if (options.method == "cleverest" || options.method == "cegar") {
    throw InputError(
        "the method " + options.method +
        " cannot analyse float32 inference; choose another, or give --arithmetic real");
  }
}

Decision decide_question(const Question& question, ProofWriter* proof, Context& context) {
  if (question.rounded > 0) return decide_in_float32(question.query, question.rounded, context);
  const bool runs_model = context.options().arithmetic == "auto" && !question.own_type.empty();
  return decide_by_method(
      question.query, context,
      {.share = 1, .proof = proof, .as_run = runs_model ? question.of_networks : 0});
}

}  // namespace

Network::Network(std::filesystem::path file, NnetScaling scaling)
    : cache_(std::make_shared<NetworkCache>(std::move(file), scaling)) {}

void Network::load() const {
  Context context;
  try {
    Internals::cache(*this).read({.may_be_open = true}, context);
  } catch (const Stopped&) {
    throw std::bad_alloc();  // The machine's memory is the only limit here.
  }
}

Specification::Specification(std::filesystem::path file) : file_(std::move(file)) {}

Specification Specification::from_text(std::string text, std::string_view name) {
  Specification specification(name);
  specification.text_ = std::move(text);
  return specification;
}

Result verify(const Network& network, const Specification& specification, const Options& options) {
  return verify(std::map<std::string, Network>{{"", network}}, specification, options);
}

Result verify(const std::map<std::string, Network>& networks, const Specification& specification,
              const Options& options) {
  Options checked = options;
  validate(network_option_table(checked));
  return answer(Result::Kind::network, options, [&](Context& context, Result& result) {
    if (options.arithmetic == "float32") result.arithmetic = "float32";
    const std::string text = Internals::text(specification, context);
    const auto read = [&](bool inputs_alone) {
      return read_vnnlib(text, Internals::source(specification), Internals::caches(networks),
                         context, {options.arithmetic, inputs_alone});
    };
    const Question question = read(false);
    if (question.rounded > 0) {
      result.arithmetic = "float32";
      check_float32_options(options);
    }
    const auto proof =
        open_proof("verify", networks, specification, *question.query.graph, options);
    const Decision decision = decide_question(question, proof.get(), context);
    if (!decision.method.empty()) result.method = decision.method;
    if (decision.witness) {
      if (decision.witness->only_as_run) result.arithmetic = question.own_type;
      result.counterexample = describe_witness(question, *decision.witness, context);
      result.verdict = Verdict::violated;
    } else if (decision.holds()) {
      const bool has_own_terms = question.query.graph->value_count() > question.of_networks;
      result.vacuous = (!decision.has_inputs || has_own_terms) && has_no_input(read(true), context);
      if (proof) proof->commit();
      result.verdict = Verdict::holds;
    } else {
      result.reason = decision.undecided;
    }
  });
}

std::string_view version() { return PROVENN_VERSION; }

}  // namespace provenn
