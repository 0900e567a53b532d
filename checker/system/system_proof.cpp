#include "system/system_proof.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <map>
#include <memory>
#include <optional>

#include "model/system/influence.hpp"
#include "model/system/symbolic_run.hpp"
#include "query_proof.hpp"

namespace provenn::checker {
namespace {

using systems::NamedSet;
using systems::RunStep;
using systems::SymbolicRun;

constexpr std::array run_step_names{"abandon", "refute", "follow", "bound_width",
                                    "step",    "cut",    "enter",  "leave_out"};

// Follows the runs from the start, and then those from each set that a branch has named.
class RunChecker {
 public:
  RunChecker(const systems::System& system, const systems::Property& property, Proof& proof,
             Context& context)
      : system_(system),
        property_(property),
        slots_(relevant_slots(system, property)),
        proof_(proof),
        context_(context) {}

  void run() {
    check_tree(first_record, nullptr, proof_.take(first_record));
    while (!unchecked_.empty()) {
      const auto [record, steps] = unchecked_.back();
      unchecked_.pop_back();
      check_tree(record, &sets_.at(record), steps);
    }
  }

 private:
  // Runs that wait for their steps, and the case that they are to take first.
  struct Branch {
    std::shared_ptr<const SymbolicRun> run;
    std::optional<std::int64_t> taken{};
  };

  void check_tree(RecordId record, const NamedSet* origin, ProofCursor cursor) {
    std::size_t steps = 0;
    std::size_t step = 0;
    try {
      branches_ = {{std::make_shared<SymbolicRun>(system_, property_, slots_, origin, context_)}};
      while (!branches_.empty()) {
        context_.check();
        SymbolicRun run = *branches_.back().run;
        if (const auto taken = branches_.back().taken) run.follow(*taken);
        branches_.pop_back();
        while (run.halt() != SymbolicRun::Halt::end || run.has_obligations()) {
          context_.check();
          ++steps;
          step = cursor.index(run_step_names.size(), "kind of step");
          take(static_cast<RunStep>(step), cursor, run);
        }
      }
      if (!cursor.at_end()) throw Rejection("the record goes on after its last branch");
    } catch (const Rejection& rejection) {
      throw Rejection(fmt::format("record {}, step {} ({}): {}", record, steps,
                                  steps == 0 ? "start" : run_step_names.at(step),
                                  rejection.what()));
    }
  }

  void take(RunStep step, ProofCursor& cursor, SymbolicRun& run) {
    switch (step) {
      case RunStep::abandon:
        run.abandon();
        break;
      case RunStep::refute: {
        const Query query = run.obligations();
        check_query(*query.graph, query.violation, proof_, cursor.count(), context_);
        run.drop_obligations();
        break;
      }
      case RunStep::follow:
        follow(cursor, run);
        break;
      case RunStep::bound_width:
        run.bound_width(cursor.finite());
        break;
      case RunStep::step:
        run.take_step();
        break;
      case RunStep::cut:
        cut(cursor, run);
        break;
      case RunStep::enter: {
        std::vector<const NamedSet*> sets;
        for (std::uint64_t count = cursor.count(); count > 0; --count)
          sets.push_back(&named(cursor));
        run.enter(sets);
        break;
      }
      case RunStep::leave_out:
        run.leave_out(named(cursor));
        break;
    }
  }

  // The first branch keeps the obligations, so that they are refuted once.
  void follow(ProofCursor& cursor, SymbolicRun& run) {
    std::vector<std::int64_t> followed;
    for (std::uint64_t count = cursor.count(); count > 0; --count) {
      context_.check();
      const double taken = cursor.finite();
      if (std::abs(taken) > 0x1p53 || taken != std::floor(taken)) throw Rejection("no such case");
      followed.push_back(static_cast<std::int64_t>(taken));
    }
    if (followed.empty()) throw Rejection("no case is followed");
    run.owe_one_of(followed);
    if (followed.size() > 1) {
      const auto rest = std::make_shared<SymbolicRun>(run);
      rest->drop_obligations();
      context_.check_room(followed.size() * sizeof(Branch));
      for (std::size_t i = followed.size(); i-- > 1;) branches_.push_back({rest, followed[i]});
    }
    run.follow(followed.front());
  }

  void cut(ProofCursor& cursor, SymbolicRun& run) {
    std::vector<double> normal;
    while (normal.size() < slots_.size()) normal.push_back(cursor.finite());
    const double at = cursor.finite();
    const auto above = std::make_shared<SymbolicRun>(run);
    above->drop_obligations();
    above->keep_within({normal, {at, infinity}});
    branches_.push_back({above});
    run.keep_within({normal, {-infinity, at}});
  }

  const NamedSet& named(ProofCursor& cursor) {
    context_.check();
    const RecordId record = cursor.count();
    if (!sets_.contains(record)) {
      ProofCursor rest = proof_.take(record);
      sets_.emplace(record, NamedSet::read(rest, slots_.size(), context_));
      unchecked_.emplace_back(record, rest);
    }
    return sets_.at(record);
  }

  const systems::System& system_;
  const systems::Property& property_;
  std::vector<std::size_t> slots_;
  Proof& proof_;
  Context& context_;
  std::map<RecordId, NamedSet> sets_;
  std::vector<std::pair<RecordId, ProofCursor>> unchecked_;
  std::vector<Branch> branches_;  // The last comes first.
};

}  // namespace

void check_runs(const systems::System& system, const systems::Property& property, Proof& proof,
                Context& context) {
  RunChecker(system, property, proof, context).run();
}

}  // namespace provenn::checker
