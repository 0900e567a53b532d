#include "search/tighten.hpp"

#include <algorithm>
#include <numeric>

#include "base/parameters.hpp"
#include "base/team.hpp"
#include "bounds/crown.hpp"
#include "bounds/incremental_bounds.hpp"
#include "bounds/optimised_bounds.hpp"
#include "bounds/triangle_lp.hpp"
#include "device/gpu.hpp"

namespace provenn {
namespace {

constexpr std::size_t units_at_once = 16;

class Tightener {
 public:
  Tightener(const Problem& problem, const Case& start, std::size_t steps, std::size_t threads,
            Deductions& deductions, std::span<const std::uint32_t> assumed)
      : problem_(problem),
        deductions_(deductions),
        assumed_(assumed),
        steps_(steps),
        skeleton_(*start.skeleton) {
    for (std::size_t member = 0; member < threads; ++member)
      tools_.push_back({problem.deductions()});
    problem.goal.list_atoms(start.open, atoms_);
  }

  // Returns false if some unit's bounds become empty. On the whole box, the first layer's are exact
  // already.
  bool run() {
    for (std::size_t first = assumed_.empty() ? skeleton_.end_of_layer(0) : 0;
         first < skeleton_.units().size();) {
      const std::size_t end = skeleton_.end_of_layer(first);
      const bool by_lp =
          assumed_.empty() &&
          TriangleLp::size(skeleton_) < problem_.context.parameters().tighten_lp_tableau &&
          TriangleLp::suits(skeleton_);
      std::vector<std::size_t> units(end - first);
      std::iota(units.begin(), units.end(), first);
      if (!improve(units, in_batches(units, &Tightener::by_crown))) return false;
      std::erase_if(units, [&](std::size_t index) {
        const Unit& unit = skeleton_.units()[index];
        return unit.function == nullptr && !unit.bounds.straddles_zero();
      });
      if (!improve(units, by_lp ? in_batches(units, &Tightener::by_triangles) : by_ascent(units)))
        return false;

      // With a GPU, dropping the stable units takes longer than it saves on the next layer.
      first = end;
      if (end < skeleton_.units().size() &&
          device::Gpu::of(problem_.context).takes(skeleton_.pass_work()))
        continue;
      const std::size_t later = skeleton_.units().size() - end;
      Skeleton compacted;
      incremental_.compact(skeleton_, atoms_, compacted, problem_.context);
      skeleton_ = std::move(compacted);
      first = skeleton_.units().size() - std::min(later, skeleton_.units().size());
    }
    return true;
  }

  Skeleton& skeleton() { return skeleton_; }

 private:
  struct Tools {
    Deductions deductions;
    Crown crown{};
    TriangleLp lp{};
    Lagrangian check{};
  };
  using Units = std::span<const std::size_t>;
  using Method = void (Tightener::*)(Units, std::span<Interval>, Tools&);

  std::size_t threads_for(Units units) const {
    return skeleton_.pass_work() * static_cast<double>(units.size()) < 1e6 ? 1 : tools_.size();
  }

  Box in_batches(Units units, Method method) {
    bounds_.clear();
    for (const Unit& unit : skeleton_.units()) bounds_.push_back(unit.bounds);
    Box found(units.size());
    const std::size_t batches = (units.size() + units_at_once - 1) / units_at_once;
    for_each_index(threads_for(units), batches, [&](std::size_t batch, std::size_t member) {
      problem_.context.check();
      const std::size_t first = batch * units_at_once;
      const std::size_t count = std::min(units_at_once, units.size() - first);
      (this->*method)(units.subspan(first, count), std::span(found).subspan(first, count),
                      tools_[member]);
    });
    return found;
  }

  bool improve(Units units, const Box& found) {
    for (Tools& tools : tools_) {
      deductions_.append(tools.deductions);
      tools.deductions.clear();
    }
    for (std::size_t i = 0; i < units.size(); ++i) {
      const Unit& unit = skeleton_.units()[units[i]];
      const Interval bounds = intersect(unit.bounds, found[i]);
      if (bounds != unit.bounds) deductions_.bounds(unit.origin, bounds);
      if (bounds.empty()) return false;
      skeleton_.tighten(units[i], bounds);
    }
    return true;
  }

  void by_crown(Units units, std::span<Interval> found, Tools& tools) {
    std::vector<Row> rows;
    rows.reserve(units.size());
    for (const std::size_t unit : units) rows.push_back(skeleton_.row(unit));
    tools.crown.enclose(skeleton_, rows);
    for (std::size_t i = 0; i < units.size(); ++i) found[i] = tools.crown.enclosure(i);
  }

  void by_triangles(Units units, std::span<Interval> found, Tools& tools) {
    for (std::size_t i = 0; i < units.size(); ++i) {
      found[i].lower = tools.lp.least(skeleton_, bounds_, units[i], 1, tools.check);
      note(units[i], false, found[i].lower, tools.check, 0, tools);
      found[i].upper = -tools.lp.least(skeleton_, bounds_, units[i], -1, tools.check);
      note(units[i], true, -found[i].upper, tools.check, 0, tools);
    }
  }

  void note(std::size_t unit, bool negated, double least, const Lagrangian& check,
            std::size_t objective, Tools& tools) const {
    const Interval known = skeleton_.units()[unit].bounds;
    if (least <= (negated ? -known : known).lower) return;
    tools.deductions.tighten(skeleton_.units()[unit].origin, negated, least, check, objective);
  }

  Box by_ascent(Units units) {
    const auto note_both = [&](std::size_t unit, Interval found, const Lagrangian& check,
                               std::size_t objective, std::size_t member) {
      note(unit, false, found.lower, check, objective, tools_[member]);
      note(unit, true, -found.upper, check, objective + 1, tools_[member]);
    };
    return optimise_bounds(skeleton_, units, assumed_, steps_, threads_for(units), problem_.context,
                           note_both);
  }

  const Problem& problem_;
  Deductions& deductions_;
  std::span<const std::uint32_t> assumed_;
  std::size_t steps_;
  Skeleton skeleton_;
  std::vector<Tools> tools_;
  IncrementalBounds incremental_;
  std::vector<std::uint32_t> atoms_;
  std::vector<Interval> bounds_;
};

}  // namespace

std::optional<Case> tighten(const Problem& problem, const Case& start, std::size_t steps,
                            std::size_t threads, Deductions& deductions,
                            std::span<const std::uint32_t> assumed) {
  assert(assumed.empty() || !deductions.wanted());
  problem.context.count("tightenings");
  problem.context.check_room(4 * start.skeleton->bytes());
  Tightener tightener(problem, start, steps, threads, deductions, assumed);
  if (!tightener.run()) return std::nullopt;
  return Case{std::make_shared<const Skeleton>(std::move(tightener.skeleton())), start.open};
}

}  // namespace provenn
