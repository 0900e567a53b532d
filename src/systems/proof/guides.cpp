#include "systems/proof/guides.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <utility>

#include "bounds/skeleton.hpp"
#include "model/evaluate.hpp"

namespace provenn::systems {
namespace {

using Named = RunProver::Named;

AbstractState::Pattern constants_of(const SymbolicRun& run) {
  AbstractState::Pattern pattern;
  for (const auto& [slot, number] : run.translation().state()) {
    pattern.push_back(number.is_constant() ? std::optional(number.constant) : std::nullopt);
  }
  return pattern;
}

// Whole numbers may be modes, indices or the clock, which mean nothing between their values.
AbstractState::Pattern whole_numbers_of(const SymbolicRun& run) {
  AbstractState::Pattern pattern = constants_of(run);
  for (std::optional<Rational>& number : pattern) {
    if (number && number->get_den() != 1) number.reset();
  }
  return pattern;
}

Box enclose_state(const SymbolicRun& run, RunProver& prover) {
  std::vector<LinearSum> state;
  for (const auto& [slot, number] : run.translation().state()) state.push_back(number);
  return prover.ranges(run, state);
}

// The room lets plain bounds show that the runs are inside.
NamedSet box_with_room(std::size_t step, const AbstractState::Pattern& fixed, const Box& box) {
  constexpr double room = 1e-12;
  NamedSet set{.step = step, .fixed = fixed};
  for (std::size_t i = 0; i < box.size(); ++i) {
    if (fixed[i]) continue;
    const Interval range = box[i] + Interval::ball(0, room * box[i].magnitude());
    set.slabs.push_back({unit_vector(box.size(), i), range});
  }
  return set;
}

bool may_agree(const AbstractState::Pattern& left, const AbstractState::Pattern& right) {
  return std::ranges::equal(left, right, [](const auto& one, const auto& other) {
    return !one || !other || *one == *other;
  });
}

NamedSet as_named_set(const Parallelotope& parallelotope, std::size_t assumed) {
  NamedSet set{.assumed = assumed, .fixed = parallelotope.fixed};
  for (const Slab& side : parallelotope.sides) {
    if (!side.range.finite()) throw Unproved("the invariant has no bounds", false);
    set.slabs.push_back(side);
  }
  return set;
}

bool may_meet(const NamedSet& set, const AbstractState::Pattern& constants, const Box& box) {
  for (std::size_t i = 0; i < box.size(); ++i) {
    const std::optional<Rational>& number = set.fixed[i];
    if (number && intersect(Interval::around(*number), box[i]).empty()) return false;
  }
  return std::ranges::all_of(set.slabs,
                             [&](const Slab& slab) {
                               return !intersect(dot(slab.normal, box), slab.range).empty();
                             }) &&
         may_agree(set.fixed, constants);
}

// Proves each set that is asked for, once.
template <typename Key>
class Agenda {
 public:
  explicit Agenda(RunProver& prover) : prover_(prover) {}

  const Named* ask_for(const Key& key, const auto& make_set) {
    const auto [entry, is_new] = known_.try_emplace(key);
    if (is_new) waiting_.emplace_back(key, entry->second = &prover_.name(make_set()));
    return entry->second;
  }

  // `guide` takes the key of the runs' origin, which the start lacks, and the runs.
  void prove(const auto& guide) {
    prover_.prove(nullptr, [&](SymbolicRun& run) { guide(std::optional<Key>(), run); });
    for (; !waiting_.empty(); waiting_.pop_front()) {
      const auto& next = waiting_.front();
      prover_.prove(next.second, [&](SymbolicRun& run) { guide(std::optional(next.first), run); });
    }
    prover_.finish();
  }

