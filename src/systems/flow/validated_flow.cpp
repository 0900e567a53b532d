#include "systems/flow/validated_flow.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/parameters.hpp"

namespace provenn::systems {
namespace {

// The greatest magnitude among those of the first coordinates that have bounds.
double largest_of(const Zonotope& set, std::size_t count) {
  double largest = 0;
  for (const AffineForm& row : std::span(set.rows).first(count))
    largest = std::max(largest, row.range.finite() ? row.range.magnitude() : 0);
  return largest;
}

}  // namespace

ValidatedFlow::ValidatedFlow(const System& system, Context& context)
    : system_(system), context_(context), control_(system, context), model_(system.flow) {}

// The caller's symbols count as variables, which no reduction touches.
void ValidatedFlow::depart(std::vector<AffineForm> inputs) {
  start_ = {.rows = std::move(inputs)};
  for (const AffineForm& row : start_.rows)
    start_.symbols = std::max(start_.symbols, row.weights.size());
  start_.monomials.variables = start_.symbols;
  arrival_.reset();
  moment_.reset();
  is_faultless_ = is_lost_ = false;
}

// The errors of each segment become symbols, so that later segments carry them as the flow does,
// with no wrapping effect.
void ValidatedFlow::advance(Zonotope& set) {
  const TaylorModel::Numbers moved = model_.at(Interval::point(model_.shares().upper));
  for (std::size_t i = 0; i < moved.size(); ++i) {
    set.rows[i] = model_.algebra.arithmetic.form_of(moved[i]);
    set.symbols = std::max(set.symbols, set.rows[i].weights.size());
  }
  work_ += static_cast<double>(set.rows.size() * (1500 + 60 * set.symbols));
  set.reduce(4 * moved.size() + 8);
}

// Moves the set on to a share of the period, unless the search ends before. False if it is lost.
bool ValidatedFlow::follow(Zonotope& set, double end, EventSearch* search) {
  const std::size_t size = system_.flow.slots.size();
  const double first_size = 1 + largest_of(set, size);
  end = std::ceil(end / finest_share) * finest_share;
  control_.restart();
  double segments = 0;
  double rough = 0;
  for (double position = 0; position < end; position = model_.shares().upper) {
    context_.check();
    const std::vector<Interval> box = set.box();
    const double growth = largest_of(set, size) / first_size;
    const bool is_slow = ++segments > 600 + context_.parameters().flow_most_segments * position;
    const Segment* const segment = is_slow ? nullptr : control_.plan(box, end - position);
    if (segment == nullptr) {
      loss_ = growth > 1e3           ? "it grows without bound"
              : !is_slow             ? "it comes to a point at which its equations are singular"
              : 8 * rough > segments ? "its right side switches too often"
                                     : "its equations are too stiff, or it oscillates too fast";
      is_lost_ = true;
      return false;
    }
    rough += segment->is_rough ? 1 : 0;
    has_been_rough_ |= segment->is_rough;
    model_.reset(set);
    model_.expand(*segment, position, control_.branches());
    if (observe) observe(model_);
    if (search != nullptr) search->scan_segment();
    if (search != nullptr && search->certain()) return true;
    advance(set);
  }
  if (end == 1) {
    arrival_ = set;
    arrival_->rows.resize(size);
  }
  return true;
}

std::vector<std::size_t> ValidatedFlow::outcomes(const Watch& watch, std::vector<AffineForm> held) {
  const bool is_clear = watch.early == 0 ? arrival_ && !is_lost_ : is_faultless_;
  if (is_clear && watch.none() == watch.early) return {watch.none()};
  std::vector<std::size_t> all(watch.lost() + 1);
  std::iota(all.begin(), all.end(), 0);
  if (is_lost_ && watch.none() == 0 && watch.to.lower == 1) return all;
  Zonotope set = start_;
  TaylorModel::Numbers held_numbers(held.size());
  std::iota(held_numbers.begin(), held_numbers.end(), set.rows.size());
  for (AffineForm& form : held) set.rows.push_back(std::move(form).within(start_.symbols));

  const std::size_t size = system_.flow.slots.size();
  EventSearch search(watch, model_, std::move(held_numbers));
  model_.reset(set);
  search.scan_beginning(size);
  const bool is_followed = search.certain() || follow(set, watch.to.upper, &search);
  work_ += 5000 + search.work();
  if (!is_followed) return all;

  std::vector<std::size_t> found;
  for (std::size_t event = 0; event < watch.none(); ++event) {
    if (search.possible()[event]) found.push_back(event);
  }
  if (search.certain()) {
    moment_ = search.certain();
    return found;
  }
  found.push_back(watch.none());
  is_faultless_ |= watch.to.lower == 1 && found[0] >= watch.early;
  if (watch.to.lower < 1 && !moment_) {
    set.rows.resize(size);
    moment_ = {watch.to.middle(), set.box()};
  }
  return found;
}

const Zonotope& ValidatedFlow::arrival() {
  if (Zonotope set; !arrival_ && (is_lost_ || !follow(set = start_, 1, nullptr))) {
    arrival_ = {std::vector(system_.flow.slots.size(), AffineForm::any_in(Interval::whole())),
                start_.symbols};
  }
  return *arrival_;
}

}  // namespace provenn::systems
