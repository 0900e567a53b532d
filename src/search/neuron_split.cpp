#include "search/neuron_split.hpp"

#include <algorithm>
#include <cmath>

#include "base/parameters.hpp"
#include "bounds/optimiser.hpp"
#include "search/frontier.hpp"
#include "search/lp_split.hpp"

namespace provenn {
namespace {

// A subproblem, with the multipliers that its children start from.
struct NeuronBranch {
  std::vector<Split> splits;
  Goal::Open open;
  double share = 1;
  double bound = 0;  // An estimate.
  // How far an ascent's estimate was above the rigorous bound when that was last checked. An ascent
  // on a skeleton or on a GPU knows nothing of the remainders of products.
  double optimism = 0;
  double priority = 0;
  std::vector<std::uint8_t> alphas;        // In 255ths.
  std::vector<float> pis;                  // As an ascent takes them.
  std::vector<SplitCandidate> candidates;  // Units to try splitting, the most promising first.
  RecordId record = 0;

  Ascent::Lane lane(const Split* trial = nullptr) const { return {alphas, pis, splits, trial}; }
  std::size_t bytes() const {
    return sizeof(NeuronBranch) + splits.size() * sizeof(Split) + alphas.size() + open.size();
  }
};

std::vector<std::uint32_t> open_atoms(const Goal& goal, const Goal::Open& open) {
  std::vector<std::uint32_t> atoms;
  goal.list_atoms(open, atoms);
  return atoms;
}

class NeuronSplit final : public Search {
 public:
  NeuronSplit(const Problem& problem, const Case& start,
              std::shared_ptr<const RelaxedNetwork> network)
      : Search(problem, start),
        network_(std::move(network)),
        atoms_(open_atoms(problem.goal, start.open)),
        ascent_{*network_, atoms_, network_->units.size(),
                problem.findings.effort().threads_in(problem.context), problem.context},
        frontier_(team()) {
    frontier_.push({.splits = {},
                    .open = start.open,
                    .alphas = {},
                    .pis = {},
                    .candidates = {},
                    .record = record()});
  }

  std::string_view name() const override { return "neuron-split"; }
  bool finished() const override { return frontier_.empty(); }

 private:
  class Brancher;
  std::unique_ptr<Worker> make_worker(std::uint64_t seed) override;

  std::shared_ptr<const RelaxedNetwork> network_;
  std::vector<std::uint32_t> atoms_;
  SharedAscent ascent_;
  Frontier<NeuronBranch> frontier_;
};

class NeuronSplit::Brancher final : public Worker {
 public:
  Brancher(NeuronSplit& search, std::uint64_t seed)
      : search_(search),
        problem_(search.problem()),
        parameters_(problem_.context.parameters()),
        network_(*search.network_),
        skeleton_(search.start().skeleton.get()),
        optimiser_(search.ascent_),
        deductions_(problem_.deductions()),
        falsifier_(problem_, seed),
        lp_(problem_, falsifier_) {
    for (const Unit& unit : network_.units) phases_.bounds.push_back(unit.bounds);
    falsifier_.earn_first_attack();
  }

  void work() override {
    while (search_.goes_on()) {
      parents_.clear();
      children_.clear();
      work_ = proved_ = 0;
      take_branches();
      if (parents_.empty() && children_.empty() && work_ == 0) return;
      look_ahead();
      bound_children();
      search_.report(proved_, children_.size(), work_);
      falsifier_.attack_in_proportion(work_);
    }
  }

 private:
  // A batch for a GPU is large, and takes only a share of a small frontier so that other threads
  // have theirs to certify meanwhile. It shrinks as the open nodes fill the memory.
  void take_branches() {
    const Frontier<NeuronBranch>& frontier = search_.frontier_;
    const bool is_tight = optimiser_.capacity() > RelaxedNetwork::lanes &&
                          !problem_.context.has_room(parameters_.split_wide_bytes / 2);
    const double room = is_tight ? 0
                                 : std::min(1.0, parameters_.split_wide_bytes /
                                                     static_cast<double>(frontier.bytes() + 1));
    const auto widest =
        static_cast<std::size_t>(std::pow(room, 4) * static_cast<double>(optimiser_.capacity()));
    const std::size_t lanes =
        std::max(RelaxedNetwork::lanes,
                 std::min(widest, frontier.size() / parameters_.split_frontier_parts * 2));
    while (children_.size() + 2 * parents_.size() + 2 <= lanes) {
      search_.frontier_.pop((lanes - children_.size()) / 2 - parents_.size(), taken_);
      if (taken_.empty()) return;
      for (NeuronBranch& branch : taken_) sort_out(std::move(branch));
    }
  }

