#include <new>
#include <utility>

#include "api/answer.hpp"
#include "api/counterexample.hpp"
#include "api/proof.hpp"
#include "base/option_table.hpp"
#include "merging/cleverest.hpp"
#include "provenn/provenn.hpp"

namespace provenn {

namespace {

void settle(const Question& question, ProofWriter* proof, Context& context, Result& result) {
  const Decision decision = decide_by_method(question.query, context, {.proof = proof});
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
    const Question question = Internals::read(networks, specification, context);
    const auto proof =
        open_proof("verify", networks, specification, *question.query.graph, options);
    settle(question, proof.get(), context, result);
  });
}

std::string_view version() { return PROVENN_VERSION; }

}  // namespace provenn
