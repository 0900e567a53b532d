// Simulated runs of random closed loops against all that reachability claims of them, under drawn
// tuning constants.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <numeric>
#include <string>

#include "base/parameters.hpp"
#include "membership.hpp"
#include "random_loop.hpp"
#include "systems/induction/methods.hpp"
#include "systems/reach/reachability_method.hpp"
#include "systems/reach/sweep.hpp"
#include "systems/step/stepper.hpp"

namespace provenn::systems {
namespace {

// How often each thing has happened that a test would be vacuous without.
class Tally {
 public:
  void count(const std::string& event, bool has_happened = true) {
    counts_[event] += has_happened ? 1 : 0;
  }
  // Other seeds, or a few rounds as for repeating one failure, need not see everything.
  void expect(const auto& rounds, const std::map<std::string, double>& least_per_round) {
    testing::Test::RecordProperty("counts", fmt::format("{}", counts_));
    if (rounds.size() < 100 || rounds.front() != 0 || testing::Test::HasFailure()) return;
    for (const auto& [event, least] : least_per_round) {
      EXPECT_GE(counts_[event], least * static_cast<double>(rounds.size())) << event;
    }
  }
  double operator[](const std::string& event) { return counts_[event]; }

 private:
  std::map<std::string, double> counts_;
};

Options on_threads(std::size_t threads) {
  Options options;
  options.threads = static_cast<int>(threads);
  return options;
}

enum class Mode : std::uint8_t { joins, tiles, pieces, confined_choices, polynomials };

// One sweep from a few parts of the start, and some runs from each part.
class SweepTrial {
 public:
  SweepTrial(Dice& dice, const Task& task, Mode mode, Tally& tally)
      : dice_(dice), task_(task), mode_(mode), tally_(tally), slots_(task.system.slots.size()) {
    std::iota(slots_.begin(), slots_.end(), 0);
    for (int i = 0; i < task.context.threads(); ++i) {
      team_.push_back(&steppers_.emplace_back(task, slots_));
    }
    if (mode == Mode::confined_choices) {
      choices_ = draw_box(dice.whole(1, *task.property.last) * task.system.step.picks.size());
    }
    // A join forgets the monomials.
    const std::size_t sources = mode == Mode::polynomials ? 1 : dice.whole(1, 4);
    for (std::size_t source = 0; source < sources; ++source) add_source(source);
  }

  void run() {
    Precision precision{.patterns = dice_.among<std::size_t>({1, 2, 64})};
    std::optional<Features> features;
    if (mode_ == Mode::tiles) {
      precision.cells = dice_.among<std::size_t>({3, 12, 40, 150});
      precision.features = &features.emplace(task_, slots_);
    }
    if (mode_ == Mode::pieces) precision.pieces = dice_.among<std::size_t>({8, 16, 64});
    tally_.count("calls in pieces", mode_ == Mode::pieces && changes_a_step(precision.pieces));

    Sweep sweep({}, cells_, precision, task_.context, choices_);
    std::size_t observed = 0;
    sweep.observe = [&](std::size_t step, const Cells& cells) {
      observed = step + 1;
      survey(cells);
      for (const auto& [source, run] : runs_) {
        if (step >= run.states.size() || sweep.safe_steps(source) < step) continue;
        ASSERT_TRUE(is_covered(run.states[step], source, cells))
            << fmt::format("step {} loses the state {}", step, run.states[step]);
      }
    };
    while (!testing::Test::HasFailure() && sweep.advance(team_, task_.context)) {
    }
    if (testing::Test::HasFailure()) return;
    for (const auto& [source, run] : runs_) {
      const bool is_proved = sweep.has_proved(source);
      ASSERT_FALSE(is_proved && run.states.size() > observed) << "the sweep ends before a run";
      if (!run.failure) continue;
      tally_.count("failing runs");
      ASSERT_FALSE(is_proved);
      ASSERT_LE(sweep.safe_steps(source), *run.failure);
    }
    tally_.count("sweeps that fork", sweep.has_branched());
    tally_.count("sweeps that merge patterns", sweep.tiling().has_merged_patterns());
  }

 private:
  std::vector<Interval> draw_box(std::size_t sides) {
    std::vector<Interval> box(sides);
    for (Interval& side : box) side = dice_.among<Interval>({{0, 1}, {0, 0.5}, {0.625, 1}});
    return box;
  }

