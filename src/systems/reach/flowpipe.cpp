#include "systems/reach/flowpipe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "base/parameters.hpp"

namespace provenn::systems {

Flowpipe::Flowpipe(const Task& task, const Claim& claim)
    : task_(task),
      claim_(claim),
      stepper_(task, {.most_integers = 256}),
      precision_{task.context.parameters().reach_patterns} {}

bool Flowpipe::begin() {
  for (Transition& way : claim_.entrances(stepper_)) {
    if (way.end != Transition::End::onward) return false;
    origins_.push_back(std::move(way.after));
  }
  tiled_.emplace(claim_, origins_, 0, precision_);
  scales_.resize(stepper_.slots().size());
  for (const AbstractState& state : origins_) {
    for (std::size_t i = 0; i < scales_.size(); ++i) {
      scales_[i] = std::max(scales_[i], state.bounds.rows[i].range.width());
    }
  }
  for (const AbstractState& state : origins_)
    parts_.push_back({state, 0, task_.context.parameters().reach_finest_symbol});
  return true;
}

ReachSet::Status Flowpipe::move(ReachSet& reach_set) {
  const ReachSet::Status status = reach_set.move(stepper_, work_, task_.context);
  if (status == ReachSet::Status::safe) longest_ = std::max(longest_, reach_set.step());
  if (status == ReachSet::Status::astray) strays_ = reach_set.states();
  return status;
}

// True once the claim is proved.
bool Flowpipe::tile_on() {
  const int finest_level = task_.context.parameters().reach_finest_level;
  const ReachSet::Status status = move(*tiled_);
  if (status == ReachSet::Status::moving || status == ReachSet::Status::safe)
    return status == ReachSet::Status::safe;
  if (tiled_->has_merged_patterns())
    precision_.patterns = std::min<std::size_t>(4 * precision_.patterns, 1 << 16);
  tiled_.reset();
  if (status != ReachSet::Status::crowded && ++precision_.level <= finest_level) {
    tiled_.emplace(claim_, origins_, 0, precision_);
  }
  return false;
}

// Drops the parts that came from the root, and puts the root back to be cut finer.
void Flowpipe::back_off() {
  parts_.resize(before_root_);
  root_.finest *= task_.context.parameters().reach_symbol_ratio;
  parts_.push_back(root_);
  if (root_.finest < 1e-4) parts_.clear();
}

// Halves the largest symbol or, if all are small, takes a step, which brings in new ones. Returns
// false if the part is beyond help.
bool Flowpipe::replace(Part part) {
  const Zonotope& set = part.state.bounds;
  const auto is_wide = [](double scale) { return scale > 1e-12; };
  if (std::ranges::none_of(scales_, is_wide))
    std::ranges::transform(set.box(), scales_.begin(), &Interval::width);
  std::vector<double> sizes(set.symbols + 1);
  for (std::size_t i = 0; i < scales_.size(); ++i) {
    const std::vector<double>& weights = set.rows[i].weights;
    for (std::size_t j = 0; j < weights.size() && is_wide(scales_[i]); ++j) {
      sizes[j] = std::max(sizes[j], std::abs(weights[j]) / scales_[i]);
    }
  }
  if (const auto largest = std::ranges::max_element(sizes); *largest > part.finest) {
    for (const int side : {-1, 1}) {
      auto half = set.half(largest - sizes.begin(), side);
      if (half) parts_.push_back({{part.state.fixed, std::move(*half)}, part.step, part.finest});
    }
    return *largest < 1e3 || part.step == 0;
  }
  if (part.step == 0) std::tie(root_, before_root_) = std::pair(part, parts_.size());
  if (part.step == claim_.steps) return false;
  for (Transition& way : stepper_.step(part.state, part.step)) {
    if (way.end != Transition::End::onward) return false;
    parts_.push_back({std::move(way.after), part.step + 1, part.finest});
  }
  return true;
}

// True once the claim is proved.
bool Flowpipe::subdivide_on() {
  if (!probe_)
    probe_.emplace(claim_, std::vector{parts_.back().state}, parts_.back().step,
                   Precision{task_.context.parameters().reach_patterns});
  const ReachSet::Status status = move(*probe_);
  if (status == ReachSet::Status::moving) return false;
  probe_.reset();
  Part part = std::move(parts_.back());
  parts_.pop_back();
  if (status == ReachSet::Status::safe || replace(std::move(part))) return parts_.empty();
  back_off();
  return false;
}

Finding Flowpipe::turn(double work) {
  const double limit = this->work() + work;
  if (!std::exchange(started_, true) && !begin())
    return Finding::gave_up("the start may have a fault");
  while (tiled_ || !parts_.empty()) {
    const double before = this->work();
    if (before >= limit) return {};
    const bool by_tiles = tiled_ && (precision_.level == 0 || parts_.empty() || lead_ < 0);
    if (by_tiles ? tile_on() : subdivide_on()) return Finding::holds("");
    // A step of tiles is dearer the more coordinates there are, and gains less.
    const double weight = std::max(1.0, std::pow(static_cast<double>(scales_.size()) / 3, 2));
    if (precision_.level > 0) lead_ += (this->work() - before) * (by_tiles ? weight : -1);
  }
  return Finding::gave_up("the zonotopes are too coarse");
}

namespace {

class Reach final : public Method {
 public:
  explicit Reach(const Task& task)
      : last_(*task.property.last),
        head_start_(task.context.parameters().reach_head_start),
        flowpipe_(task, {}) {}

  Finding turn(double work) override {
    Finding finding = flowpipe_.turn(work);
    for (int more = 0;
         more < head_start_ && finding.kind == Finding::Kind::open && flowpipe_.is_plain();
         ++more) {
      finding = flowpipe_.turn(work);
    }
    if (finding.kind != Finding::Kind::holds) return finding;
    return Finding::holds(
        fmt::format("Proved by enclosing the states of every run as far as step {}.", last_));
  }

 private:
  std::size_t last_;
  int head_start_;
  Flowpipe flowpipe_;
};

}  // namespace

std::unique_ptr<Method> reach(const Task& task) {
  return task.property.last ? std::make_unique<Reach>(task) : nullptr;
}

}  // namespace provenn::systems
