#include "policy/answer_question.hpp"

#include <fmt/core.h>

#include <new>

#include "base/budget.hpp"
#include "base/parameters.hpp"
#include "exact/floating_point.hpp"
#include "model/jani/errors.hpp"
#include "policy/abstraction/abstract_reachability.hpp"
#include "policy/abstraction/cegar.hpp"
#include "policy/answer_query.hpp"
#include "policy/boxes/box_search.hpp"
#include "policy/explicit/explicit_search.hpp"
#include "policy/last_chance.hpp"
#include "policy/portfolio.hpp"
#include "policy/probability/bounds.hpp"
#include "policy/proof/closure_proof.hpp"
#include "policy/replay.hpp"
#include "policy/smt/bmc.hpp"
#include "policy/stall_warning.hpp"
#include "policy/states/start_states.hpp"

namespace provenn::policy {
namespace {

bool has_start_state(const SafetyTask& task, Context& context) {
  TransitionTest tester(task, {}, context);
  tester.focus(task.domain, 0, Patience::brief);
  Budget budget(context);
  return std::ranges::any_of(start_sets(task, context), [&](const StateSet& set) {
    return tester.test(set, no_output, budget).exists != Truth::no;
  });
}

// Returns 0, 1, or 2 if there may be more than one.
std::size_t count_starts(const SafetyTask& task, Context& context) {
  StateLister lister(task, start_sets(task, context));
  std::vector<std::int32_t> states;
  lister.list(2, states, context);
  if (states.empty() && !has_start_state(task, context)) return 0;
  return states.size() == task.width() && lister.finished() ? 1 : 2;
}

// Runs a step that follows the verdict. A limit ends only that step, with a warning of what is
// therefore missing.
template <typename Step>
void after_verdict(std::string_view missing, Context& context, const Step& step) {
  try {
    step();
  } catch (const Stopped& stopped) {
    context.warn(fmt::format("{}: {}", missing, stopped.what()));
  } catch (const std::bad_alloc&) {
    context.warn(fmt::format("{}: the memory ran out", missing));
  }
}

class Answerer {
 public:
  Answerer(const jani::Question& question, const Settings& settings, Context& context,
           Result& result)
      : model_(question.model),
        policy_(question.policy ? &*question.policy : nullptr),
        settings_(settings),
        method_(context.options().method),
        context_(context),
        result_(result) {}

  void operator()(const jani::Safety& property) {
    Semantics semantics{has_filter(), settings_.stall_is_unsafe};
    if (settings_.goal_terminal && property.goal) semantics.terminal = *property.goal;
    if (settings_.goal_terminal && !property.goal) {
      context_.warn("--goal-terminal changes nothing: the property has no `objective` with a goal");
    }
    const SafetyTask task(model_, policy_, property.starts, property.unsafe, semantics, context_);
    if (settings_.proof != nullptr) set_ = std::make_unique<DiagramBuilder>();
    const Conclusion conclusion = conclude(task, property);
    result_.method = conclusion.method;
    if (set_ && conclusion.holds()) write_proof(task, property);
    if (conclusion.run) {
      result_.trace = replay(task, *conclusion.run, context_);
      result_.verdict = Verdict::violated;
      if (conclusion.run->ending == Ending::stall) {
        result_.argument = "the policy stalls: its last action is not applicable";
      }
      result_.last_chance = find_last_chance(task, *conclusion.run, context_);
    } else if (conclusion.holds()) {
      result_.verdict = Verdict::holds;
      result_.argument = conclusion.argument;
      result_.vacuous = property.lacks_reach;
      if (settings_.probability) result_.probability = {0, 0};
      after_verdict("it is not known whether any state meets the start condition", context_, [&] {
        if (has_start_state(task, context_)) return;
        result_.vacuous = true;
        context_.warn("no state meets the start condition");
      });
      warn_of_stalling(task, property.goal, context_);
      return;
    }
    result_.reason = conclusion.undecided;
    if (settings_.probability) bound_risk(task, conclusion);
  }

  void operator()(const jani::PctlQuery& query) {
    if (settings_.goal_terminal || settings_.stall_is_unsafe) {
      throw jani::UnanswerableProperty(
          "--goal-terminal and --stall-is-unsafe are for safety properties");
    }
    const SafetyTask task(model_, policy_, {model_.initial}, jani::truth(false),
                          {.applicability_filter = has_filter(), .terminal = query.settled(model_)},
                          context_);
    const std::size_t starts = count_starts(task, context_);
    if (starts == 0) throw InputError(model_.source + ": no state is initial");
    if (const auto plain = as_reachability(query);
        plain && (plain->one_run_decides || starts == 1)) {
      seek_run(*plain, task);
    } else if (method_ == "auto" || method_ == "explicit") {
      answer_query(task, query, context_, result_);
    } else {
      throw jani::UnanswerableProperty(fmt::format(
          "--method {} is for safety and plain reachability; this property needs auto or explicit",
          method_));
    }
  }

