#pragma once

#include <cstdint>
#include <functional>

#include "search/decide.hpp"

namespace provenn {

/// `decide`, or another method with its meaning.
using Decide = std::function<Decision(const Query&, Context&, const Effort&)>;

/// What came of asking whether some objective can be at most a threshold.
enum class Probed : std::uint8_t {
  proved,
  found,
  found_and_improved,  ///< A local search has taken the upper end as low as it can.
  open,
};

/// Closes in on an objective's least value, from a proved lower end and an attained upper one.
/// `probe` asks of one threshold, with limited work, and moves an end of `bracket` if it can.
///
/// Counterexamples are cheap, and a proof costs more the nearer it is to the least value. So the
/// upper end comes down first, and one proof just below it may be the only one needed. Where that
/// stays open, easier proofs raise the lower end, so that stopping early leaves a useful bracket.
void narrow_bracket(const Interval& bracket, double precision,
                    const std::function<Probed(double threshold)>& probe);

/// Asks queries in rounds, each of which allows a query four times the work of the last.
class Rounds {
 public:
  Rounds(const Graph& graph, Decide decide, Context& context);

  Decision ask(const Query& query, bool any_witness);
  Decision ask_to_the_end(const Query& query, bool any_witness);
  /// Starts the next round. Returns false if more work would not have helped this one.
  bool next();
  bool is_first() const { return first_; }

  /// Why the last query that more work would not help stayed open.
  const std::string& undecided() const { return undecided_; }
  const std::string& method() const { return method_; }

 private:
  Decision ask(const Query& query, const Effort& effort);

  Decide decide_;
  Context& context_;
  double work_;
  bool first_ = true;
  bool lacked_work_ = false;
  std::string undecided_ = "the precision is finer than floating point can resolve";
  std::string method_;
};

}  // namespace provenn
