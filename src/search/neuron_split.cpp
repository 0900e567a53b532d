#include "search/neuron_split.hpp"

#include <algorithm>
#include <cmath>

#include "base/parameters.hpp"
#include "bounds/alpha_beta_crown.hpp"
#include "search/frontier.hpp"
#include "search/lp_split.hpp"

namespace provenn {
namespace {

struct Split {
  AlphaBetaCrown::SplitConstraint constraint;
  Interval bounds;
  UnitLines lines;
};

// A unit worth splitting, with its λ and μ in the parent's bound.
struct SplitCandidate {
  std::uint32_t unit;
  float coefficient;
  float multiplier;
};

// A subproblem, with the multipliers that its children start from.
struct NeuronBranch {
  std::vector<Split> splits;
  Goal::Open open;
  double share = 1;
  double bound = 0;  // An estimate.
  double priority = 0;
  std::vector<std::uint8_t> alphas;  // In 255ths.
  std::vector<float> pis;
  std::vector<SplitCandidate> candidates;  // Units to try splitting, the most promising first.
  RecordId record = 0;

  std::size_t bytes() const {
    return sizeof(NeuronBranch) + splits.size() * sizeof(Split) + alphas.size() + open.size();
  }
};

class NeuronSplit final : public Search {
 public:
  NeuronSplit(const Problem& problem, const Case& start,
              std::shared_ptr<const RelaxedNetwork> network)
      : Search(problem, start), network_(std::move(network)), frontier_(team()) {
    problem.goal.list_atoms(start.open, atoms_);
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
        products_(network_.products()),
        deductions_(problem_.deductions()),
        falsifier_(problem_, seed),
        lp_(problem_, falsifier_) {}

  void work() override {
    while (search_.goes_on()) {
      parents_.clear();
      children_.clear();
      work_ = proved_ = 0;
      while (children_.size() + 2 * parents_.size() + 2 <= AlphaBetaCrown::lanes) {
        std::optional<NeuronBranch> branch = search_.frontier_.pop();
        if (!branch) break;
        sort_out(std::move(*branch));
      }
      if (parents_.empty() && children_.empty() && work_ == 0) return;
      look_ahead();
      bound_children();
      search_.report(proved_, children_.size(), work_);
      falsifier_.attack_in_proportion(work_);
    }
  }

 private:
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
    phases_.bounds.clear();
    for (const Unit& unit : network_.units) phases_.bounds.push_back(unit.bounds);
    phases_.record = branch.record;
    for (const Split& split : branch.splits) phases_.bounds[split.constraint.unit] = split.bounds;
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
    const double at = function == nullptr ? 0 : bounds.middle();
    (lower_half ? bounds.upper : bounds.lower) = at;
    const UnitLines lines = UnitLines::of(function, bounds);
    const LineFamily& line = candidate.coefficient > 0 ? lines.lower : lines.upper;
    const float slope =
        line.slope + line.slope_change * static_cast<float>(branch.alphas[unit]) / 255;
    // β starts halfway to the one that would repeat the parent's bound.
    const float beta = 0.5F * (candidate.multiplier - candidate.coefficient * slope);
    return {{unit, static_cast<float>(bounds.lower), static_cast<float>(bounds.upper), beta},
            bounds,
            lines};
  }

  // Puts a branch into a lane, and returns the number of its first constraint.
  std::size_t load(std::size_t lane, const NeuronBranch& branch) {
    for (std::size_t unit = 0; unit < branch.alphas.size(); ++unit) {
      ascent_.alpha(unit, lane) = static_cast<float>(branch.alphas[unit]) / 255;
    }
    gather(branch);
    for (const std::uint32_t atom : forced_) {
      const std::size_t k = std::ranges::lower_bound(search_.atoms_, atom) - search_.atoms_.begin();
      const float even = 1 / static_cast<float>(forced_.size());
      ascent_.assume(lane, k, branch.alphas.empty() ? even : branch.pis[k]);
    }
    const std::size_t first = ascent_.splits();
    for (const Split& split : branch.splits) ascent_.add_split(lane, split.constraint, split.lines);
    return first;
  }

