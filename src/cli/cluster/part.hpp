#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/context.hpp"
#include "cli/network_list.hpp"
#include "formats/s_expression.hpp"

namespace provenn {

/// A subproblem of a specification. By default, all of it.
struct Part {
  /// The cases that it keeps of the longest asserted `or`. With a count of 0, all.
  std::size_t first_case = 0;
  std::size_t cases = 0;
  /// Further assertions, in VNN-LIB.
  std::vector<std::string> conditions{};
};

/// What becomes of a part that stalls.
struct Cut {
  /// Together they have exactly the part's counterexamples. There are none, or at least two.
  std::vector<Part> pieces{};
  /// The pieces may be no easier than the part, so its own search should go on beside theirs.
  bool doubtful = false;
};

/// A question on networks, as a source of parts. A part is a specification like any other, so it
/// means the same under every method and arithmetic.
class Whole {
 public:
  Whole(Networks networks, const std::string& specification, Context& context);
  Whole(const Whole&) = delete;
  Whole& operator=(const Whole&) = delete;

  const Networks& networks() const { return networks_; }
  Specification specification_of(const Part& part) const;

  /// It stops at fewer pieces once it has taken `seconds`.
  Cut cut(const Part& part, double seconds, Context& context) const;
  /// The part that has only this point: a fraction for each input that is declared.
  Part at_point(const std::vector<std::string>& inputs, Context& context) const;

 private:
  Networks networks_;
  std::string text_;
  Document document_;
  const Expression* disjunction_ = nullptr;
};

}  // namespace provenn
