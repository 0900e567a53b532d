#include "systems/proof/run_prover.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "bounds/condense.hpp"
#include "model/system/influence.hpp"
#include "systems/bmc/decide_unrolling.hpp"

namespace provenn::systems {

RunProver::RunProver(const Task& task, ProofSink& sink, double work)
    : task_(task),
      sink_(sink),
      slots_(relevant_slots(task.system, task.property)),
      work_left_(work) {}

const RunProver::Named& RunProver::name(NamedSet set) {
  return sets_.emplace_back(Named{std::move(set), sink_.new_record()});
}

SymbolicRun RunProver::runs_from(const Named* origin) {
  spend(1e6);
  return {task_.system, task_.property, slots_, origin != nullptr ? &origin->set : nullptr,
          task_.context};
}

void RunProver::prove(const Named* origin, const Guide& guide) {
  if (origin != nullptr) origin->set.write(steps_);
  follow(runs_from(origin), guide);
  if (origin != nullptr) {
    sink_.write(origin->record, steps_.bytes);
    task_.context.count("proved sets");
  } else {
    start_ = steps_;
  }
  steps_ = {};
}

void RunProver::finish() { sink_.write(first_record, start_.bytes); }

void RunProver::rehearse(const Named* origin, const Guide& guide) {
  is_rehearsing_ = true;
  follow(runs_from(origin), guide);
  is_rehearsing_ = false;
  steps_ = {};
}

void RunProver::spend(double work) {
  task_.context.check();
  work_left_ -= work;
  if (work_left_ < 0) throw Unproved("the allowed work is spent", true);
}

void RunProver::follow(SymbolicRun run, const Guide& guide) {
  constexpr int deepest = 1000;
  if (++depth_ > deepest) throw Unproved("the runs branch too often", false);
  while (run.halt() != SymbolicRun::Halt::end) {
    if (run.halt() == SymbolicRun::Halt::fork) {
      take_fork(run, guide);
    } else if (run.has_entered()) {
      take_step(run);
    } else {
      guide(run);
    }
  }
  refute(run);
  --depth_;
}

void RunProver::take_step(SymbolicRun& run) {
  spend(5e5);
  if (run.count_obligations() > SymbolicRun::most_obligations / 4) refute(run);
  write(RunStep::step);
  run.take_step();
}

void RunProver::take_fork(SymbolicRun& run, const Guide& guide) {
  const Fork& fork = run.translation().fork();
  if (fork.kind == Fork::Kind::width) {
    const double widest = ranges(run, std::vector{minus(fork.upper, fork.lower)}).front().upper;
    write(RunStep::bound_width);
    const double with_room = std::max(widest, 0.0) * (1 + 1e-6);
    steps_.real(with_room);
    return run.bound_width(with_room);
  }
  Interval reach{0, static_cast<double>(fork.cases.size()) - 1};
  if (fork.kind == Fork::Kind::integer) {
    const std::vector<Interval> ends = ranges(run, std::vector{fork.lower, fork.upper});
    reach = {std::floor(std::min(ends[0].lower, ends[1].lower)), std::floor(ends[1].upper)};
    if (reach.width() > 1e6 || reach.magnitude() > 0x1p52) {
      throw Unproved("a choice is among too many whole numbers", false);
    }
  }
  std::vector<std::int64_t> cases;
  list_cases(run, std::llround(reach.lower), std::llround(reach.upper), cases);
  // Whole numbers are listed without a search, and would multiply a branch that has no runs left.
  const bool may_be_empty =
      fork.kind == Fork::Kind::integer && cases.size() > 1 && run.has_guards();
  if (cases.empty() || (may_be_empty && is_met(run, {}) == false)) return abandon(run);

  write(RunStep::follow);
  steps_.count(cases.size());
  for (const std::int64_t taken : cases) steps_.real(static_cast<double>(taken));
  run.owe_one_of(cases);
  for (const std::int64_t taken : std::span(cases).first(cases.size() - 1)) {
    spend(1e5 + 1e3 * static_cast<double>(run.translation().graph().nodes().size()));
    SymbolicRun branch = run;
    run.drop_obligations();
    branch.follow(taken);
    follow(std::move(branch), guide);
  }
  run.follow(cases.back());
}

// Lists the cases that a run may take, by halving their range.
void RunProver::list_cases(const SymbolicRun& run, std::int64_t least, std::int64_t most,
                           std::vector<std::int64_t>& cases) {
  const bool is_all = least == 0 && most + 1 == std::ssize(run.translation().fork().cases);
  const Formula condition = run.translation().fork().may_take(least, most);
  if (condition.is_false()) return;
  if (!is_all && !condition.is_true() && is_met(run, condition) == false) return;
  if (least == most) return cases.push_back(least);
  const std::int64_t middle = std::midpoint(least, most);
  list_cases(run, least, middle, cases);
  list_cases(run, middle + 1, most, cases);
}

std::optional<bool> RunProver::is_met(const SymbolicRun& run, const Formula& condition) {
  const Decision decision = decide_unrolling(run.query(condition), task_.context,
                                             {.work = 3e8, .threads = 1, .any_witness = true});
  spend(decision.work);
  if (decision.holds() || decision.witness) return !decision.holds();
  return std::nullopt;
}

std::vector<Interval> RunProver::ranges(const SymbolicRun& run, std::span<const LinearSum> sums) {
  std::vector<Interval> found;
  std::optional<Condensed> condensed;
  if (!std::ranges::all_of(sums, &LinearSum::is_constant)) {
    Box box;
    for (const auto& [lower, upper] : run.translation().limits()) {
      box.push_back({round_down(lower), round_up(upper)});
    }
    std::vector<std::size_t> free(box.size());
    std::iota(free.begin(), free.end(), 0);
    condensed = condense(run.translation().graph(), box, free, {}, task_.context);
    if (!condensed) throw Unproved("a value of the runs has no bound", false);
    spend(1e5 + 3e3 * static_cast<double>(condensed->ranges.size()));
  }
  for (const auto& [terms, constant] : sums) {
    Interval& range = found.emplace_back(Interval::around(constant));
    for (const auto& [value, coefficient] : terms) {
      if (condensed) range = range + Interval::around(coefficient) * condensed->ranges[value];
    }
  }
  return found;
}

SymbolicRun RunProver::cut(SymbolicRun& run, const std::vector<double>& normal, double at) {
  write(RunStep::cut);
  for (const double weight : normal) steps_.real(weight);
  steps_.real(at);
  SymbolicRun above = run;
  above.drop_obligations();
  above.keep_within({normal, {at, infinity}});
  run.keep_within({normal, {-infinity, at}});
  return above;
}

void RunProver::enter(SymbolicRun& run, std::span<const Named* const> sets) {
  write(RunStep::enter);
  steps_.count(sets.size());
  std::vector<const NamedSet*> entered;
  for (const Named* named : sets) {
    steps_.count(named->record);
    entered.push_back(&named->set);
  }
  run.enter(entered);
}

void RunProver::leave_out(SymbolicRun& run, const Named& set) {
  write(RunStep::leave_out);
  steps_.count(set.record);
  run.leave_out(set.set);
}

void RunProver::abandon(SymbolicRun& run) {
  write(RunStep::abandon);
  run.abandon();
}

void RunProver::refute(SymbolicRun& run) {
  if (is_rehearsing_) run.drop_obligations();
  if (!run.has_obligations()) return;
  const RecordId record = sink_.new_record();
  const Decision decision = decide_unrolling(
      run.obligations(), task_.context,
      {.work = work_left_, .any_witness = true, .proof = &sink_, .record = record});
  if (decision.witness) throw Unproved("a set is too coarse", false);
  if (!decision.holds()) throw Unproved(decision.undecided, decision.out_of_work);
  work_left_ = std::max(work_left_ - decision.work, 0.0);
  write(RunStep::refute);
  steps_.count(record);
  run.drop_obligations();
}

}  // namespace provenn::systems