 private:
  bool has_filter() const { return policy_ != nullptr && policy_->applicability_filter; }

  // To the methods for safety, the run that is sought is a violation.
  void seek_run(const jani::PlainReachability& claim, SafetyTask task) {
    const Expression is_sound = jani::all({!model_.ill_formed, !undefined(claim.target)});
    task.unsafe = simplify(jani::all({is_sound, claim.target}), task.domain);
    task.semantics.terminal = jani::all({is_sound, !undefined(claim.stay), !claim.stay});
    const Conclusion conclusion = conclude(task, {});
    result_.method = conclusion.method;
    result_.reason = conclusion.undecided;
    if (!conclusion.run && !conclusion.holds()) return;
    if (conclusion.run) result_.trace = replay(task, *conclusion.run, context_);
    if (!conclusion.run) result_.argument = "no run reaches the target";
    result_.verdict = conclusion.holds() == claim.is_denied ? Verdict::holds : Verdict::violated;
  }

  Conclusion conclude(const SafetyTask& task, const jani::Safety& property) {
    const Enhancements& enhancements = settings_.enhancements;
    const auto run = [&](SafetyMethod& method) {
      Budget unlimited(context_);
      Conclusion conclusion = method.resume(unlimited);
      if (set_ && conclusion.holds()) method.export_invariant(*set_);
      return conclusion;
    };
    if (method_ == "explicit") return run(*explicit_search(task, context_));
    if (method_ == "boxes") return run(*box_search(task, enhancements, context_));
    if (method_ == "cegar") return run(cegar_.emplace(task, Expressions{}, enhancements, context_));
    if (method_ == "bmc") {
      return bounded_model_checking(task, settings_.most_steps, enhancements.activation_fixing,
                                    context_);
    }
    if (method_ != "abstraction")
      return run_portfolio(task, property.predicates, enhancements, context_, set_.get());

    given_.emplace(task, Abstraction::Within::domain, enhancements, Patience::endless, context_);
    for (const Expression& each : property.predicates) {
      context_.check();
      given_->partition().split_everywhere(each);
    }
    reached_ = explore_fully(*given_, Patience::endless, context_);
    return conclude_from(*given_, reached_, context_);
  }

  // Bounded model checking finds no set, and an abstraction's may leave a modelling error open.
  // Then the default method finds one.
  void write_proof(const SafetyTask& task, const jani::Safety& property) {
    if (given_ && !may_fault(*given_, reached_)) {
      set_->take_cells(given_->partition(), reached_);
    } else if (given_ || method_ == "bmc") {
      const Conclusion again =
          run_portfolio(task, property.predicates, settings_.enhancements, context_, set_.get());
      if (again.run) replay(task, *again.run, context_);
      if (again.run) throw std::logic_error("a task that held has a run that is not safe");
      if (!again.holds()) throw InputError("no proof can be written: " + again.undecided);
    }
    prove_closed(task, *set_, *settings_.proof, context_);
  }

  // An abstraction gives the upper bound alone. The lower one comes from the runs of some start
  // states. A limit leaves the verdict as it is.
  void bound_risk(const SafetyTask& task, const Conclusion& conclusion) {
    Exploration how;
    if (conclusion.run) how.first_starts = {conclusion.run->states.front()};
    Findings found{.bounds = {0, 1}};
    after_verdict("the probability's bounds are not final", context_, [&] {
      if (cegar_) reached_ = explore_fully(cegar_->abstraction(), Patience::brief, context_);
      if (cegar_ || given_) {
        Abstraction& abstraction = cegar_ ? cegar_->abstraction() : *given_;
        found.bounds.upper = bound_abstractly(abstraction, reached_, context_);
        how.most_states = context_.parameters().mdp_states_beside_abstraction;
      }
      check_explicitly(task, query_of_risk(), how, found, context_);
    });
    if (found.fault) replay(task, *found.fault, context_);
    result_.probability = {found.bounds.lower, found.bounds.upper};
  }

  const jani::Model& model_;
  const jani::Policy* policy_;
  const Settings& settings_;
  const std::string& method_;
  Context& context_;
  Result& result_;
  std::optional<Cegar> cegar_;
  std::optional<Abstraction> given_;
  std::vector<AbstractState*> reached_;
  std::unique_ptr<DiagramBuilder> set_;  // Only for a proof.
};

}  // namespace

void answer_question(const jani::Question& question, const Settings& settings, Context& context,
                     Result& result) {
  const DefaultFloatingPoint floating_point;
  try {
    std::visit(Answerer(question, settings, context, result), question.property);
  } catch (const UndecidedTie& tie) {
    if (result.verdict == Verdict::unknown) result.reason = tie.what();
  }
}

}  // namespace provenn::policy
