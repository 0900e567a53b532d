#include "policy/transition/rivals.hpp"

#include <cmath>

#include "bounds/clip.hpp"
#include "policy/network/scorer.hpp"

namespace provenn::policy {

Rivals rivals_on(const SafetyTask& task, const Ranges& box, Output chosen) {
  Rivals rivals;
  for (Output output = 0; output < std::ssize(task.applicable); ++output) {
    if (output == chosen) continue;
    const Truth allowed =
        task.semantics.applicability_filter ? truth_on(task.applicable[output], box) : Truth::yes;
    if (allowed != Truth::no) rivals.push_back({output, allowed == Truth::yes});
  }
  return rivals;
}

// The output is chosen only where each rival is not allowed or has a lead of at most 0. So a rival
// whose lead is positive all over the box must not be allowed. For one that is always allowed, the
// linear lower bound on its lead must be at most 0, which clips the box.
bool RivalBounds::tighten(StateSet& set, Output output, Budget& budget) {
  const Rivals rivals = rivals_on(task_, set.box(), output);
  if (rivals.empty()) return true;
  const Skeleton& whole = task_.scorer->skeleton();
  if (next_focus_) has_focus_ = narrow(whole, *next_focus_, focused_, budget);
  next_focus_.reset();
  if (!narrow(has_focus_ ? focused_ : whole, set.box(), narrowed_, budget)) return false;
  budget.spend(2 * set.work());

  crown_.start(narrowed_, rivals.size(), narrowed_.variables());
  for (std::size_t lane = 0; lane < rivals.size(); ++lane) {
    crown_.add(lane, 1, narrowed_.atom(rivals[lane].output));
    crown_.add(lane, -1, narrowed_.atom(output));
  }
  crown_.run();

  Box box(narrowed_.box().begin(), narrowed_.box().end());
  std::vector<double> slopes(box.size());
  for (std::size_t lane = 0; lane < rivals.size(); ++lane) {
    const auto [rival, always_allowed] = rivals[lane];
    if (crown_.bound(lane) > 0 && (always_allowed || !set.restrict(task_.inapplicable[rival]))) {
      return false;
    }
    if (!always_allowed || crown_.bound(lane) == -infinity) continue;
    for (Variable j = 0; j < box.size(); ++j) slopes[j] = crown_.coefficient(j, lane);
    if (!clip(box, slopes, crown_.offset(lane))) return false;
  }
  for (std::size_t j = 0; j < box.size(); ++j) {
    const Range range{static_cast<Integer>(std::ceil(box[j].lower)),
                      static_cast<Integer>(std::floor(box[j].upper))};
    if (range.empty() || !set.restrict(task_.policy->inputs[j], range)) return false;
  }
  return true;
}

bool RivalBounds::narrow(const Skeleton& parent, const Ranges& box, Skeleton& child,
                         Budget& budget) {
  budget.spend(3e4 + parent.pass_work() * static_cast<double>(parent.units().size() + 16) / 2);
  return incremental_.narrow(parent, input_box(task_.policy->inputs, box), task_.scorer->atoms(),
                             child, budget.context());
}

}  // namespace provenn::policy
