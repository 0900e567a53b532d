#include "api/answer.hpp"

#include <new>

#include "exact/floating_point.hpp"
#include "formats/file.hpp"
#include "formats/output_path.hpp"

namespace provenn {

Network Network::from_bytes(std::string bytes, std::string_view name, NnetScaling scaling) {
  Network network(name);
  network.cache_ = std::make_shared<NetworkCache>(name, scaling, std::move(bytes));
  return network;
}

NetworkCache& Internals::cache(const Network& network) {
  if (!network.cache_) throw InputError("a Network was used after it was moved from");
  return *network.cache_;
}

std::filesystem::path Internals::file(const Specification& specification) {
  return specification.text_ ? "" : specification.file_;
}

NamedNetworks Internals::caches(const std::map<std::string, Network>& networks) {
  NamedNetworks named;
  for (const auto& [name, network] : networks) named.emplace(name, &cache(network));
  return named;
}

std::string Internals::text(const Specification& specification, Context& context) {
  const auto& [file, given] = specification;
  return given ? decode_text(*given, file) : read_text(file, context);
}

std::string Internals::source(const Specification& specification) {
  return specification.file_.string();
}

Question Internals::read(const std::map<std::string, Network>& networks,
                         const Specification& specification, Context& context,
                         const Reading& reading) {
  return read_vnnlib(text(specification, context), source(specification), caches(networks), context,
                     reading);
}

Result answer(Result::Kind kind, const Options& options,
              const std::function<void(Context&, Result&)>& work) {
  if (kind != Result::Kind::network && options.arithmetic == "float32") {
    throw InputError("only `verify` can analyse float32 inference; leave out --arithmetic");
  }
  clear_proof(options.proof);
  const DefaultFloatingPoint floating_point;
  Context context(options);
  Result result{.kind = kind, .method = options.method};
  try {
    work(context, result);
  } catch (const Stopped& stopped) {
    const bool late = stopped.cause() == Stopped::Cause::timeout;
    result.verdict = late ? Verdict::timed_out : Verdict::unknown;
    result.reason = stopped.what();
  } catch (const std::bad_alloc&) {
    result.verdict = Verdict::unknown;
    result.reason = "the memory ran out";
  }
  result.proved = result.verdict == Verdict::holds ? 1 : context.progress().proved;
  for (std::string& warning : result.warnings) context.warn(std::move(warning));
  result.warnings = context.warnings();
  result.statistics = context.statistics();
  result.seconds = context.seconds();
  return result;
}

}  // namespace provenn