  void start_lanes(std::size_t used) {
    ascent_.start(*products_, used, search_.atoms_, network_.units.size());
  }

  void run_lanes(const AlphaBetaCrown::Schedule& schedule) {
    ascent_.run(schedule, problem_.context);
    work_ += ascent_.work();
  }

  // Bounds both halves for each candidate with a few steps, and keeps the pair that gains most.
  void look_ahead() {
    struct Trial {
      const NeuronBranch* parent;
      std::array<Split, 2> halves;
      double score = 0;
    };
    std::vector<Trial> trials;
    for (const NeuronBranch& parent : parents_) {
      for (const SplitCandidate& unit : parent.candidates) {
        trials.push_back({&parent, {half_of(parent, unit, true), half_of(parent, unit, false)}});
      }
    }
    for (std::size_t first = 0; first < trials.size(); first += AlphaBetaCrown::lanes / 2) {
      const std::size_t used = std::min(AlphaBetaCrown::lanes, 2 * (trials.size() - first));
      start_lanes(used);
      std::array<std::size_t, AlphaBetaCrown::lanes> numbers{};
      for (std::size_t lane = 0; lane < used; ++lane) {
        const Trial& trial = trials[first + lane / 2];
        const Split& half = trial.halves[lane % 2];
        load(lane, *trial.parent);
        numbers[lane] = ascent_.add_split(lane, half.constraint, half.lines);
      }
      run_lanes({.steps = parameters_.split_trial_steps,
                 .rate = parameters_.split_trial_rate,
                 .enough = 0});
      for (std::size_t lane = 0; lane < used; lane += 2) {
        Trial& trial = trials[first + lane / 2];
        const double room = std::abs(trial.parent->bound);
        const auto gain = [&](std::size_t side) {
          trial.halves[side].constraint.beta = ascent_.beta(numbers[lane + side]);
          return std::clamp((ascent_.estimate(lane + side) - trial.parent->bound) / room, 0.0, 1.0);
        };
        trial.score = (gain(0) + 1e-4) * (gain(1) + 1e-4);
      }
    }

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
    if (children_.empty()) return;
    start_lanes(children_.size());
    std::array<std::size_t, AlphaBetaCrown::lanes> first_splits{};
    bool fresh = false;
    for (std::size_t lane = 0; lane < children_.size(); ++lane) {
      first_splits[lane] = load(lane, children_[lane]);
      fresh |= children_[lane].alphas.empty();
    }
    run_lanes(fresh ? AlphaBetaCrown::Schedule{parameters_.split_root_steps,
                                               parameters_.split_root_rate, 0}
                    : AlphaBetaCrown::Schedule{parameters_.split_child_steps,
                                               parameters_.split_child_rate, 0});

    std::vector<std::size_t> hopeful;
    for (std::size_t lane = 0; lane < children_.size(); ++lane) {
      if (ascent_.estimate(lane) > 0) hopeful.push_back(lane);
    }
    if (!hopeful.empty()) ascent_.propose(hopeful, check_);
    std::size_t slot = 0;
    for (std::size_t lane = 0; lane < children_.size(); ++lane) {
      NeuronBranch& child = children_[lane];
      const PhaseCase& phases = phases_of(child);
      if (ascent_.estimate(lane) > 0 && check_.bound(slot++, network_.box, phases.bounds) > 0) {
        Problem::expect_kept(!problem_.has_planted({}, child.open, network_.units, phases.bounds),
                             "certified multipliers");
        deductions_.contradict(check_, slot - 1);
        deductions_.write(child.record);
        proved_ += child.share;
        continue;
      }
      if (lane == 0) attack_from_corner(lane);
      store(lane, first_splits[lane], child);
      choose_candidates(lane, phases, child);
      if (!fresh && is_stuck(child) && closed_by_lp(phases)) {
        proved_ += child.share;
        continue;
      }
      search_.frontier_.push(std::move(child));
    }
  }