  // Disjunctions are taken apart first, since the bounds can use only atoms that must hold.
  void sort_out(NeuronBranch branch) {
    gather(branch);
    if (disjunctions_.size() == 1 || (!disjunctions_.empty() && !branch.alphas.empty())) {
      branch.share /= 2;
      branch.alphas.clear();
      branch.priority = -infinity;
      NeuronBranch other = branch;
      problem_.goal.share_cases(disjunctions_.front(), branch.open, other.open);
      deductions_.split_cases(disjunctions_.front(), branch.open);
      const RecordId record = std::exchange(branch.record, deductions_.postpone());
      other.record = deductions_.postpone();
      deductions_.write(record);
      search_.frontier_.push(std::move(branch));
      search_.frontier_.push(std::move(other));
    } else if (branch.alphas.empty()) {
      const auto& atoms = search_.atoms_;
      branch.pis.assign(atoms.size(), -1);
      for (const std::uint32_t atom : forced_) {
        branch.pis[std::ranges::lower_bound(atoms, atom) - atoms.begin()] =
            1 / static_cast<float>(forced_.size());
      }
      children_.push_back(std::move(branch));
    } else if (branch.candidates.empty()) {
      finish_by_lp(branch);
    } else {
      parents_.push_back(std::move(branch));
    }
  }

  void gather(const NeuronBranch& branch) {
    forced_.clear();
    disjunctions_.clear();
    problem_.goal.gather(0, branch.open, forced_, disjunctions_);
  }

  const PhaseCase& phases_of(const NeuronBranch& branch) {
    phases_.open = branch.open;
    phases_.record = branch.record;
    for (const std::uint32_t unit : narrowed_) phases_.bounds[unit] = network_.units[unit].bounds;
    narrowed_.clear();
    for (const Split& split : branch.splits) {
      phases_.bounds[split.constraint.unit] = split.bounds;
      narrowed_.push_back(split.constraint.unit);
    }
    return phases_;
  }

  void finish_by_lp(const NeuronBranch& branch) {
    work_ += 1;
    if (skeleton_ == nullptr || !TriangleLp::suits(*skeleton_)) {
      search_.give_up();
      return;
    }
    std::vector<PhaseCase> parts{phases_of(branch)};
    while (!parts.empty() && !problem_.findings.settled()) {
      const PhaseCase part = std::move(parts.back());
      parts.pop_back();
      const auto& outcome = lp_.search(*skeleton_, network_.box, part, infinity);
      lp_.deductions().write(part.record);
      work_ += outcome.work;
      parts.insert(parts.end(), outcome.unfinished.begin(), outcome.unfinished.end());
      if (outcome.stalled) decide_stalled_case(search_, *outcome.stalled);
    }
    proved_ += branch.share;
  }

  Split half_of(const NeuronBranch& branch, const SplitCandidate& candidate,
                bool lower_half) const {
    const std::uint32_t unit = candidate.unit;
    Interval bounds = network_.units[unit].bounds;
    for (const Split& split : branch.splits) {
      if (split.constraint.unit == unit) bounds = split.bounds;
    }
    const Function* function = network_.units[unit].function;
    if (is_staircase(function)) {
      const JumpCut cut = cut_at_jump(*function, bounds, bounds.middle()).value();
      bounds = lower_half ? cut.below : cut.above;
    } else {
      (lower_half ? bounds.upper : bounds.lower) = function == nullptr ? 0 : bounds.middle();
    }
    const UnitLines lines = lines_of(function, bounds);
    const LineFamily& line = candidate.coefficient > 0 ? lines.lower : lines.upper;
    const float slope = line.slope_at(static_cast<float>(branch.alphas[unit]) / 255);
    // β starts halfway to the one that would repeat the parent's bound.
    const float beta = 0.5F * (candidate.multiplier - candidate.coefficient * slope);
    return {{unit, static_cast<float>(bounds.lower), static_cast<float>(bounds.upper), beta},
            bounds,
            lines};
  }

  static float enough_for(std::span<const NeuronBranch> branches) {
    double most = 0;
    for (const NeuronBranch& branch : branches) most = std::max(most, branch.optimism);
    return static_cast<float>(most);
  }

