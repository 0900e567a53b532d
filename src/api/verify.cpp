#include <new>
#include <utility>

#include "api/answer.hpp"
#include "api/counterexample.hpp"
#include "api/proof.hpp"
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

void settle(const Question& question, ProofWriter* proof, Context& context, Result& result) {
  const Decision decision = question.rounded > 0
                                ? decide_in_float32(question.query, question.rounded, context)
                                : decide_by_method(question.query, context, {.proof = proof});
  if (!decision.method.empty()) result.method = decision.method;
  if (decision.witness) {
    result.counterexample = describe_witness(question, *decision.witness, context);
    result.verdict = Verdict::violated;
  } else if (decision.undecided.empty()) {
    if (proof != nullptr) proof->commit();
    result.verdict = Verdict::holds;
  } else {
    result.reason = decision.undecided;
  }
}

}  // namespace

Network::Network(std::filesystem::path file, NnetScaling scaling)
    : cache_(std::make_shared<NetworkCache>(std::move(file), scaling == NnetScaling::on)) {}

void Network::load() const {
  Context context;
  try {
    cache_->read({}, context);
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
    const Question question =
        read_vnnlib(Internals::text(specification, context), Internals::source(specification),
                    Internals::caches(networks), context, options.arithmetic);
    if (question.rounded > 0) {
      result.arithmetic = "float32";
      check_float32_options(options);
    }
    const auto proof =
        open_proof("verify", networks, specification, *question.query.graph, options);
    settle(question, proof.get(), context, result);
  });
}

std::string_view version() { return PROVENN_VERSION; }

}  // namespace provenn