  void add_source(std::size_t source) {
    const std::size_t steps = *task_.property.last + 1;
    std::vector<Interval> box = draw_box(task_.system.start.picks.size());
    Monomials monomials{.has_products = mode_ == Mode::polynomials};
    if (monomials.has_products || dice_.one_in(2)) monomials.variables = dice_.whole(1, 10);
    monomials.fits_parabolas = monomials.has_products && dice_.one_in(3);
    for (AbstractState& state : team_[0]->start(box, monomials).onward) {
      cells_.push_back({std::move(state), Cell::Sources().set(source)});
    }
    box.insert(box.end(), choices_.begin(), choices_.end());
    Simulator simulator(task_.system);
    for (int count = 0; count < 12; ++count) {
      Shares shares = simulator.draw(dice_, steps);
      for (std::size_t i = 0; i < box.size(); ++i) {
        shares[i] = box[i].clamp(box[i].lower + shares[i] * box[i].width());
      }
      runs_.emplace_back(source, simulator.run(shares, steps));
    }
  }

  bool changes_a_step(std::size_t pieces) {
    if (cells_.empty()) return false;
    const auto boxes_with = [&](std::size_t count) {
      team_[0]->set_pieces(count);
      std::vector<std::vector<Interval>> boxes;
      for (const AbstractState& state : team_[0]->step(cells_[0].state, 0).onward) {
        boxes.push_back(state.bounds.box());
      }
      return boxes;
    };
    return boxes_with(1) != boxes_with(pieces);
  }

  void survey(const Cells& cells) {
    for (const auto& [state, sources] : cells) {
      tally_.count("cells with facts", !state.bounds.facts.empty());
      const Monomials& monomials = state.bounds.monomials;
      const std::size_t square = monomials.first_product(0);
      const auto has_square = [&](const AffineForm& row) {
        return monomials.has_products && square < row.weights.size() && row.weights[square] != 0;
      };
      tally_.count(monomials.fits_parabolas ? "cells with parabolas" : "polynomial cells",
                   std::ranges::any_of(state.bounds.rows, has_square));
      tally_.count(mode_ == Mode::tiles ? "merged tiles" : "joined cells", sources.count() > 1);
    }
  }

  bool is_covered(const Reals& point, std::size_t source, const Cells& cells) {
    bool is_unclear = false;
    for (const Cell& cell : cells) {
      if (!cell.sources[source]) continue;
      const Membership found = membership(point, cell.state);
      if (found == Membership::inside) {
        tally_.count("states inside");
        return true;
      }
      is_unclear |= found == Membership::unclear;
    }
    tally_.count("states unclear", is_unclear);
    return is_unclear;
  }

  Dice& dice_;
  Task task_;
  Mode mode_;
  Tally& tally_;
  std::vector<std::size_t> slots_;
  std::deque<SetStepper> steppers_;
  std::vector<SetStepper*> team_;
  std::vector<Interval> choices_;
  Cells cells_;
  std::vector<std::pair<std::size_t, SimulatedRun>> runs_;  // Each with its source.
};

TEST(RandomLoops, EveryRunLiesInACellOfItsSource) {
  Tally tally;
  const auto rounds = seeds(400);
  for (const std::uint64_t seed : rounds) {
    Dice dice(seed);
    const Mode mode = dice.among({Mode::joins, Mode::tiles, Mode::tiles, Mode::pieces,
                                  Mode::confined_choices, Mode::polynomials});
    const RandomLoop loop(dice, dice.one_in(4), mode == Mode::polynomials);
    const std::size_t last = dice.whole(2, 9);
    const double limit = dice.one_in(4) ? dice.decimal(0, 1.5) : 1e9;
    const std::string property =
        dice.one_in(6) ? fmt::format("watched <= {} until[{}] watched < -0.4", limit, last)
                       : fmt::format("always[{}..{}] watched <= {}", seed % 3, last, limit);
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, loop.text(property)));
    const Parameters parameters = Parameters::drawn(seed);
    Context context(on_threads(dice.whole(1, 2)), parameters);
    const System system = loop.read(property, context);
    try {
      SweepTrial(dice, {system, system.properties[0], context}, mode, tally).run();
    } catch (const TooManyCases&) {
      tally.count("sweeps with too many cases");
    }
    if (HasFailure()) return;
  }
  tally.expect(rounds, {{"states inside", 80},
                        {"failing runs", 0.5},
                        {"sweeps that fork", 0.3},
                        {"sweeps that merge patterns", 0.005},
                        {"cells with facts", 1},
                        {"joined cells", 1},
                        {"merged tiles", 1},
                        {"polynomial cells", 0.03},
                        {"calls in pieces", 0.03}});
  EXPECT_LE(tally["states unclear"], tally["states inside"] / 100);
}

