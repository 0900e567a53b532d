#include "policy/smt/bmc.hpp"

#include <fmt/core.h>

#include <deque>

#include "model/jani/errors.hpp"
#include "policy/smt/smt_encoding.hpp"
#include "policy/states/rules.hpp"
#include "policy/states/start_states.hpp"

namespace provenn::policy {
namespace {

class Unrolling {
 public:
  Unrolling(const SafetyTask& task, bool fix_activations, Context& context)
      : task_(task),
        fix_activations_(fix_activations),
        context_(context),
        rules_(rules_of(task, context)),
        solver_(context) {
    add_state();
    std::string starts = "(assert (or false";
    for (const StateSet& set : start_sets(task, context)) starts += states_[0].member_of(set);
    solver_.run(starts + "))");
  }

  /// Whether the last state can end the run in this way. If so, that stays asserted.
  std::optional<bool> can_end(Ending ending) {
    const std::string moves = any_move(ending);
    if (moves.empty()) return false;
    solver_.run(fmt::format("(push)(assert (or {}))", moves));
    const std::optional<bool> can = solver_.check();
    if (can != true) solver_.run("(pop)");
    return can;
  }

  /// Adds a step to a new state, and returns whether there is one. A shortest run repeats none.
  std::optional<bool> extend() {
    add_state();
    std::string text = fmt::format("(assert (or false {}))", any_move(Ending::none));
    for (std::size_t earlier = 0; earlier + 1 < states_.size(); ++earlier) {
      context_.check();
      text += "(assert (or";
      for (Slot slot = 0; slot < task_.width(); ++slot) {
        text += fmt::format(" (distinct {} {})", states_[earlier].slot(slot),
                            states_.back().slot(slot));
      }
      text += "))";
    }
    solver_.run(text);
    return solver_.check();
  }

  Run read(Ending ending) {
    Run run{.ending = ending};
    for (const SmtState& state : states_) run.states.push_back(state.read(solver_));
    return run;
  }

 private:
  void add_state() {
    const std::size_t number = states_.size();
    const SmtState& state = states_.emplace_back(task_, number, context_);
    solver_.run(state.declare(task_.domain));
    if (task_.policy == nullptr) return;
    auto text = state.define_network(fix_activations_ ? &task_.domain : nullptr);
    if (!text) {
      throw jani::UnanswerableProperty(
          "--method bmc needs a piecewise-linear network; try --method auto");
    }
    for (Output output = 0; output < std::ssize(task_.applicable); ++output) {
      *text += fmt::format("(define-fun c{}_{} () Bool {})", number, output, state.chooses(output));
    }
    solver_.run(*text);
  }

  // The moves with an ending from the last state, or those without one into it.
  std::string any_move(Ending ending) const {
    const std::size_t number = states_.size() - (ending == Ending::none ? 2 : 1);
    const SmtState& source = states_[number];
    std::string text;
    for (const Rule& rule : rules_) {
      context_.check();
      for (const Move& move : rule.moves) {
        if (move.ending != ending) continue;
        text += fmt::format("(and {} {}", source.term(rule.guard), source.term(move.guard));
        if (rule.output != no_output) text += fmt::format(" c{}_{}", number, rule.output);
        for (Slot slot = 0; move.outcome != nullptr && slot < task_.width(); ++slot) {
          const Expression value = substitute(jani::variable(slot), move.outcome->assignments);
          text += fmt::format(" (= {} {})", states_.back().slot(slot), source.term(value));
        }
        text += ')';
      }
    }
    return text;
  }

  const SafetyTask& task_;
  bool fix_activations_;
  Context& context_;
  std::vector<Rule> rules_;
  SmtSolver solver_;
  std::deque<SmtState> states_;
};

}  // namespace

Conclusion bounded_model_checking(const SafetyTask& task, std::size_t most_steps,
                                  bool fix_activations, Context& context) {
  const auto undecided = [](std::string reason) {
    return Conclusion{.undecided = std::move(reason), .method = "bmc"};
  };
  Unrolling unrolling(task, fix_activations, context);
  for (std::size_t steps = 0;; ++steps) {
    const std::string gave_up = fmt::format("Z3 gave up on the runs of {} steps", steps);
    for (const Ending ending : {Ending::unsafe, Ending::stall, Ending::fault}) {
      const std::optional<bool> can = unrolling.can_end(ending);
      if (!can) return undecided(gave_up);
      if (*can) return {.run = unrolling.read(ending), .method = "bmc"};
    }
    context.count("safe_lengths");
    const std::optional<bool> goes_on = unrolling.extend();
    if (!goes_on) return undecided(gave_up);
    if (!*goes_on) {
      return {
          .argument = fmt::format(
              "every run is safe for {} steps, and by then has stopped or repeats a state", steps),
          .method = "bmc"};
    }
    if (steps == most_steps) {
      return undecided(fmt::format("every run is safe for {} steps, but some are longer", steps));
    }
  }
}

}  // namespace provenn::policy
