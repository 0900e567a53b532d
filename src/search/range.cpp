#include "search/range.hpp"

#include <algorithm>

#include "bounds/condense.hpp"
#include "bounds/crown.hpp"
#include "model/evaluate.hpp"
#include "search/region.hpp"

namespace provenn {
namespace {

class RangeSearch {
 public:
  RangeSearch(const Query& region, const Values& values, double precision, const Decide& decide,
              Context& context, std::vector<OutputRange>& known)
      : region_(region),
        values_(values),
        precision_(precision),
        context_(context),
        rounds_(*region.graph, decide, context),
        known_(known),
        ends_(2 * values.size(), Interval::whole()) {}

  Decision run() {
    publish();
    bound_at_once();
    Decision anywhere = rounds_.ask_to_the_end(region_, true);
    if (anywhere.holds()) known_.clear();
    if (!anywhere.witness) return anywhere;
    look_at(*anywhere.witness);
    do {
      for (std::size_t end = 0; end < ends_.size(); ++end) {
        narrow_bracket(ends_[end], precision_, [&](double most) { return probe(end, most); });
      }
    } while (wide_ends() > 0 && rounds_.next());
    return {.undecided = wide_ends() > 0 ? rounds_.undecided() : "",
            .method = rounds_.method().empty() ? "bounds" : rounds_.method()};
  }

 private:
  std::ptrdiff_t wide_ends() const {
    return std::ranges::count_if(ends_, [&](Interval end) { return end.width() > precision_; });
  }

  // One pass of back-substitution gives every value proved bounds, however soon the time is up.
  void bound_at_once() {
    std::vector<Atom> atoms;
    for (const Value value : values_) atoms.push_back({{{value, 1}}, 0});
    std::vector<Interval> bounds(values_.size(), {infinity, -infinity});
    Crown crown;
    for (const Region& part : find_regions(region_, context_)) {
      const auto condensed =
          condense(*region_.graph, part.box(), part.free_inputs(), atoms, context_);
      if (!condensed) return;
      for (std::size_t i = 0; i < values_.size(); ++i) {
        context_.check();
        const Row row = condensed->skeleton.atom(i);
        crown.enclose(condensed->skeleton, {&row, 1});
        bounds[i] = hull(bounds[i], intersect(crown.enclosure(0), condensed->ranges[values_[i]]));
      }
    }
    for (std::size_t i = 0; i < values_.size(); ++i) {
      ends_[2 * i].lower = bounds[i].lower;
      ends_[2 * i + 1].lower = -bounds[i].upper;
    }
    publish();
  }

  Probed probe(std::size_t end, double most) {
    Query query = region_;
    const Atom at_most{{{values_[end / 2], end % 2 == 0 ? 1 : -1}}, -most};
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

  // A point that was found for one value may be extreme for the others too.
  void look_at(const Witness& witness) {
    Box point(witness.inputs.size());
    std::ranges::transform(witness.inputs, point.begin(), Interval::around);
    const std::vector<Interval> seen = evaluate(*region_.graph, std::span<const Interval>(point));
    for (std::size_t end = 0; end < ends_.size(); ++end) {
      const Interval value = seen[values_[end / 2]];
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
  const Values& values_;
  double precision_;
  Context& context_;
  Rounds rounds_;
  std::vector<OutputRange>& known_;
  std::vector<Interval> ends_;  // For each value, brackets of the least of it and of its negation.
};

}  // namespace

Decision find_ranges(const Query& region, const Values& values, double precision,
                     const Decide& decide, Context& context, std::vector<OutputRange>& known) {
  return RangeSearch(region, values, precision, decide, context, known).run();
}

}  // namespace provenn