// The controller chatters, so the paths double at every step.
TEST(Sweep, TilesFollowWhatAJoinLoses) {
  Context context(on_threads(1));
  const System system = read_system(
      "state x in -0.2 .. 0.2\nstate v in -0.2 .. 0.2\nlet a = argmax([x + v, -x - v])\n"
      "next x = x + 0.1*v\nnext v = v + 0.1*(sin(x) + [-1, 1][a])\n"
      "property p: always[0..40] -0.35 <= x <= 0.35\n",
      "chatter", {}, context);
  const Task task{system, system.properties[0], context};
  SetStepper stepper(task, {0, 1});
  Features features(task, {0, 1});
  const auto proves = [&](const Precision& precision) {
    Sweep sweep({}, {{stepper.start().onward.at(0), 1}}, precision, context);
    while (sweep.advance(std::array{&stepper}, context)) {
    }
    return sweep.has_proved(0);
  };
  EXPECT_FALSE(proves({.patterns = 1}));
  EXPECT_TRUE(proves({.patterns = 1, .cells = 256, .features = &features}));
}

// A kind of property, which a run breaks if its score is above the limit.
struct Question {
  enum class Kind : std::uint8_t { always, window, at, eventually };

  std::string property(double limit) const {
    const std::array windows{std::string("always"), fmt::format("always[{}..{}]", first, last),
                             fmt::format("at[{}]", last),
                             fmt::format("eventually[{}..{}]", first, last)};
    return fmt::format("{} watched <= {}", windows.at(static_cast<std::size_t>(kind)), limit);
  }

  Real score(const SimulatedRun& run) const {
    const std::size_t from = kind == Kind::always ? 0 : kind == Kind::at ? last : first;
    if (run.watched.size() <= (kind == Kind::eventually ? last : from)) return -infinity;
    const std::span window = std::span(run.watched).subspan(from);
    return kind == Kind::eventually ? std::ranges::min(window) : std::ranges::max(window);
  }

  Kind kind = Kind::always;
  std::size_t first = 0;
  std::size_t last = 0;  // Runs are simulated this far even for `always`.
};

struct Witness {
  Shares shares;
  Real score = 0;
};

// Random runs by rising score. The last has been pushed uphill, so that little room is left above
// it.
std::vector<Witness> find_witnesses(Dice& dice, const System& unlimited, const Question& question) {
  Simulator simulator(unlimited);
  const auto scored = [&](const Shares& shares) {
    return Witness{shares, question.score(simulator.run(shares, question.last + 1))};
  };
  std::vector<Witness> witnesses(24);
  for (Witness& witness : witnesses) witness = scored(simulator.draw(dice, question.last + 1));
  std::ranges::sort(witnesses, {}, &Witness::score);
  Witness& best = witnesses.back();
  for (int round = 0; round < 80 && !best.shares.empty(); ++round) {
    Shares shares = best.shares;
    shares[dice.whole(0, shares.size() - 1)] = dice.share();
    if (Witness other = scored(shares); other.score > best.score) best = std::move(other);
  }
  return witnesses;
}

// The regions are closed, so each that holds the start speaks of the run.
void check_regions(const ProvedStarts& starts, const System& system, const SimulatedRun& run,
                   Tally& tally) {
  bool is_tiled = false;
  for (const StartRegion& region : starts.regions) {
    Real distance = 0;
    for (std::size_t i = 0; i < starts.names.size(); ++i) {
      const auto slot = std::ranges::find(system.slots, starts.names[i]) - system.slots.begin();
      const Real place = run.states[0].at(slot);
      distance = std::max({distance, region.lower[i] - place, place - region.upper[i]});
    }
    if (distance > 1e-15) continue;
    is_tiled = true;
    ASSERT_FALSE(region.holds) << fmt::format("the start {} is not safe", run.states[0]);
    ASSERT_LE(region.safe_steps, *run.failure) << fmt::format("from {}", run.states[0]);
    tally.count("failures at the first step that is not safe",
                region.safe_steps > 0 && region.safe_steps == *run.failure);
  }
  ASSERT_TRUE(is_tiled) << fmt::format("no region has the start {}", run.states[0]);
}