 private:
  RunProver& prover_;
  std::map<Key, const Named*> known_;
  std::deque<std::pair<Key, const Named*>> waiting_;
};

}  // namespace

// A state stands for itself only if a run gets there: one that none does may be unsafe.
void prove_by_unrolling(const Task& task, RunProver& prover) {
  using Point = std::pair<std::size_t, AbstractState::Pattern>;
  Agenda<Point> agenda(prover);
  agenda.prove([&](const std::optional<Point>& origin, SymbolicRun& run) {
    const Point point{task.property.last ? run.step() : 0, constants_of(run)};
    if (std::ranges::count(point.second, std::optional<Rational>()) > 0 ||
        (origin && run.steps_taken() == 0)) {
      return prover.take_step(run);
    }
    const std::optional<bool> is_reached = !run.has_guards() ? true : prover.is_met(run, {});
    if (!is_reached) return prover.take_step(run);
    if (!*is_reached) return prover.abandon(run);
    const auto alone = [&] { return NamedSet{.step = point.first, .fixed = point.second}; };
    prover.enter(run, std::array{agenda.ask_for(point, alone)});
  });
}

// A box must be known before a run can enter it, so each stride is rehearsed first.
void prove_by_hulls(std::size_t stride, RunProver& prover) {
  std::vector<const Named*> origins{nullptr};
  for (std::size_t step = stride; !origins.empty(); step += stride) {
    std::map<AbstractState::Pattern, Box> hulls;
    for (const Named* origin : origins) {
      prover.rehearse(origin, [&](SymbolicRun& run) {
        if (run.steps_taken() < stride) return prover.take_step(run);
        const Box box = enclose_state(run, prover);
        Box& united = hulls.try_emplace(whole_numbers_of(run), box).first->second;
        std::ranges::transform(united, box, united.begin(), hull);
        prover.abandon(run);
      });
    }
    std::map<AbstractState::Pattern, const Named*> targets;
    for (const auto& [fixed, box] : hulls)
      targets[fixed] = &prover.name(box_with_room(step, fixed, box));
    for (const Named* origin : origins) {
      prover.prove(origin, [&](SymbolicRun& run) {
        if (run.steps_taken() < stride) return prover.take_step(run);
        const auto target = targets.find(whole_numbers_of(run));
        if (target == targets.end()) return prover.abandon(run);
        prover.enter(run, std::array{target->second});
      });
    }
    origins.clear();
    for (const auto& [fixed, target] : targets) origins.push_back(target);
  }
  prover.finish();
}

void prove_by_recurrence(const RecurrenceCertificate& argument, bool all_at_once,
                         RunProver& prover) {
  std::vector<NamedSet> sets;
  for (const Parallelotope& parallelotope : argument.set)
    sets.push_back(as_named_set(parallelotope, argument.assumed));
  Agenda<std::size_t> agenda(prover);
  const auto within_reach = [&](const SymbolicRun& run) {
    const Box box = enclose_state(run, prover);
    const AbstractState::Pattern constants = constants_of(run);
    std::vector<const Named*> near;
    for (std::size_t i = 0; i < sets.size(); ++i) {
      if (may_meet(sets[i], constants, box))
        near.push_back(agenda.ask_for(i, [&] { return sets[i]; }));
    }
    return near;
  };
  agenda.prove([&](std::optional<std::size_t> origin, SymbolicRun& run) {
    if (run.steps_taken() == (origin ? argument.return_steps : argument.arrival_steps)) {
      return prover.enter(run, within_reach(run));
    }
    if (!all_at_once && (!origin || run.steps_taken() > 0)) {
      for (const Named* set : within_reach(run)) prover.leave_out(run, *set);
      if (prover.is_met(run, {}) == false) return prover.abandon(run);
    }
    prover.take_step(run);
  });
}

void prove_by_layers(const Layers& layers, RunProver& prover) {
  Agenda<std::size_t> agenda(prover);
  agenda.prove([&](std::optional<std::size_t> origin, SymbolicRun& run) {
    const Layers::Polytope& from = layers.polytopes[origin.value_or(0)];
    if (from.is_safe_ahead || (origin && run.steps_taken() == 0)) return prover.take_step(run);
    prover.refute(run);

    const AbstractState::Pattern constants = constants_of(run);
    std::vector<const Named*> targets;
    std::vector<double> borders;
    for (const auto& [polytope, border] : from.slices) {
      const NamedSet& set = layers.polytopes[polytope].set;
      if (!may_agree(set.fixed, constants)) continue;
      targets.push_back(agenda.ask_for(polytope, [&] { return set; }));
      borders.push_back(border);
    }
    const auto differ = [](const Named* a, const Named* b) { return a->set.fixed != b->set.fixed; };
    if (targets.empty() || std::ranges::adjacent_find(targets, differ) != targets.end()) {
      return prover.enter(run, targets);
    }
    for (std::size_t i = 0; i + 1 < targets.size(); ++i) {
      SymbolicRun above = prover.cut(run, from.axis, borders[i]);
      prover.enter(run, std::array{targets[i]});
      prover.refute(run);
      run = std::move(above);
    }
    prover.enter(run, std::array{targets.back()});
  });
}

}  // namespace provenn::systems
