#include "api/answer.hpp"

#include <new>
#include <utility>

#include "exact/floating_point.hpp"
#include "formats/fail.hpp"
#include "formats/output_path.hpp"

namespace provenn {

Result answer(Result::Kind kind, const Options& options,
              const std::function<void(Context&, Result&)>& work) {
  if (kind != Result::Kind::network && options.arithmetic == "float32") {
    fail("only `verify` can analyse float32 inference; leave out --arithmetic");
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

void within_limits(Options options, const std::function<void(Context&)>& work, Result::Kind kind) {
  options.proof.clear();
  Result result = answer(kind, options, [&](Context& context, Result&) { work(context); });
  if (!result.reason.empty()) throw LimitError(std::move(result));
}

}  // namespace provenn
