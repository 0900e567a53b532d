#include "search/bracket.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "base/parameters.hpp"

namespace provenn {
namespace {

// Thresholds become results, so they get no more digits than the precision calls for.
double shorten(double threshold, double precision) {
  const double scale = std::pow(10.0, std::max(0.0, std::ceil(std::log10(10 / precision))));
  return std::abs(threshold) * scale < 1e15 ? std::round(threshold * scale) / scale : threshold;
}

// The probes of one bracket in one round.
class Narrowing {
 public:
  Narrowing(const Interval& bracket, double precision, int halvings)
      : bracket_(bracket), precision_(precision), halvings_(halvings), barren_(bracket.lower) {}

  // Returns false if no probe is left.
  bool probe_once(const auto& probe) {
    const std::optional<double> below = from_below();
    const std::optional<double> above = from_above();
    if (!below && !above) return false;
    has_climbed_ = below && !(above && has_climbed_);
    const double threshold = has_climbed_ ? *below : *above;
    const Probed probed = probe(threshold);
    if (probed == Probed::open) open_ = std::min(open_, threshold);
    if (probed == Probed::proved || probed == Probed::open) {
      barren_ = std::max(barren_, threshold);
    } else if (bracket_.upper <= barren_) {
      barren_ = bracket_.lower;
      steps_ = 1;
    } else if (halvings_ <= 0) {
      steps_ = probed == Probed::found_and_improved ? 1 : 4 * steps_;
    }
    if (open_ <= bracket_.lower || open_ >= bracket_.upper) open_ = infinity;
    halvings_ = probed == Probed::proved || probed == Probed::open ? 0 : halvings_ - 1;
    return true;
  }

 private:
  std::optional<double> between(double low, double threshold, double high) const {
    threshold = shorten(threshold, precision_);
    return low < threshold && threshold < high ? std::optional(threshold) : std::nullopt;
  }

  // Steps down from the upper end, which grow while points are found.
  std::optional<double> from_above() const {
    const double upper = bracket_.upper;
    if (!(upper - barren_ > precision_)) return std::nullopt;
    const double least_step = 0.9 * precision_;
    const double middle = barren_ / 2 + upper / 2;
    const double deepest = halvings_ > 0 && std::isfinite(middle)
                               ? middle
                               : std::max(upper - steps_ * least_step, middle);
    return between(barren_, std::min(deepest, upper - least_step), upper);
  }

  // A probe that stays open costs all the work and one that is proved costs less, so these stay in
  // the lower part. They end when the gain is small beside the bracket and beside its lower end.
  std::optional<double> from_below() const {
    const double lower = bracket_.lower;
    const double negligible = std::min(bracket_.width() / 16, std::abs(lower) / 8);
    const double gap = open_ - lower;
    if (!std::isfinite(gap) || gap <= std::max(precision_, negligible)) return std::nullopt;
    return between(lower, lower + gap / 3, std::min(open_, bracket_.upper));
  }

  const Interval& bracket_;
  double precision_;
  int halvings_;
  double barren_;           // No probe up to this threshold has found a point.
  double open_ = infinity;  // The least threshold within the bracket at which a probe stayed open.
  double steps_ = 1;
  bool has_climbed_ = false;
};

}  // namespace

void narrow_brackets(std::span<const Interval> brackets, double precision, bool is_fresh,
                     const std::function<Probed(std::size_t, double)>& probe) {
  assert(precision > 0);
  constexpr int fresh_halvings = 4;
  std::vector<Narrowing> all;
  for (const Interval& each : brackets)
    all.emplace_back(each, precision, is_fresh ? fresh_halvings : 0);
  for (bool has_probed = true; std::exchange(has_probed, false);) {
    for (std::size_t i = 0; i < all.size(); ++i)
      has_probed |= all[i].probe_once([&](double threshold) { return probe(i, threshold); });
  }
}

void narrow_bracket(const Interval& bracket, double precision,
                    const std::function<Probed(double)>& probe) {
  narrow_brackets({&bracket, 1}, precision, false,
                  [&](std::size_t /*bracket*/, double threshold) { return probe(threshold); });
}

// The first round lets a search cost about as much as setting it up.
Rounds::Rounds(const Graph& graph, Decide decide, Context& context)
    : decide_(std::move(decide)),
      context_(context),
      schedule_{context.parameters().bracket_first_round, context.parameters().bracket_growth} {
  for (const Node& node : graph.nodes()) {
    if (!node.coefficients) continue;
    schedule_.first_turn += context.parameters().bracket_work_for_weight *
                            static_cast<double>(node.coefficients->size());
  }
}

Decision Rounds::ask(const Query& query, const Effort& effort) {
  context_.count("queries");
  Decision decision = decide_(query, context_, effort);
  lacked_work_ |= decision.out_of_work;
  if (!decision.out_of_work && !decision.undecided.empty()) undecided_ = decision.undecided;
  if (decision.holds()) method_ = decision.method;
  return decision;
}

Decision Rounds::ask(const Query& query, bool any_witness) {
  return ask(query, Effort{.work = schedule_.turn_after(granted_), .any_witness = any_witness});
}

Decision Rounds::ask_to_the_end(const Query& query, bool any_witness) {
  return ask(query, Effort{.any_witness = any_witness});
}

bool Rounds::next() {
  granted_ += schedule_.turn_after(granted_);
  return std::exchange(lacked_work_, false);
}

}  // namespace provenn
