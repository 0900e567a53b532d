#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/context.hpp"
#include "formats/vnnlib.hpp"
#include "provenn/provenn.hpp"

namespace provenn {

/// The library's own way into the public classes.
struct Internals {
  static NetworkCache& cache(const Network& network);
  /// The path is empty for a specification that was given in memory.
  static std::filesystem::path file(const Specification& specification);
  static const InputBox* box(const Specification& specification) {
    return specification.box_.get();
  }
  /// The declared inputs that take only whole numbers, though the text does not say so.
  static const std::vector<std::size_t>& whole(const Specification& specification) {
    return specification.whole_;
  }
  static Specification with_whole(Specification specification, std::vector<std::size_t> whole);
  /// The text of a file that asks the same.
  static std::string file_text(const std::map<std::string, Network>& networks,
                               const Specification& specification, Context& context);
  /// A copy that has the text of the file, which may be a pipe, and so can be read many times.
  static Specification in_memory(Specification specification, Context& context);
  static std::string text(const Specification& specification, Context& context);
  static std::string source(const Specification& specification);
  static Question read(const std::map<std::string, Network>& networks,
                       const Specification& specification, Context& context, Reading reading = {});
};

/// What every public function does around its work: it starts the clock, turns a limit into a
/// verdict, and adds the warnings and statistics. What `work` put in the result before a limit
/// stays there.
Result answer(Result::Kind kind, const Options& options,
              const std::function<void(Context&, Result&)>& work);

/// The same for a public function that returns no `Result`: at a limit, it throws `LimitError`,
/// with a result of that kind. The options' proof is left alone.
void within_limits(Options options, const std::function<void(Context&)>& work,
                   Result::Kind kind = Result::Kind::network);

}  // namespace provenn
