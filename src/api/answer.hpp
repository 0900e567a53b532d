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
  /// Empty for a specification that was given as text.
  static std::filesystem::path file(const Specification& specification);
  /// What `read_vnnlib` takes.
  static NamedNetworks caches(const std::map<std::string, Network>& networks);
  static std::string text(const Specification& specification, Context& context);
  static std::string source(const Specification& specification);
  static Question read(const std::map<std::string, Network>& networks,
                       const Specification& specification, Context& context,
                       const Reading& reading = {});
};

/// What every public function does around its work: it starts the clock, turns a limit into a
/// verdict, and adds the warnings and statistics. What `work` put in the result before a limit
/// stays there.
Result answer(Result::Kind kind, const Options& options,
              const std::function<void(Context&, Result&)>& work);

}  // namespace provenn
