#include "search/lp_split.hpp"

#include "base/parameters.hpp"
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

std::unique_ptr<Search> lp_split(const Problem& problem, const Case& start) {
  return std::make_unique<LpSplit>(problem, start);
}

}  // namespace provenn
