#include "search/lp_split.hpp"

#include "base/parameters.hpp"
#include "search/exact_leaf.hpp"
#include "search/frontier.hpp"
#include "search/phase_search.hpp"

namespace provenn {
namespace {

struct LpTask : PhaseCase {
  double priority = 0;

  std::size_t bytes() const { return sizeof(LpTask) + bounds.size() * sizeof(Interval); }
};

class LpSplit final : public Search {
 public:
  LpSplit(const Problem& problem, const Case& start) : Search(problem, start), frontier_(team()) {
    LpTask whole;
    whole.reset(*start.skeleton, start.open);
    whole.record = record();
    frontier_.push(std::move(whole));
  }

  std::string_view name() const override { return "neuron-split"; }
  bool finished() const override { return frontier_.empty(); }

 private:
  class Diver final : public Worker {
   public:
    Diver(LpSplit& search, std::uint64_t seed)
        : search_(search), falsifier_(search.problem(), seed), lp_(search.problem(), falsifier_) {}

    void work() override {
      const Skeleton& skeleton = *search_.start().skeleton;
      const Parameters& parameters = search_.problem().context.parameters();
      while (search_.goes_on()) {
        const std::optional<LpTask> task = search_.frontier_.pop();
        if (!task) return;
        const double length = parameters.lp_dive_passes * skeleton.pass_work() +
                              parameters.lp_dive_share * search_.work_done();
        const auto& outcome = lp_.search(skeleton, skeleton.box(), *task, length);
        lp_.deductions().write(task->record);
        for (const PhaseCase& part : outcome.unfinished) search_.frontier_.push({part, part.share});
        double proved = outcome.proved;
        if (outcome.stalled && decide_stalled_case(search_, *outcome.stalled))
          proved += outcome.stalled->share;
        search_.report(proved, outcome.nodes, outcome.work);
        if (skeleton.units().size() > parameters.lp_units_without_attack)
          falsifier_.attack_in_proportion(outcome.work);
      }
    }

   private:
    LpSplit& search_;
    Falsifier falsifier_;
    PhaseSearch lp_;
  };

  std::unique_ptr<Worker> make_worker(std::uint64_t seed) override {
    return std::make_unique<Diver>(*this, seed);
  }

  Frontier<LpTask> frontier_;
};

}  // namespace

bool decide_stalled_case(Search& search, const PhaseCase& part) {
  const Problem& problem = search.problem();
  if (problem.findings.has_witness()) return false;
  const Skeleton& skeleton = *search.start().skeleton;
  std::vector<Phase> phases;
  for (std::size_t unit = 0; unit < part.bounds.size(); ++unit) {
    const Interval bounds = part.bounds[unit];
    const Unit& whole = skeleton.units()[unit];
    if (is_staircase(whole.function)) {
      if (bounds != whole.bounds)
        phases.push_back({.value = whole.origin, .levels = whole.function->enclose(bounds)});
    } else if (!bounds.straddles_zero() && whole.bounds.straddles_zero()) {
      phases.push_back({whole.origin, bounds.lower >= 0});
    }
  }
  Deductions deductions = problem.deductions();
  const LeafOutcome outcome =
      decide_exactly(problem, skeleton.box(), part.open, deductions, phases);
  deductions.write(part.record);
  search.report(
      0, 0, problem.context.parameters().exact_leaf_passes * problem.root.skeleton->pass_work());
  if (outcome == LeafOutcome::undecided) search.give_up();
  return outcome == LeafOutcome::safe;
}

std::unique_ptr<Search> lp_split(const Problem& problem, const Case& start) {
  return std::make_unique<LpSplit>(problem, start);
}

}  // namespace provenn