void check_methods(const Task& task, const std::vector<SimulatedRun>& failing, Tally& tally) {
  using Factory = std::unique_ptr<Method> (*)(const Task&);
  const std::map<std::string, Factory> factories{
      {"zonotope", task.property.last ? reach : count_safe_steps},
      {"recurrent-set", recurrent_set},
      {"recurrent-zonotope", recurrent_zonotope},
      {"invariant", synthesise_invariant}};
  for (const auto& [name, make] : factories) {
    SCOPED_TRACE(name);
    const std::unique_ptr<Method> method = make(task);
    if (!method) continue;
    Finding::Kind kind = Finding::Kind::open;
    try {
      for (int turn = 0; kind == Finding::Kind::open && turn < 3; ++turn) {
        kind = method->turn(1e7).kind;
      }
    } catch (const TooManyCases&) {
      tally.count("methods with too many cases");
    }
    if (kind == Finding::Kind::holds) {
      ASSERT_TRUE(failing.empty()) << "wrong verdict";
      tally.count(name + (task.property.last ? ", bounded" : ", unbounded"));
    }
    const std::optional<ProvedStarts> starts = method->proved_starts();
    if (!starts || failing.empty()) continue;
    tally.count("partial proofs", std::ranges::any_of(starts->regions, &StartRegion::holds));
    for (const SimulatedRun& run : failing) check_regions(*starts, task.system, run, tally);
  }
}

// The limit is just under the best score, or among the scores so that some starts are safe, or far
// enough above them to show that the methods do prove such loops.
TEST(RandomLoops, NoPlantedViolationIsProvedAway) {
  using Kind = Question::Kind;
  Tally tally;
  const auto rounds = seeds(150);
  for (const std::uint64_t seed : rounds) {
    Dice dice(seed);
    const bool settles = !dice.one_in(3);
    const RandomLoop loop(dice, settles);
    Question question{.kind = dice.among({Kind::always, Kind::always, Kind::window, Kind::window,
                                          Kind::at, Kind::eventually}),
                      .last = dice.whole(2, settles ? 40 : 8)};
    question.first = dice.one_in(2) ? 0 : dice.whole(0, question.last);
    const Parameters parameters = Parameters::drawn(seed);
    Context context(on_threads(dice.whole(1, 2)), parameters);
    const std::vector<Witness> witnesses =
        find_witnesses(dice, loop.read("always watched <= 1e9", context), question);
    const auto best = static_cast<double>(witnesses.back().score);
    const auto middle = static_cast<double>(witnesses[witnesses.size() / 2].score);
    const double limit = dice.among({best - 1e-11, best - 1e-11, middle - 1e-11, best + 1});
    if (!std::isfinite(limit)) continue;

    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, loop.text(question.property(limit))));
    const System system = loop.read(question.property(limit), context);
    Simulator simulator(system);
    std::vector<SimulatedRun> failing;
    for (const Witness& witness : witnesses) {
      SimulatedRun run = simulator.run(witness.shares, question.last + 1);
      if (run.failure) failing.push_back(std::move(run));
    }
    tally.count("planted violations", !failing.empty());
    check_methods({system, system.properties[0], context}, failing, tally);
    if (HasFailure()) return;
  }
  tally.expect(rounds, {{"planted violations", 0.5},
                        {"partial proofs", 0.05},
                        {"failures at the first step that is not safe", 0.5},
                        {"zonotope, bounded", 0.05},
                        {"recurrent-set, bounded", 0.005},
                        {"recurrent-set, unbounded", 0.005},
                        {"recurrent-zonotope, bounded", 0.005},
                        {"recurrent-zonotope, unbounded", 0.005},
                        {"invariant, bounded", 0.005},
                        {"invariant, unbounded", 0.005}});
}

}  // namespace
}  // namespace provenn::systems
