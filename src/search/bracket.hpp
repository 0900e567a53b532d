#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "search/decide.hpp"
#include "search/portfolio.hpp"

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
/// upper end comes down first, and one proof just below it may be the only one needed. Once a probe
/// stays open, easier proofs raise the lower end in turns with that, as far as the work allows.
void narrow_bracket(const Interval& bracket, double precision,
                    const std::function<Probed(double threshold)>& probe);

/// The same for several brackets, which take turns probe by probe. With `is_fresh` the upper ends
/// first come down by halves, which gains most where nothing has been tried yet.
void narrow_brackets(std::span<const Interval> brackets, double precision, bool is_fresh,
                     const std::function<Probed(std::size_t bracket, double threshold)>& probe);

/// Asks queries in rounds. Each round allows a query several times the work of the round before, so
/// one hard query never keeps the easy ones from narrowing a bracket.
class Rounds {
 public:
  Rounds(const Graph& graph, Decide decide, Context& context);

  /// Asks with the work of the current round.
  Decision ask(const Query& query, bool any_witness);
  Decision ask_to_the_end(const Query& query, bool any_witness);
  /// Starts the next round. Returns false if more work would not have helped this one.
  bool next();
  bool is_first() const { return granted_ == 0; }

  /// Why the last query that more work would not help stayed open.
  const std::string& undecided() const { return undecided_; }
  /// The method of the last query that held.
  const std::string& method() const { return method_; }

 private:
  Decision ask(const Query& query, const Effort& effort);

  Decide decide_;
  Context& context_;
  Schedule schedule_;
  double granted_ = 0;  // The work that the earlier rounds together allowed a query.
  bool lacked_work_ = false;
  std::string undecided_ = "the precision is finer than floating point can resolve";
  std::string method_;
};

}  // namespace provenn
