#include "systems/flow/validated_flow.hpp"

#include <algorithm>
#include <bit>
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
    : system_(system),
      context_(context),
      control_(system, context),
      trial_control_(system, context),
      model_(system.flow) {}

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

// A set that is too wide feeds on its own errors, and takes ever shorter segments. It shows in that
// the set spreads, and a small part in its middle could take far longer ones. Cutting it is much
// the cheaper.
bool ValidatedFlow::is_exploding(std::span<const Interval> box) {
  int spreading = 0;
  std::vector<Interval> middle(box.begin(), box.end());
  for (std::size_t i = 0; i < start_.rows.size(); ++i) {
    const double before = start_.rows[i].range.width();
    spreading += box[i].width() > 1.001 * before ? 1 : box[i].width() < 0.999 * before ? -1 : 0;
    if (box[i].finite()) middle[i] = Interval::ball(box[i].middle(), box[i].width() / 64);
  }
  // Segments near a switch are short for another reason.
  const auto longest_from = [&](std::span<const Interval> start) {
    trial_control_.restart();
    const Segment* const segment = trial_control_.plan(start, 1);
    return segment == nullptr || segment->is_near_switch ? 0 : segment->share;
  };
  if (spreading <= 0) return false;
  const double share = longest_from(box);
  return share > 0 && longest_from(middle) > 6 * share;
}

// Moves the set on to a share of the period, unless the search ends before. False if it is lost.
bool ValidatedFlow::follow(Zonotope& set, double end, EventSearch* search) {
  const std::size_t size = system_.flow.slots.size();
  const double first_size = 1 + largest_of(set, size);
  end = std::ceil(end / finest_share) * finest_share;
  control_.restart();
  std::size_t rough = 0;
  std::size_t smooth = 0;
  const auto lose = [&](std::string_view cause) {
    loss_ = cause;
    is_lost_ = true;
    return false;
  };
  for (double position = 0; position < end; position = model_.shares().upper) {
    context_.check();
    const std::vector<Interval> box = set.box();
    const bool is_slow = static_cast<double>(rough + smooth) >
                         600 + context_.parameters().flow_most_segments * position;
    const Segment* const segment = is_slow ? nullptr : control_.plan(box, end - position);
    if (segment == nullptr) {
      if (largest_of(set, size) > 1e3 * first_size) return lose("it grows without bound");
      if (!is_slow) return lose("it comes to a point at which its equations are singular");
      return lose(8 * rough > smooth ? "its right side switches too often"
                                     : "its equations are too stiff, or it oscillates too fast");
    }
    ++(segment->is_rough ? rough : smooth);
    if (!segment->is_rough && smooth >= 16 + rough && std::has_single_bit(smooth) &&
        end - position > 2 * segment->share && is_exploding(box)) {
      return lose("its enclosure has grown too wide");
    }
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
  if (!arrival_ && !is_lost_) {
    Zonotope set = start_;
    follow(set, 1, nullptr);
  }
  if (!arrival_) {
    arrival_ = {std::vector(system_.flow.slots.size(), AffineForm::any_in(Interval::whole())),
                start_.symbols};
  }
  return *arrival_;
}

}  // namespace provenn::systems
