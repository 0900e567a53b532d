#include "search/strategy.hpp"

#include <algorithm>
#include <cmath>

#include "bounds/ascent.hpp"
#include "bounds/refutation.hpp"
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
  Strategy(const Problem& problem, std::string_view& method)
      : problem_(problem),
        context_(problem.context),
        threads_(context_.threads()),
        method_(method),
        hunter_(problem, problem.new_seed()) {}

  bool run(double share, bool brief) {
    Case root = problem_.root;
    if (refute(root)) return conclude(share);
    hunter_.attack(root, {.starts = 16, .steps = 12});
    if (problem_.findings.settled()) return true;

    const std::string& wanted = context_.options().method;
    const bool by_inputs =
        wanted == "input-split" || (wanted == "auto" && root.skeleton->inputs() <= few_inputs);
    if (brief) {
      if (!by_inputs) return false;
      const auto search = input_split(problem_, root);
      search->run(little_work, 1);
      method_ = search->name();
      return search->finished() && conclude(share);
    }
    if (by_inputs) {
      Searches searches;
      searches.push_back(input_split(problem_, root));
      race(root, searches, share, infinity);
    } else {
      by_neurons(root, share);
    }
    return true;
  }

 private:
  using Searches = std::vector<std::unique_ptr<Search>>;

  bool conclude(double share) {
    context_.add_progress(share, 0);
    return true;
  }

  bool refute(Case& part) {
    std::vector<std::uint32_t> atoms;
    problem_.goal.list_atoms(part.open, atoms);
    Box clipped;
    Refuter refuter(problem_.goal);
    const bool refuted = refuter.refute(*part.skeleton, atoms, part.open, clipped);
    if (0)
      fprintf(stderr, "t=%.2f d=%zu U=%zu weights=%g blocks=%zu atoms=%zu bound=%g\n",
              context_.seconds(), part.skeleton->inputs(), part.skeleton->units().size(),
              part.skeleton->pass_work(), part.skeleton->blocks().size(), atoms.size(),
              refuted ? 1 : refuter.weakest().bound);
    return refuted;
  }

  void by_neurons(Case root, double share) {
    for (int round = 0; round < 2 && !problem_.findings.settled(); ++round) {
      hunter_.attack(root, {.starts = 24, .steps = 40});
    }
    double work = 0;
    {
      Searches searches = enter(root);
      if (race(root, searches, share,
               0.1 * root.skeleton->pass_work() * 40 * root.skeleton->units().size()))
        return;
    }
    auto tightened = tighten(problem_, root, {.steps = 10}, threads_, work);
    if (!tightened || refute(*tightened)) {
      conclude(share);
      return;
    }
    root = *tightened;
    if (0 == 0) {
      Searches searches = enter(root);
      race(root, searches, share, infinity);
      return;
    }
    std::vector<Case> cases = take_apart(root);
    for (Case& part : cases) {
      for (int round = 0; !problem_.findings.settled(); ++round) {
        Searches searches = enter(part);
        const double cost = part.skeleton->pass_work() * 2 * 12 * part.skeleton->units().size();
        if (race(part, searches, share / cases.size(), round >= 0 ? infinity : 0.5 * cost)) break;
        tightened = tighten(problem_, part, {.steps = 12, .assumes_goal = true}, threads_, work);
        if (!tightened || refute(*tightened)) break;
        part = *tightened;
      }
    }
  }

  // The cases of a lone disjunction.
  std::vector<Case> take_apart(const Case& whole) const {
    std::vector<std::uint32_t> atoms;
    std::vector<std::uint32_t> disjunctions;
    problem_.goal.gather(0, whole.open, atoms, disjunctions);
    if (disjunctions.size() != 1) return {whole};
    std::vector<Case> cases;
    problem_.goal.for_open_children(disjunctions.front(), whole.open, [&](std::size_t chosen) {
      Case& part = cases.emplace_back(whole);
      problem_.goal.for_open_children(disjunctions.front(), whole.open, [&](std::size_t child) {
        part.open[child] = static_cast<std::uint8_t>(child == chosen);
      });
    });
    return cases;
  }

  Searches enter(const Case& part) const {
    const Skeleton& skeleton = *part.skeleton;
    Searches searches;
    const bool small = static_cast<double>(skeleton.units().size() * skeleton.variables()) < 5e4;
    searches.push_back(small && TriangleLp::suits(skeleton) ? lp_split(problem_, part)
                                                            : neuron_split(problem_, part));
    if (context_.options().method == "auto" && skeleton.inputs() < many_inputs) {
      searches.push_back(input_split(problem_, part));
    }
    return searches;
  }

  // Gives the searches turns until one finishes, or `most_work` is done. The one that proves
  // fastest gets most of the work.
  bool race(const Case& part, Searches& searches, double share, double most_work) {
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
      method_ = next.name();

      if (next.finished() && !next.gave_up()) return conclude(share - reported);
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
  std::string_view& method_;
  Hunter hunter_;
};

}  // namespace

bool solve(const Problem& problem, double share, bool brief, std::string_view& method) {
  return Strategy(problem, method).run(share, brief);
}

}  // namespace provenn
