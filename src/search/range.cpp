#include "search/range.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "bounds/tensor/one_pass.hpp"
#include "model/evaluate.hpp"
#include "search/ball_finder.hpp"
#include "search/shaped_region.hpp"

namespace provenn {
namespace {

class RangeSearch {
 public:
  RangeSearch(const Query& region, std::span<const Atom> sums, double precision,
              const Decide& decide, Context& context, std::vector<OutputRange>& known)
      : region_(region),
        sums_(sums),
        precision_(precision),
        context_(context),
        rounds_(*region.graph, decide, context),
        known_(known),
        ends_(2 * sums.size(), Interval::whole()) {}

  Decision run() {
    for (std::size_t i = 0; i < known_.size(); ++i) {
      ends_[2 * i] = {known_[i].lower, known_[i].lowest_seen};
      ends_[2 * i + 1] = {-known_[i].upper, -known_[i].highest_seen};
    }
    publish();
    if (!bound_at_once()) known_.clear();
    if (known_.empty() || std::isinf(precision_)) return {.method = "bounds"};
    Decision anywhere = rounds_.ask_to_the_end(region_, true);
    if (anywhere.holds()) known_.clear();
    if (!anywhere.witness) return anywhere;
    look_at(*anywhere.witness);
    do {
      narrow_brackets(ends_, precision_, rounds_.is_first(),
                      [&](std::size_t end, double most) { return probe(end, most); });
    } while (wide_ends() > 0 && rounds_.next());
    return {.undecided = wide_ends() > 0 ? rounds_.undecided() : "",
            .method = rounds_.method().empty() ? "bounds" : rounds_.method()};
  }

 private:
  std::ptrdiff_t wide_ends() const {
    return std::ranges::count_if(ends_, [&](Interval end) { return end.width() > precision_; });
  }

  // One pass gives every sum proved bounds, however soon the time is up. Returns false if the
  // region is plainly empty.
  bool bound_at_once() {
    const std::optional<Query> with_balls = with_balls_found(region_);
    const Query& query = with_balls ? *with_balls : region_;
    const std::vector<Region> parts = find_regions(query, context_);
    std::vector<Interval> bounds(sums_.size(), {infinity, -infinity});
    for (const Region& part : parts) {
      PassRegion inputs{part.box(), part.free_inputs(), nullptr, query.is_integer};
      for (const Limits& limits : part.limits)
        inputs.fixed.push_back(limits.is_point() ? limits.lower->value : Rational());
      const ShapedRegion shaped(query, part, inputs.free);
      inputs.shape = shaped.shape();
      const std::vector<Interval> found =
          enclose_in_one_pass(*query.graph, sums_, inputs, context_, context_.threads());
      for (std::size_t i = 0; i < sums_.size(); ++i) bounds[i] = hull(bounds[i], found[i]);
    }
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      ends_[2 * i].lower = std::max(ends_[2 * i].lower, bounds[i].lower);
      ends_[2 * i + 1].lower = std::max(ends_[2 * i + 1].lower, -bounds[i].upper);
    }
    publish();
    return !parts.empty();
  }

  Probed probe(std::size_t end, double most) {
    Query query = region_;
    Atom at_most = end % 2 == 0 ? sums_[end / 2] : negation(sums_[end / 2]);
    at_most.constant -= most;
    at_most.strict = false;
    query.violation = Formula::all({query.violation, Formula::of(at_most)});
    const Decision decision = rounds_.ask(query, true);
    if (decision.holds()) {
      ends_[end].lower = most;
      publish();
      return Probed::proved;
    }
    if (!decision.witness) return Probed::open;
    ends_[end].upper = most;
    look_at(*decision.witness);
    return Probed::found;
  }

  // A point that was found for one sum may be extreme for the others too.
  void look_at(const Witness& witness) {
    Box point(witness.inputs.size());
    std::ranges::transform(witness.inputs, point.begin(), Interval::around);
    const std::vector<Interval> seen = evaluate(*region_.graph, std::span<const Interval>(point));
    for (std::size_t end = 0; end < ends_.size(); ++end) {
      const Interval value = enclose_sum(sums_[end / 2], seen);
      ends_[end].upper = std::min(ends_[end].upper, (end % 2 == 0 ? value : -value).upper);
    }
    publish();
  }

  void publish() {
    known_.clear();
    for (std::size_t end = 0; end < ends_.size(); end += 2) {
      const Interval greatest = -ends_[end + 1];
      known_.push_back({ends_[end].lower, ends_[end].upper, greatest.lower, greatest.upper});
    }
    const double wide = static_cast<double>(wide_ends()) / static_cast<double>(ends_.size());
    context_.add_progress(1 - wide - context_.progress().proved, 0);
  }

  const Query& region_;
  std::span<const Atom> sums_;
  double precision_;
  Context& context_;
  Rounds rounds_;
  std::vector<OutputRange>& known_;
  std::vector<Interval> ends_;  // For each sum, brackets of the least of it and of its negation.
};

}  // namespace

Decision find_ranges(const Query& region, std::span<const Atom> sums, double precision,
                     const Decide& decide, Context& context, std::vector<OutputRange>& known) {
  return RangeSearch(region, sums, precision, decide, context, known).run();
}

std::vector<Atom> sums_of(const Values& values) {
  std::vector<Atom> sums;
  for (const Value value : values) sums.push_back({{{value, 1}}, 0});
  return sums;
}

}  // namespace provenn
