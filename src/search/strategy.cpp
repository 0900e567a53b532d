#include "search/strategy.hpp"

#include <algorithm>
#include <cmath>

#include "bounds/refutation.hpp"
#include "search/attack_as_run.hpp"
#include "search/input_split.hpp"
#include "search/lp_split.hpp"
#include "search/neuron_split.hpp"
#include "search/tighten.hpp"

namespace provenn {
namespace {

// Up to this many free inputs, halving them wins; from the second on, it is hopeless.
constexpr std::size_t few_inputs = 8;
constexpr std::size_t many_inputs = 100;
// Starting threads costs as much as this.
constexpr double little_work = 2e7;

class Strategy {
 public:
  Strategy(const Problem& problem, Deductions& deductions)
      : problem_(problem),
        context_(problem.context),
        threads_(problem.findings.effort().threads_in(context_)),
        deductions_(deductions),
        hunter_(problem, problem.new_seed()) {}

  bool run(double share, bool brief) {
    Case root = problem_.root;
    const std::string& wanted = context_.options().method;
    const bool by_lp = !brief && wanted != "input-split" && is_nearly_linear(root);
    if (!by_lp && refute(root)) return conclude(share);
    hunter_.attack(root, {.starts = 16, .steps = 12});
    if (!brief) attack_as_run(problem_);
    if (problem_.findings.settled()) return true;

    const bool by_inputs = wanted == "input-split" ||
                           (wanted != "neuron-split" && root.skeleton->inputs() <= few_inputs);
    if (brief) {
      if (!by_inputs) return false;
      const auto search = input_split(problem_, root);
      search->run(little_work, 1);
      problem_.findings.credit(search->name());
      return search->finished() && conclude(share, search.get());
    }
    if (by_inputs || by_lp) {
      Searches searches;
      searches.push_back((by_lp ? lp_split : input_split)(problem_, root));
      race(root, std::move(searches), share, infinity);
    } else {
      by_neurons(root, share);
    }
    return true;
  }

 private:
  using Searches = std::vector<std::unique_ptr<Search>>;

  // By a search, or else by what has been deduced.
  bool conclude(double share, const Search* finished = nullptr) {
    if (finished != nullptr) {
      deductions_.jump(finished->record());
    } else {
      deductions_.closed();
    }
    context_.add_progress(share, 0);
    return true;
  }

  // A polytope of many faces, with few ReLUs on it: boxes fit it badly, and an LP exactly.
  bool is_nearly_linear(const Case& part) const {
    const Skeleton& skeleton = *part.skeleton;
    if (part.open[0] == 0 || skeleton.units().size() > 20 || problem_.in_float32()) return false;
    std::vector<std::uint32_t> faces;
    std::vector<std::uint32_t> disjunctions;
    problem_.goal.gather(0, part.open, faces, disjunctions);
    return faces.size() > 32 && skeleton.inputs() < many_inputs && TriangleLp::suits(skeleton);
  }

  bool refute(Case& part) {
    std::vector<std::uint32_t> atoms;
    problem_.goal.list_atoms(part.open, atoms);
    Box clipped;
    return Refuter(problem_.goal, context_, deductions_)
        .refute(*part.skeleton, atoms, part.open, clipped);
  }

  // Tighter bounds cost as much as thousands of nodes, and shrink the tree by more than that on a
  // deep network. So the search starts over after each round of tightening, which is put off until
  // searching has cost a good part of it.
  void by_neurons(Case root, double share) {
    for (int round = 0; round < 2 && !problem_.findings.settled(); ++round) {
      hunter_.attack(root, {.starts = 24, .steps = 40});
    }
    struct Round {
      double patience;
      std::size_t steps;
    };
    for (const auto [patience, steps] : {Round{0.3, 10}, Round{3, 40}}) {
      const Skeleton& skeleton = *root.skeleton;
      if (skeleton.blocks().size() < 2) break;
      const double cost =
          skeleton.pass_work() * static_cast<double>(steps * skeleton.units().size());
      if (race(root, enter(root), share, patience * cost)) return;
      std::optional<Case> tightened = tighten(problem_, root, steps, threads_, deductions_);
      if (!tightened || refute(*tightened)) {
        conclude(share);
        return;
      }
      problem_.findings.spend(cost);
      root = *tightened;
    }
    race(root, enter(root), share, infinity);
  }

  Searches enter(const Case& part) const {
    const Skeleton& skeleton = *part.skeleton;
    Searches searches;
    const bool small = TriangleLp::size(skeleton) < 5e4;
    searches.push_back(small && TriangleLp::suits(skeleton) ? lp_split(problem_, part)
                                                            : neuron_split(problem_, part));
    if (context_.options().method != "neuron-split" && skeleton.inputs() < many_inputs) {
      searches.push_back(input_split(problem_, part));
    }
    return searches;
  }

  // Gives the searches turns until one finishes, or `most_work` is done. The one that proves
  // fastest gets most of the work.
  bool race(const Case& part, Searches searches, double share, double most_work) {
    double reported = 0;
    for (double done = 0; done < most_work;) {
      if (problem_.findings.settled()) return true;
      std::erase_if(searches, [](const auto& search) { return search->gave_up(); });
      if (searches.empty()) searches.push_back(input_split(problem_, part));

      const auto pace = [](const auto& search) {
        return search->proved() / (search->work_done() + 1);
      };
      const Search* leader = std::ranges::max_element(searches, {}, pace)->get();
      Search& next = **std::ranges::min_element(searches, {}, [&](const auto& search) {
        return search->work_done() * (search.get() == leader ? 1 : 8);
      });
      const double before = next.work_done();
      const double turn = std::min(little_work + before / 2, 2e9);
      next.run(std::min(turn, most_work - done), done < little_work ? 1 : threads_);
      done += next.work_done() - before;
      problem_.findings.credit(next.name());

      if (next.finished() && !next.gave_up()) return conclude(share - reported, &next);
      const double more = std::max(0.0, share * next.proved() - reported);
      context_.add_progress(more, 0);
      reported += more;
    }
    context_.add_progress(-reported, 0);
    return false;
  }

  const Problem& problem_;
  Context& context_;
  std::size_t threads_;
  Deductions& deductions_;
  Hunter hunter_;
};

}  // namespace

// The root costs a pass for each neuron of a dense layer, and these attacks as much as a hundred
// passes. A convolution's neurons are cheap, since each sees a small part of the network.
void scout(Problem& problem) {
  std::size_t dense_neurons = 0;
  for (const Node& node : problem.query.graph->nodes()) {
    if (node.operation == Operation::linear && node.size >= 100) dense_neurons += node.size;
  }
  if (problem.free.size() < many_inputs || dense_neurons < 500 || problem.in_float32()) return;
  std::optional<Condensed> crude = problem.condense_crudely();
  if (!crude) return;
  problem.root = {std::make_shared<const Skeleton>(std::move(crude->skeleton)),
                  problem.goal.open_within(crude->ranges)};
  if (problem.root.open[0] == 0) return;
  Hunter(problem, problem.new_seed()).attack(problem.root, {.starts = 8, .steps = 5});
}

bool solve(const Problem& problem, double share, bool brief, Deductions& deductions) {
  return Strategy(problem, deductions).run(share, brief);
}

}  // namespace provenn