  // No split can gain much, so the ascent is on a plateau. Mostly the splits contradict each other
  // there, which it is slow to see and an LP is not.
  bool is_stuck(const NeuronBranch& branch) const {
    double gain = 0;
    for (const auto& [cost, unit] : costs_) gain -= cost;
    return gain < parameters_.split_stuck_share * -branch.bound;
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

  void attack_from_corner(std::size_t lane) {
    corner_.resize(network_.box.size());
    for (Variable j = 0; j < corner_.size(); ++j) {
      const Interval range = network_.box[j];
      corner_[j] = ascent_.coefficient(j, lane) > 0 ? range.lower : range.upper;
    }
    falsifier_.suggest(corner_);
  }

  void store(std::size_t lane, std::size_t first_split, NeuronBranch& branch) {
    const float estimate = ascent_.estimate(lane);
    branch.bound = std::isnan(estimate) ? -infinity : estimate;
    // The worst bound goes first until memory is short, and then the deepest node.
    const bool crowded =
        static_cast<double>(search_.frontier_.bytes()) > parameters_.split_open_bytes;
    branch.priority =
        crowded ? -largest_magnitude * static_cast<double>(branch.splits.size()) : branch.bound;
    branch.alphas.resize(std::max<std::size_t>(network_.units.size(), 1));
    for (std::size_t unit = 0; unit < network_.units.size(); ++unit) {
      branch.alphas[unit] = static_cast<std::uint8_t>(ascent_.alpha(unit, lane) * 255);
    }
    branch.pis.resize(search_.atoms_.size());
    for (std::size_t k = 0; k < branch.pis.size(); ++k) branch.pis[k] = ascent_.pi(k, lane);
    for (Split& split : branch.splits) split.constraint.beta = ascent_.beta(first_split++);
  }

  // A unit costs the bound its coefficient times how far the relaxed network strays from it.
  void choose_candidates(std::size_t lane, const PhaseCase& phases, NeuronBranch& branch) {
    costs_.clear();
    for (std::uint32_t unit = 0; unit < phases.bounds.size(); ++unit) {
      const Interval bounds = phases.bounds[unit];
      const Unit& whole = network_.units[unit];
      const bool is_relu = whole.function == nullptr;
      if (is_relu ? !bounds.straddles_zero() : bounds.width() <= 1e-4 * whole.bounds.width())
        continue;
      const double argument = bounds.clamp(ascent_.mean_argument(unit, lane));
      const double output = is_relu ? std::max(argument, 0.0) : whole.function->value(argument);
      const double lambda = ascent_.coefficient(network_.box.size() + unit, lane);
      double cost = lambda * (output - ascent_.mean_output(unit, lane));
      if (is_relu) {
        const double height = -bounds.lower * bounds.upper / bounds.width();
        const double excess = bounds.upper / bounds.width() * (argument - bounds.lower) - output;
        cost = std::max(-lambda, 0.0) * (excess + 1e-4 * height);
      }
      costs_.emplace_back(std::isnan(cost) ? 0 : -cost, unit);
    }
    const auto end = costs_.begin() + static_cast<std::ptrdiff_t>(
                                          std::min(costs_.size(), parameters_.split_candidates));
    std::partial_sort(costs_.begin(), end, costs_.end());
    branch.candidates.clear();
    for (auto cost = costs_.begin(); cost != end; ++cost) {
      const std::uint32_t unit = cost->second;
      branch.candidates.push_back({unit, ascent_.coefficient(network_.box.size() + unit, lane),
                                   ascent_.multiplier(unit, lane)});
    }
  }

  NeuronSplit& search_;
  const Problem& problem_;
  const Parameters& parameters_;
  const RelaxedNetwork& network_;
  const Skeleton* skeleton_;  // Only LPs need it. There is none on tensors.
  std::unique_ptr<RelaxedNetwork::Products> products_;
  Deductions deductions_;
  Falsifier falsifier_;
  PhaseSearch lp_;
  AlphaBetaCrown ascent_;
  Lagrangian check_;
  std::vector<NeuronBranch> parents_;
  std::vector<NeuronBranch> children_;
  PhaseCase phases_;
  std::vector<std::uint32_t> forced_;
  std::vector<std::uint32_t> disjunctions_;
  std::vector<std::pair<double, std::uint32_t>> costs_;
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
