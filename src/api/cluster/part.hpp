#pragma once

#include <cstddef>
#include <vector>

#include "base/context.hpp"
#include "model/query.hpp"

namespace provenn {

/// A subproblem of a query, which by default is all of it. A part names cases and inputs by their
/// positions, so it means the same to every machine that has read the same files.
struct Part {
  /// `x <= at` on side 1, and `x >= at` on side -1.
  struct Half {
    std::size_t input = 0;
    int side = 1;
    double at = 0;
  };

  /// The cases that it keeps of the longest disjunction among the conjuncts. A count of 0 keeps
  /// all.
  std::size_t first_case = 0;
  std::size_t cases = 0;
  std::vector<Half> halves{};
};

/// The query whose counterexamples are those of the part.
Query restrict_to(const Part& part, Query whole);

/// What becomes of a part whose search stalls.
struct Partition {
  /// Together they have exactly the part's counterexamples. There are none, or at least two.
  std::vector<Part> pieces{};
  /// The pieces may be no easier than the part, so its own search should go on beside theirs.
  bool keep_searching = false;
};

/// Cuts a part of the query. It stops at fewer pieces once it has taken `seconds`.
Partition cut_part(const Part& part, const Query& whole, double seconds, Context& context);

}  // namespace provenn
