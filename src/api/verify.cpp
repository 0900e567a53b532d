#include <new>
#include <utility>

#include "api/counterexample.hpp"
#include "base/option_table.hpp"
#include "formats/file.hpp"
#include "formats/vnnlib.hpp"
#include "provenn/provenn.hpp"
#include "search/decide.hpp"

namespace provenn {

/// The library's own way into the public classes.
struct Internals {
  static Question read(const std::map<std::string, Network>& networks,
                       const Specification& specification, Context& context) {
    NamedNetworks caches;
    for (const auto& [name, network] : networks) {
      if (!network.cache_) throw InputError("a Network was used after it was moved from");
      caches.emplace(name, network.cache_.get());
    }
    const auto& [file, text] = specification;
    return read_vnnlib(text ? *text : read_text(file, context), file.string(), caches, context);
  }
};

namespace {

void answer(const Question& question, Context& context, Result& result) {
  const Decision decision = decide(question.query, context);
  if (!decision.method.empty()) result.method = decision.method;
  if (decision.witness) {
    result.counterexample = describe_witness(question, *decision.witness, context);
    result.verdict = Verdict::violated;
  } else if (decision.undecided.empty()) {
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
  validate(options);
  Context context(options);
  Result result{.method = options.method};
  try {
    answer(Internals::read(networks, specification, context), context, result);
  } catch (const Stopped& stopped) {
    if (stopped.cause() == Stopped::Cause::timeout) result.verdict = Verdict::timed_out;
    result.reason = stopped.what();
  } catch (const std::bad_alloc&) {
    result.reason = "the memory ran out";
  }
  result.proved = result.verdict == Verdict::holds ? 1 : context.progress().proved;
  result.warnings = context.warnings();
  result.statistics = context.statistics();
  result.seconds = context.seconds();
  return result;
}

std::string_view version() { return PROVENN_VERSION; }

}  // namespace provenn
