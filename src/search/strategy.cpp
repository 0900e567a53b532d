#include "search/strategy.hpp"

#include <algorithm>
#include <cmath>

#include "base/parameters.hpp"
#include "bounds/refutation.hpp"
#include "device/gpu.hpp"
#include "search/attack_as_run.hpp"
#include "search/input_split.hpp"
#include "search/lp_split.hpp"
#include "search/neuron_split.hpp"
#include "search/point_search.hpp"
#include "search/portfolio.hpp"
#include "search/tighten.hpp"

namespace provenn {
namespace {

double total_width(const Skeleton& skeleton) {
  double sum = 0;
  for (const Unit& unit : skeleton.units()) sum += unit.bounds.width();
  return sum;
}

class Strategy {
 public:
  Strategy(const Problem& problem, Deductions& deductions)
      : problem_(problem),
        context_(problem.context),
        parameters_(context_.parameters()),
        threads_(problem.findings.effort().threads_in(context_)),
        deductions_(deductions),
        falsifier_(problem, problem.new_seed()) {}

  bool run(double share, bool brief) {
    Case root = problem_.root;
    const std::string& wanted = context_.options().method;
    const bool by_lp = !brief && wanted != "input-split" && is_nearly_linear(root);
    if (!by_lp && refute(root)) return conclude(share);
    falsifier_.attack(root, {parameters_.root_attack_starts, parameters_.root_attack_steps});
    if (!brief) attack_as_run(problem_);
    if (problem_.findings.settled()) return true;

    // No box that a jump crosses is ever bounded tightly, so a neuron split then takes turns too.
    const bool jumps = std::ranges::any_of(root.skeleton->units(), is_staircase, &Unit::function);
    const bool by_inputs =
        wanted == "input-split" ||
        (wanted != "neuron-split" && (brief || !jumps) && has_few_inputs(*root.skeleton));
    if (brief) {
      if (!by_inputs) return false;
      const auto search = input_split(problem_, root);
      search->run(parameters_.search_first_turn, 1);
      problem_.findings.credit(search->name());
      return search->finished() && conclude(share, search.get());
    }
    if (auto by_points = jumps && wanted == "auto" ? point_search(problem_) : nullptr) {
      Searches searches = searches_for(root);
      searches.push_back(std::move(by_points));
      race(root, std::move(searches), share, infinity);
    } else if (by_inputs || by_lp) {
      Searches searches;
      searches.push_back((by_lp ? lp_split : input_split)(problem_, root));
      race(root, std::move(searches), share, infinity);
    } else {
      by_neurons(root, share);
    }
    return true;
  }

  bool run_on(std::shared_ptr<const RelaxedNetwork> network, double most_work, double share) {
    Searches searches;
    searches.push_back(neuron_split(problem_, problem_.root, std::move(network)));
    return race(problem_.root, std::move(searches), share, most_work);
  }

 private:
  using Searches = std::vector<std::unique_ptr<Search>>;

  // Records that the case is closed: by a finished search, or else by the steps deduced so far.
  bool conclude(double share, const Search* finished = nullptr) {
    if (finished != nullptr) {
      deductions_.jump(finished->record());
    } else {
      deductions_.closed();
    }
    context_.add_progress(share, 0);
    return true;
  }

  // The two inputs of a band move together, and a small one-hot group takes about as many cuts as
  // one real input. Bounds on differences gain more from narrow boxes than from split neurons.
  bool has_few_inputs(const Skeleton& skeleton) const {
    auto inputs = static_cast<double>(skeleton.inputs());
    if (const RegionShape* shape = skeleton.narrower_shape()) {
      inputs -= static_cast<double>(shape->bands.size());
      for (const RegionShape::Choice& choice : shape->choices) {
        if (choice.inputs.size() == 1) continue;
        inputs += std::max(1.0, std::log2(choice.rows.size()) / 2) -
                  static_cast<double>(choice.inputs.size());
      }
    }
    return inputs <= static_cast<double>(parameters_.few_inputs) *
                         (skeleton.twins().empty() ? 1 : parameters_.twin_inputs_factor);
  }