  // Bounds both halves for each candidate with a few steps, and keeps the pair that gains most.
  void look_ahead() {
    struct Trial {
      const NeuronBranch* parent;
      std::array<Split, 2> halves;
      double score = 1;
    };
    std::vector<Trial> trials;
    for (const NeuronBranch& parent : parents_) {
      for (const SplitCandidate& unit : parent.candidates) {
        trials.push_back({&parent, {half_of(parent, unit, true), half_of(parent, unit, false)}});
      }
    }
    lanes_.clear();
    for (const Trial& trial : trials) {
      for (const Split& half : trial.halves) lanes_.push_back(trial.parent->lane(&half));
    }
    const auto score = [&](Ascent& ascent, std::size_t first, std::size_t count) {
      for (std::size_t lane = 0; lane < count; ++lane) {
        Trial& trial = trials[(first + lane) / 2];
        const NeuronBranch& parent = *trial.parent;
        trial.halves[lane % 2].constraint.beta = ascent.beta(lane, parent.splits.size());
        const double gain =
            (ascent.estimate(lane) - parent.optimism - parent.bound) / std::abs(parent.bound);
        trial.score *= std::clamp(gain, 0.0, 1.0) + 1e-4;
      }
    };
    work_ += optimiser_.run(lanes_,
                            {parameters_.split_trial_steps, parameters_.split_trial_rate,
                             Ascent::Wanted::estimates, enough_for(parents_)},
                            score);

    auto trial = trials.begin();
    for (const NeuronBranch& parent : parents_) {
      const auto end = trial + static_cast<std::ptrdiff_t>(parent.candidates.size());
      const auto& halves = std::ranges::max_element(trial, end, {}, &Trial::score)->halves;
      deductions_.split_neuron(network_.units[halves[0].constraint.unit].origin, false);
      for (const Split& half : halves) {
        NeuronBranch& child = children_.emplace_back(parent);
        child.record = deductions_.postpone();
        for (Split& earlier : child.splits) {
          if (earlier.constraint.unit == half.constraint.unit) earlier.constraint.beta = 0;
        }
        child.splits.push_back(half);
        child.share /= 2;
      }
      deductions_.write(parent.record);
      trial = end;
    }
  }

  void bound_children() {
    lanes_.clear();
    bool fresh = false;
    for (const NeuronBranch& child : children_) {
      lanes_.push_back(child.lane());
      fresh |= child.alphas.empty();
    }
    const Ascent::Schedule schedule{
        fresh ? parameters_.split_root_steps : parameters_.split_child_steps,
        fresh ? parameters_.split_root_rate : parameters_.split_child_rate,
        Ascent::Wanted::branches, enough_for(children_)};
    open_.clear();
    const auto settle = [&](Ascent& ascent, std::size_t first, std::size_t count) {
      const auto children = std::span(children_).subspan(first, count);
      close_hopeful(ascent, std::span(lanes_).subspan(first, count), children);
      if (closed_[0] == 0) attack_from_corner(ascent);
      for (std::size_t lane = 0; lane < count; ++lane) {
        if (closed_[lane] == 0) keep_open(ascent, lane, children[lane], fresh);
      }
    };
    work_ += optimiser_.run(lanes_, schedule, settle);
    search_.frontier_.push_all(open_);
  }

  // Only this closes a branch on an ascent's advice: a rigorous bound from its multipliers.
  void close_hopeful(const Ascent& ascent, std::span<const Ascent::Lane> lanes,
                     std::span<NeuronBranch> children) {
    closed_.assign(children.size(), 0);
    std::vector<std::size_t> hopeful;
    for (std::size_t lane = 0; lane < children.size(); ++lane) {
      // Optimism is measured anew now and then, so that one wild estimate does not block a subtree.
      const bool is_due = children[lane].splits.size() % parameters_.split_check_period == 0;
      if (ascent.estimate(lane) > (is_due ? 0 : children[lane].optimism)) hopeful.push_back(lane);
    }
    for (std::span rest(hopeful); !rest.empty();) {
      problem_.context.check();
      const auto some = rest.first(std::min(rest.size(), RelaxedNetwork::lanes));
      rest = rest.subspan(some.size());
      const Lagrangian& check = optimiser_.certify(ascent, lanes, some);
      for (std::size_t slot = 0; slot < some.size(); ++slot) {
        NeuronBranch& child = children[some[slot]];
        const PhaseCase& phases = phases_of(child);
        if (const double bound = check.bound(slot, network_.box, phases.bounds); !(bound > 0)) {
          const double gap = ascent.estimate(some[slot]) - bound;
          if (std::isfinite(gap)) child.optimism = gap;
          continue;
        }
        Problem::expect_kept(!problem_.has_planted({}, child.open, network_.units, phases.bounds),
                             "certified multipliers");
        deductions_.contradict(check, slot);
        deductions_.write(child.record);
        proved_ += child.share;
        closed_[some[slot]] = 1;
      }
    }
  }

