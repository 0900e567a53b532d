#include "api/answer.hpp"

#include <new>

#include "formats/file.hpp"

namespace provenn {

NetworkCache& Internals::cache(const Network& network) {
  if (!network.cache_) throw InputError("a Network was used after it was moved from");
  return *network.cache_;
}

std::filesystem::path Internals::file(const Specification& specification) {
  return specification.text_ ? "" : specification.file_;
}

Question Internals::read(const std::map<std::string, Network>& networks,
                         const Specification& specification, Context& context) {
  NamedNetworks caches;
  for (const auto& [name, network] : networks) caches.emplace(name, &cache(network));
  const auto& [file, text] = specification;
  return read_vnnlib(text ? *text : read_text(file, context), file.string(), caches, context);
}

Result answer(Result::Kind kind, const Options& options,
              const std::function<void(Context&, Result&)>& work) {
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