  // Whether the case is a polytope of many faces with few ReLUs, which an LP fits better than
  // boxes.
  bool is_nearly_linear(const Case& part) const {
    const Skeleton& skeleton = *part.skeleton;
    if (part.open[0] == 0 || skeleton.units().size() > parameters_.lp_split_most_units ||
        problem_.in_float32())
      return false;
    std::vector<std::uint32_t> faces;
    std::vector<std::uint32_t> disjunctions;
    problem_.goal.gather(0, part.open, faces, disjunctions);
    return faces.size() > parameters_.lp_split_least_faces &&
           skeleton.inputs() < parameters_.many_inputs && TriangleLp::suits(skeleton);
  }

  bool refute(Case& part) {
    std::vector<std::uint32_t> atoms;
    problem_.goal.list_atoms(part.open, atoms);
    Box clipped;
    const bool had_planted = problem_.has_planted(part);
    const bool is_refuted = Refuter(problem_.goal, context_, deductions_)
                                .refute(*part.skeleton, atoms, part.open, clipped);
    Problem::expect_kept(!had_planted || (!is_refuted && problem_.has_planted(part)),
                         "the root's bounds");
    return is_refuted;
  }

  // Tighter bounds cost as much as thousands of nodes, and shrink the tree by more than that on a
  // deep network. So the search starts over after each round of tightening, which is put off until
  // searching has cost a good part of it.
  void by_neurons(Case root, double share) {
    const int attacks = problem_.was_split_on_tensors ? 0 : 2;
    for (int round = 0; round < attacks && !problem_.findings.settled(); ++round) {
      falsifier_.attack(root, {parameters_.split_attack_starts, parameters_.split_attack_steps});
    }
    const double first_patience =
        problem_.was_split_on_tensors ? 0 : parameters_.tighten_first_patience;
    struct Round {
      double patience;
      std::size_t steps;
    };
    for (const auto [patience, steps] :
         {Round{first_patience, parameters_.tighten_first_steps},
          Round{parameters_.tighten_second_patience, parameters_.tighten_second_steps}}) {
      const Skeleton& skeleton = *root.skeleton;
      if (skeleton.blocks().size() < 2) break;
      const double cost = cost_of_tightening(skeleton, steps);
      if (patience > 0 && race(root, searches_for(root), share, patience * cost)) return;
      if (!narrow(root, steps, share)) return;
    }
    const bool may_assume = !deductions_.wanted() && root.skeleton->blocks().size() > 1 &&
                            root.skeleton->inputs() >= parameters_.many_inputs;
    if (may_assume) {
      by_cases(std::move(root), share);
    } else {
      race(root, searches_for(root), share, infinity);
    }
  }

  // What stays open is taken one case at a time, since the atoms of a case make for tighter bounds.
  void by_cases(Case whole, double whole_share) {
    std::vector<std::pair<Case, double>> cases{{std::move(whole), whole_share}};
    while (!cases.empty() && !problem_.findings.settled()) {
      auto [part, share] = std::move(cases.back());
      cases.pop_back();
      const double cost = cost_of_tightening(*part.skeleton, parameters_.tighten_case_steps);
      if (race(part, searches_for(part), share, parameters_.tighten_case_patience * cost)) continue;
      std::vector<std::uint32_t> atoms;
      std::vector<std::uint32_t> disjunctions;
      problem_.goal.gather(0, part.open, atoms, disjunctions);
      if (disjunctions.empty()) {
        under_atoms(std::move(part), std::move(atoms), share);
        continue;
      }
      Case other = part;
      problem_.goal.share_cases(disjunctions.front(), part.open, other.open);
      cases.emplace_back(std::move(other), share / 2);
      cases.emplace_back(std::move(part), share / 2);
    }
  }

  // Tighter bounds on the units raise those of the atoms, which lets the next round tighten more.
  void under_atoms(Case part, std::vector<std::uint32_t> atoms, double share) {
    std::ranges::sort(atoms);
    atoms.erase(std::unique(atoms.begin(), atoms.end()), atoms.end());
    problem_.context.count("tightened_cases");
    for (double before = infinity;
         total_width(*part.skeleton) < (1 - parameters_.tighten_case_gain) * before;) {
      before = total_width(*part.skeleton);
      if (!narrow(part, parameters_.tighten_case_steps, share, atoms)) return;
      if (problem_.findings.settled()) return;
    }
    race(part, searches_for(part), share, infinity);
  }

