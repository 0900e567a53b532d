#include "systems/reach/flowpipe.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/parameters.hpp"
#include "base/team.hpp"
#include "model/system/influence.hpp"

namespace provenn::systems {

Flowpipe::Flowpipe(const Task& task, const Claim& claim)
    : task_(task),
      claim_(claim),
      slots_(relevant_slots(task.system, task.property)),
      team_{&steppers_.emplace_back(task, slots_)},
      parts_(task, claim_, steppers_.front()),
      patterns_(task.context.parameters().reach_patterns),
      cells_(static_cast<double>(task.context.parameters().reach_first_cells)) {}

double Flowpipe::work() const {
  double work = work_ + parts_.work();
  for (const SetStepper& stepper : steppers_) work += stepper.work();
  return work;
}

// Returns whether the probe is over.
bool Flowpipe::run(Probe& probe, double work) {
  const double limit = this->work() + work;
  bool is_over = false;
  do {
    work_ -= probe.sweep.work();
    is_over = !probe.sweep.advance(team_, task_.context);
    work_ += probe.sweep.work();
    if (parts_.record(probe)) longest_ = std::max(longest_, probe.sweep.steps());
  } while (!is_over && this->work() < limit);
  if (is_over) finish(probe);
  return is_over;
}

void Flowpipe::finish(const Probe& probe) {
  if (!probe.sweep.strays().empty()) strays_ = probe.sweep.strays();
  if (probe.sweep.tiling().has_merged_patterns())
    patterns_ = std::min<std::size_t>(4 * patterns_, 1 << 16);
}

void Flowpipe::queue_halves(const Probe& probe) {
  if (probe.parts.size() != 1 || !parts_.halve(probe)) return;
  const StartTree::Node first = parts_.tree().halves(probe.parts[0]);
  unprobed_.insert(unprobed_.end(), {first, first + 1});
}

std::vector<Vector> Flowpipe::suspects(std::size_t count) const {
  std::vector<StartTree::Node> open(unprobed_.rbegin(), unprobed_.rend());
  for (const Probe& probe : halves_)
    open.insert(open.end(), probe.parts.begin(), probe.parts.end());
  std::vector<Vector> middles;
  for (std::size_t i = 0; i < open.size(); i += open.size() / count + 1) {
    Vector& middle = middles.emplace_back();
    for (const Interval share : parts_.tree().shares(open[i], 0)) middle.push_back(share.middle());
  }
  return middles;
}

// The largest parts come first, and each thread follows whole parts by itself.
bool Flowpipe::halve_on(double work) {
  const StartTree& tree = parts_.tree();
  for (; halves_.size() < 8 * team_.size() - 7 && !unprobed_.empty(); unprobed_.pop_front()) {
    if (!tree.is_proved(unprobed_.front()))
      halves_.push_back(parts_.launch_alone(unprobed_.front()));
  }
  if (halves_.empty()) return false;

  const double each = work / static_cast<double>(halves_.size());
  std::vector<char> is_over(halves_.size());
  for (const Probe& probe : halves_) work_ -= probe.sweep.work();
  for_each_index(team_.size(), halves_.size(), [&](std::size_t index, std::size_t member) {
    Sweep& sweep = halves_[index].sweep;
    const auto spent = [&] { return team_[member]->work() + sweep.work(); };
    const double limit = spent() + each;
    do {
      is_over[index] = sweep.advance({&team_[member], 1}, task_.context) ? 0 : 1;
    } while (is_over[index] == 0 && spent() < limit);
  });
  std::vector<Probe> going;
  for (std::size_t i = 0; i < halves_.size(); ++i) {
    Probe& probe = halves_[i];
    work_ += probe.sweep.work();
    if (parts_.record(probe)) {
      longest_ = std::max(longest_, probe.sweep.steps());
      proved_by_halves_ += tree.volume(probe.parts[0]);
    } else if (is_over[i] == 0) {
      going.push_back(std::move(probe));
    } else {
      if (!probe.sweep.strays().empty()) strays_ = probe.sweep.strays();
      queue_halves(probe);
    }
  }
  halves_ = std::move(going);
  return true;
}

bool Flowpipe::tile_on(double work) {
  if (!features_) {
    work_ += features_.emplace(task_, slots_).work();
    return true;
  }
  const auto cells = static_cast<std::size_t>(cells_);
  if (!tiled_) {
    const std::size_t sources = std::clamp<std::size_t>(cells / 16, 1, Cell::most_sources);
    tiled_.emplace(
        parts_.launch(parts_.open_parts(sources), {patterns_, cells, &*features_, 1, fineness_}));
  }
  if (!run(*tiled_, work)) return true;
  const bool is_crowded = tiled_->sweep.is_crowded();
  // Sets that are thin leave the limit unused, so they get a finer pitch and no more cells.
  const double growth = task_.context.parameters().reach_cell_growth;
  (tiled_->sweep.tiling().has_coarsened() ? cells_ : fineness_) *= growth;
  tiled_.reset();
  return !is_crowded && cells_ < 1e8 && fineness_ < 1e6;
}

// The first of these probes, with each call in one piece, is the plain one.
bool Flowpipe::call_on(double work) {
  const Parameters& parameters = task_.context.parameters();
  if (!called_)
    called_.emplace(
        parts_.launch(parts_.open_parts(1), {.patterns = patterns_, .pieces = pieces_}));
  if (!run(*called_, work)) return true;
  const std::size_t steps = called_->sweep.steps();
  has_branched_ |= called_->sweep.has_branched();
  vain_calls_ = steps > furthest_called_ ? 0 : vain_calls_ + 1;
  furthest_called_ = std::max(furthest_called_, steps);
  called_.reset();
  pieces_ = pieces_ == 1 ? parameters.reach_first_pieces : 4 * pieces_;
  return vain_calls_ < 3 && pieces_ <= parameters.reach_most_pieces;
}

// A join of branches stays coarse however small its part is, and a grid gains little in many
// dimensions. Tiles start late, since they must first sample runs.
void Flowpipe::list_refinements() {
  while (std::ssize(team_) < task_.context.threads())
    team_.push_back(&steppers_.emplace_back(task_, slots_));
  for (StartTree::Node root = 0; root < parts_.tree().roots(); ++root) unprobed_.push_back(root);
  const double minor = task_.context.parameters().reach_minor_share;
  const auto size = static_cast<double>(std::max<std::size_t>(slots_.size(), 1));
  const double tile_share = std::min(std::pow(5 / size, has_branched_ ? 1 : 3), 1.0);
  refinements_ = {{&Flowpipe::halve_on, has_branched_ ? minor : 1},
                  {&Flowpipe::tile_on, tile_share, 10 * work() + 1e3 * std::pow(size, 3)}};
  if (task_.system.networks.empty()) return;
  const bool is_noisy = !task_.system.step.picks.empty();
  refinements_->push_back({&Flowpipe::call_on, has_branched_ || !is_noisy ? minor / 2 : 1});
}

Finding Flowpipe::turn(double work) {
  allowed_ = std::min(allowed_, this->work()) + work;  // A turn that ran over shortens the next.
  strays_.clear();
  while (!parts_.tree().is_all_proved()) {
    const double before = this->work();
    if (before >= allowed_ || (claim_.origin != nullptr && !strays_.empty())) return {};
    if (is_plain()) {
      call_on(allowed_ - before);
      continue;
    }
    if (!refinements_) list_refinements();
    if (refinements_->empty()) return Finding::gave_up("the zonotopes are too coarse");
    // Halves that prove parts earn a greater share.
    const auto next = std::ranges::min_element(*refinements_, {}, [&](const Refinement& each) {
      const bool is_halving = each.go_on == &Flowpipe::halve_on;
      return each.work / (each.share + (is_halving ? 2 * proved_by_halves_ /
                                                         static_cast<double>(parts_.tree().roots())
                                                   : 0));
    });
    const bool goes_on = (this->*next->go_on)(std::min(allowed_ - before, 1e7 + before / 64));
    next->work += this->work() - before + 1e4;
    work_ += 1e4;
    if (!goes_on) refinements_->erase(next);
  }
  return Finding::holds("");
}

}  // namespace provenn::systems
