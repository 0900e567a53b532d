#include "systems/reach/flowpipe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace provenn::systems {

Flowpipe::Flowpipe(const Task& task, const Claim& claim)
    : task_(task), claim_(claim), stepper_(task, {.most_integers = 256}) {}

bool Flowpipe::begin() {
  for (Transition& way : claim_.entrances(stepper_)) {
    if (way.end != Transition::End::onward) return false;
    origins_.push_back(std::move(way.after));
  }
  tiled_.emplace(claim_, origins_, 0, precision_);
  scales_.resize(stepper_.slots().size());
  for (const Cell& cell : origins_) {
    for (std::size_t i = 0; i < scales_.size(); ++i) {
      scales_[i] = std::max(scales_[i], cell.bounds.rows[i].range.width());
    }
  }
  for (const Cell& cell : origins_) pieces_.push_back({cell});
  return true;
}

Front::Status Flowpipe::move(Front& front) {
  const Front::Status status = front.move(stepper_, work_, task_.context);
  if (status == Front::Status::safe) longest_ = std::max(longest_, front.step());
  if (status == Front::Status::astray) strays_ = front.cells();
  return status;
}

// True once the claim is proved.
bool Flowpipe::tile_on() {
  constexpr int finest_level = 24;
  const Front::Status status = move(*tiled_);
  if (status == Front::Status::moving || status == Front::Status::safe)
    return status == Front::Status::safe;
  if (tiled_->has_freed())
    precision_.patterns = std::min<std::size_t>(4 * precision_.patterns, 1 << 16);
  tiled_.reset();
  if (status != Front::Status::crowded && ++precision_.level <= finest_level) {
    tiled_.emplace(claim_, origins_, 0, precision_);
  }
  return false;
}

// What came of the root is dropped, and it is cut finer.
void Flowpipe::back_off() {
  pieces_.resize(before_root_);
  root_.finest *= 0.6;
  pieces_.push_back(root_);
  if (root_.finest < 1e-4) pieces_.clear();
}

// Halves the largest symbol or, if all are small, takes a step, which brings in new ones.
bool Flowpipe::replace(Piece piece) {
  const Zonotope& set = piece.cell.bounds;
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
  if (const auto largest = std::ranges::max_element(sizes); *largest > piece.finest) {
    for (const int side : {-1, 1}) {
      auto half = set.half(largest - sizes.begin(), side);
      if (half) pieces_.push_back({{piece.cell.fixed, std::move(*half)}, piece.step, piece.finest});
    }
    return *largest < 1e3 || piece.step == 0;
  }
  if (piece.step == 0) std::tie(root_, before_root_) = std::pair(piece, pieces_.size());
  if (piece.step == claim_.steps) return false;
  for (Transition& way : stepper_.step(piece.cell, piece.step)) {
    if (way.end != Transition::End::onward) return false;
    pieces_.push_back({std::move(way.after), piece.step + 1, piece.finest});
  }
  return true;
}

// True once the claim is proved.
bool Flowpipe::subdivide_on() {
  if (!probe_)
    probe_.emplace(claim_, std::vector{pieces_.back().cell}, pieces_.back().step, Precision{});
  const Front::Status status = move(*probe_);
  if (status == Front::Status::moving) return false;
  probe_.reset();
  Piece piece = std::move(pieces_.back());
  pieces_.pop_back();
  if (status == Front::Status::safe || replace(std::move(piece))) return pieces_.empty();
  back_off();
  return false;
}

Finding Flowpipe::turn(double work) {
  const double limit = this->work() + work;
  if (!std::exchange(started_, true) && !begin())
    return Finding::gave_up("the start may have a fault");
  while (tiled_ || !pieces_.empty()) {
    const double before = this->work();
    if (before >= limit) return {};
    const bool by_tiles = tiled_ && (precision_.level == 0 || pieces_.empty() || lead_ < 0);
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
  explicit Reach(const Task& task) : last_(*task.property.last), flowpipe_(task, {}) {}

  Finding turn(double work) override {
    // The plain front is the cheapest proof that there is, so it gets ahead of the other methods.
    Finding finding = flowpipe_.turn(work);
    for (int more = 0; more < 30 && finding.kind == Finding::Kind::open && flowpipe_.is_plain();
         ++more) {
      finding = flowpipe_.turn(work);
    }
    if (finding.kind != Finding::Kind::holds) return finding;
    return Finding::holds(
        fmt::format("Proved by enclosing the states of every run as far as step {}.", last_));
  }

 private:
  std::size_t last_;
  Flowpipe flowpipe_;
};

}  // namespace

std::unique_ptr<Method> reach(const Task& task) {
  return task.property.last ? std::make_unique<Reach>(task) : nullptr;
}

}  // namespace provenn::systems