  double cost_of_tightening(const Skeleton& skeleton, std::size_t steps) const {
    const double cost = skeleton.pass_work() * static_cast<double>(steps * skeleton.units().size());
    return device::Gpu::of(context_).takes(skeleton.pass_work()) ? cost / parameters_.gpu_advantage
                                                                 : cost;
  }

  // Tightens the bounds of a case. Returns false if that has closed it.
  bool narrow(Case& part, std::size_t steps, double share,
              std::span<const std::uint32_t> assumed = {}) {
    const double cost = cost_of_tightening(*part.skeleton, steps);
    std::optional<Case> tightened = tighten(problem_, part, steps, threads_, deductions_, assumed);
    Problem::expect_kept(
        !problem_.has_planted(part) || (tightened && problem_.has_planted(*tightened)),
        "tightening");
    if (!tightened || refute(*tightened)) {
      conclude(share);
      return false;
    }
    problem_.findings.spend(cost);
    part = *tightened;
    return true;
  }

  // An LP learns a ball or a one-hot group plane by plane, where an ascent minimises over it at
  // once. The same goes for the planes of twins.
  bool is_small_for_lp(const Skeleton& skeleton) const {
    const RegionShape* shape = skeleton.narrower_shape();
    const bool has_planes =
        !skeleton.twins().empty() ||
        (shape != nullptr && (!shape->balls.empty() || !shape->choices.empty()));
    return TriangleLp::size(skeleton) < parameters_.lp_split_tableau &&
           (!has_planes || skeleton.units().size() <= parameters_.lp_split_shaped_units);
  }

  Searches searches_for(const Case& part) const {
    const Skeleton& skeleton = *part.skeleton;
    Searches searches;
    searches.push_back(is_small_for_lp(skeleton) && TriangleLp::suits(skeleton)
                           ? lp_split(problem_, part)
                           : neuron_split(problem_, part, relax_skeleton(skeleton)));
    if (context_.options().method != "neuron-split" &&
        skeleton.inputs() < parameters_.many_inputs) {
      searches.push_back(input_split(problem_, part));
    }
    return searches;
  }

  // Gives the searches turns until one finishes, or `most_work` is done. If all give up, halving
  // the inputs takes over, which never does but needs a skeleton.
  bool race(const Case& part, Searches searches, double share, double most_work) {
    const double pass = part.skeleton ? part.skeleton->pass_work() : problem_.tensors->graph.work();
    const double longest_turn =
        std::max(parameters_.search_longest_turn, parameters_.search_longest_passes * pass);
    Portfolio<std::unique_ptr<Search>> portfolio(
        {.first_turn = parameters_.search_first_turn,
         .growth = 1.5,
         .longest_turn = longest_turn,
         .leader_advantage = parameters_.search_leader_advantage});
    bool is_alone = searches.size() == 1;
    for (auto& search : searches) portfolio.add(std::move(search));
    double reported = 0;
    for (double done = 0; done < most_work;) {
      if (problem_.findings.settled()) return true;
      portfolio.drop_if([](const auto& search) { return search->gave_up(); });
      if (portfolio.empty() && !part.skeleton) break;
      if (portfolio.empty()) {
        portfolio.add(input_split(problem_, part));
        is_alone = false;
      }

      const auto [search, turn] = portfolio.next();
      Search& next = *search;
      const double before = next.work_done();
      if (done < parameters_.search_first_turn) {
        next.run(std::min(turn, most_work - done), 1);
      } else if (is_alone && threads_ > 1) {
        // At the end of a turn all threads would wait for the slowest, and here for nothing.
        const double proved = next.proved();
        next.run(most_work - done, threads_, share);
        reported += share * (next.proved() - proved);
      } else {
        next.run(std::min(turn, most_work - done), threads_);
      }
      done += next.work_done() - before;
      portfolio.report(search, next.work_done(), next.proved());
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
  const Parameters& parameters_;
  std::size_t threads_;
  Deductions& deductions_;
  Falsifier falsifier_;
};

}  // namespace

bool solve_by_neurons(const Problem& problem, std::shared_ptr<const RelaxedNetwork> network,
                      double most_work, double share, Deductions& deductions) {
  return Strategy(problem, deductions).run_on(std::move(network), most_work, share);
}

bool solve(const Problem& problem, double share, bool brief, Deductions& deductions) {
  return Strategy(problem, deductions).run(share, brief);
}

}  // namespace provenn