  void keep_open(Ascent& ascent, std::size_t lane, NeuronBranch& child, bool fresh) {
    const PhaseCase& phases = phases_of(child);
    store(ascent, lane, child);
    const double gain = ascent.choose_candidates(lane, phases.bounds, parameters_.split_candidates,
                                                 child.candidates);
    // If no split can gain much, the ascent is on a plateau. Mostly the splits contradict each
    // other there, which it is slow to see and an LP is not.
    const bool is_stuck = gain < parameters_.split_stuck_share * -child.bound;
    if (!fresh && is_stuck && closed_by_lp(phases)) {
      proved_ += child.share;
    } else {
      open_.push_back(std::move(child));
    }
  }

  bool closed_by_lp(const PhaseCase& phases) {
    if (skeleton_ == nullptr) return false;
    const double tableau = TriangleLp::size(*skeleton_);
    const double first_solve = 20 * tableau * static_cast<double>(network_.units.size());
    if (first_solve > problem_.findings.effort().work) return false;
    if (tableau > parameters_.split_lp_tableau || !TriangleLp::suits(*skeleton_)) return false;
    const auto& outcome = lp_.search(*skeleton_, network_.box, phases, 60 * tableau);
    work_ += outcome.work;
    if (outcome.closed()) lp_.deductions().write(phases.record);
    return outcome.closed();
  }

  void attack_from_corner(const Ascent& ascent) {
    corner_.resize(network_.box.size());
    for (Variable j = 0; j < corner_.size(); ++j) {
      const Interval range = network_.box[j];
      corner_[j] = ascent.input_coefficient(j) > 0 ? range.lower : range.upper;
    }
    falsifier_.suggest(corner_);
  }

  void store(const Ascent& ascent, std::size_t lane, NeuronBranch& branch) {
    const float estimate = ascent.estimate(lane);
    branch.bound = std::isnan(estimate) ? -infinity : estimate - branch.optimism;
    // The worst bound goes first until memory is short, and then the deepest node.
    const bool crowded =
        static_cast<double>(search_.frontier_.bytes()) > parameters_.split_open_bytes;
    branch.priority =
        crowded ? -largest_magnitude * static_cast<double>(branch.splits.size()) : branch.bound;
    branch.alphas.resize(std::max<std::size_t>(network_.units.size(), 1));
    ascent.read_alphas(lane, branch.alphas);
    // The signs say which atoms hold in the branch, so the ascent has no say in those.
    for (std::size_t k = 0; k < branch.pis.size(); ++k) {
      if (branch.pis[k] >= 0) branch.pis[k] = std::max(0.0F, ascent.pi(lane, k));
    }
    for (std::size_t k = 0; k < branch.splits.size(); ++k)
      branch.splits[k].constraint.beta = ascent.beta(lane, k);
  }

  NeuronSplit& search_;
  const Problem& problem_;
  const Parameters& parameters_;
  const RelaxedNetwork& network_;
  const Skeleton* skeleton_;  // Only LPs need it. There is none on tensors.
  Optimiser optimiser_;
  Deductions deductions_;
  Falsifier falsifier_;
  PhaseSearch lp_;
  std::vector<NeuronBranch> taken_;
  std::vector<NeuronBranch> parents_;
  std::vector<NeuronBranch> children_;
  std::vector<NeuronBranch> open_;
  std::vector<Ascent::Lane> lanes_;
  std::vector<std::uint8_t> closed_;
  PhaseCase phases_;
  std::vector<std::uint32_t> narrowed_;  // The units whose bounds in `phases_` are not their own.
  std::vector<std::uint32_t> forced_;
  std::vector<std::uint32_t> disjunctions_;
  std::vector<double> corner_;
  double work_ = 0;
  double proved_ = 0;
};

std::unique_ptr<Search::Worker> NeuronSplit::make_worker(std::uint64_t seed) {
  return std::make_unique<Brancher>(*this, seed);
}

}  // namespace

std::unique_ptr<Search> neuron_split(const Problem& problem, const Case& start,
                                     std::shared_ptr<const RelaxedNetwork> network) {
  return std::make_unique<NeuronSplit>(problem, start, std::move(network));
}

}  // namespace provenn
