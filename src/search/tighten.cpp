#include "search/tighten.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>

#include "bounds/ascent.hpp"
#include "bounds/narrow.hpp"
#include "search/team.hpp"

namespace provenn {
namespace {

constexpr std::size_t units_at_once = Ascent::lanes / 2;

bool is_stable(const Unit& unit, Interval bounds) {
  return unit.function == nullptr && (bounds.lower >= 0 || bounds.upper <= 0);
}

// The end of the run of units, from `first` on, of which none reads another.
std::size_t end_of_layer(const Skeleton& skeleton, std::size_t first) {
  for (const Block& block : skeleton.blocks()) {
    const auto columns = skeleton.columns(block);
    if (block.first_unit > first && !columns.empty() &&
        columns.back() >= skeleton.inputs() + first) {
      return block.first_unit;
    }
  }
  return skeleton.units().size();
}

class Tightener {
 public:
  Tightener(const Problem& problem, const Case& start, Tightening how, std::size_t threads)
      : problem_(problem),
        how_(how),
        threads_(threads),
        skeleton_(*start.skeleton),
        tools_(threads) {
    problem.goal.list_atoms(start.open, atoms_);
    if (!how.assumes_goal) return;
    std::vector<std::uint32_t> disjunctions;
    problem.goal.gather(0, start.open, assumed_, disjunctions);
  }

  bool run() {
    for (std::size_t first = 0; first < skeleton_.units().size();) {
      const std::size_t end = end_of_layer(skeleton_, first);
      std::vector<std::size_t> units(end - first);
      std::iota(units.begin(), units.end(), first);
      if (first > 0 && !improve(units, &Tightener::by_crown)) return false;
      std::erase_if(units, [&](std::size_t unit) {
        return is_stable(skeleton_.units()[unit], skeleton_.units()[unit].bounds);
      });
      if (first > 0 || !assumed_.empty()) {
        sketch_.emplace(skeleton_);
        if (!assumed_.empty()) study_goal();
        if (!improve(units, &Tightener::by_ascent)) return false;
      }
      const std::size_t later = skeleton_.units().size() - end;
      Skeleton compacted;
      narrower_.compact(skeleton_, atoms_, compacted, problem_.context);
      skeleton_ = std::move(compacted);
      first = skeleton_.units().size() - later;
    }
    return true;
  }

  Skeleton& skeleton() { return skeleton_; }
  double work() const { return work_; }

 private:
  struct Tools {
    Crown crown;
    Ascent ascent;
    Lagrangian check;
  };
  using Units = std::span<const std::size_t>;
  using Method = void (Tightener::*)(Units, std::span<Interval>, Tools&);

  bool improve(Units units, Method method) {
    bounds_.clear();
    for (const Unit& unit : skeleton_.units()) bounds_.push_back(unit.bounds);
    std::vector<Interval> found(units.size());
    const std::size_t batches = (units.size() + units_at_once - 1) / units_at_once;
    const bool small = skeleton_.pass_work() * static_cast<double>(units.size()) < 1e6;
    for_each_index(small ? 1 : threads_, batches, [&](std::size_t batch, std::size_t member) {
      problem_.context.check();
      const std::size_t first = batch * units_at_once;
      const std::size_t count = std::min(units_at_once, units.size() - first);
      (this->*method)(units.subspan(first, count), std::span(found).subspan(first, count),
                      tools_[member]);
    });
    for (std::size_t i = 0; i < units.size(); ++i) {
      const Interval bounds = intersect(bounds_[units[i]], found[i]);
      if (bounds.empty()) return false;
      skeleton_.tighten(units[i], bounds);
    }
    return true;
  }

  void by_crown(Units units, std::span<Interval> found, Tools& tools) {
    std::vector<Row> rows;
    for (const std::size_t unit : units) rows.push_back(skeleton_.row(unit));
    tools.crown.enclose(skeleton_, rows);
    for (std::size_t i = 0; i < units.size(); ++i) found[i] = tools.crown.enclosure(i);
  }

  // The slopes and multipliers that suit the goal alone are where every unit's ascent starts.
  void study_goal() {
    Ascent& ascent = tools_.front().ascent;
    ascent.start(*sketch_, 1, assumed_, skeleton_.units().size());
    for (std::size_t k = 0; k < assumed_.size(); ++k) {
      ascent.assume(0, k, 1 / static_cast<float>(assumed_.size()));
    }
    ascent.run({.steps = 20, .rate = 0.4F}, problem_.context);
    goal_alphas_.clear();
    goal_pis_.clear();
    double reach = 0;
    for (Variable j = 0; j < skeleton_.inputs(); ++j) {
      reach += std::abs(ascent.coefficient(j, 0)) * skeleton_.range(j).width();
    }
    for (std::size_t unit = 0; unit < skeleton_.units().size(); ++unit) {
      goal_alphas_.push_back(ascent.alpha(unit, 0));
    }
    for (std::size_t k = 0; k < assumed_.size(); ++k) {
      goal_pis_.push_back(reach > 0 ? (ascent.pi(k, 0) + 0.01) / reach : 0);
    }
  }

  void by_ascent(Units units, std::span<Interval> found, Tools& tools) {
    Ascent& ascent = tools.ascent;
    const std::size_t used = 2 * units.size();
    ascent.start(*sketch_, used, assumed_, assumed_.empty() ? units.back() + 1 : bounds_.size());
    std::array<std::size_t, Ascent::lanes> lanes{};
    for (std::size_t lane = 0; lane < used; ++lane) {
      lanes[lane] = lane;
      const std::size_t unit = units[lane / 2];
      ascent.set_objective(lane, unit, lane % 2 == 0 ? 1 : -1);
      for (std::size_t k = 0; k < assumed_.size(); ++k) {
        ascent.assume(lane, k, static_cast<float>(0.5 * goal_pis_[k] * bounds_[unit].width()));
      }
      for (std::size_t other = 0; other < goal_alphas_.size(); ++other) {
        ascent.alpha(other, lane) = goal_alphas_[other];
      }
    }
    ascent.run({.steps = how_.steps, .rate = static_cast<float>(assumed_.empty() ? 0.5 : 0.3)},
               problem_.context);
    work_ += ascent.work();
    ascent.propose(std::span(lanes).first(used), tools.check);
    for (std::size_t i = 0; i < units.size(); ++i) {
      found[i] = {tools.check.bound(2 * i, skeleton_.box(), bounds_),
                  -tools.check.bound(2 * i + 1, skeleton_.box(), bounds_)};
    }
  }

  const Problem& problem_;
  Tightening how_;
  std::size_t threads_;
  Skeleton skeleton_;
  std::optional<Sketch> sketch_;
  std::vector<Tools> tools_;
  Narrower narrower_;
  std::vector<std::uint32_t> atoms_;
  std::vector<std::uint32_t> assumed_;
  std::vector<Interval> bounds_;
  std::vector<float> goal_alphas_;
  std::vector<double> goal_pis_;  // For a unit of width 1.
  std::atomic<double> work_ = 0;
};

}  // namespace

std::optional<Case> tighten(const Problem& problem, const Case& start, Tightening how,
                            std::size_t threads, double& work) {
  problem.context.count("tightenings");
  problem.context.check_room(4 * start.skeleton->bytes());
  Tightener tightener(problem, start, how, threads);
  const bool possible = tightener.run();
  work += tightener.work();
  if (!possible) return std::nullopt;
  return Case{std::make_shared<const Skeleton>(std::move(tightener.skeleton())), start.open};
}

}  // namespace provenn
