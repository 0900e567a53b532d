#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <functional>

#include "api/answer.hpp"
#include "api/reading.hpp"
#include "exact/floating_point.hpp"
#include "policy/simulation.hpp"
#include "provenn/policy.hpp"

namespace provenn {
namespace {

// The states at which the runs of a property end, and the name of that ending.
struct Stop {
  jani::Expression states = jani::truth(false);
  std::string ending = "unsafe";
};

// That is the target of a property with one path formula, or what a plain `G` rules out.
Stop stop_of(const jani::StateFormula& formula) {
  using Form = jani::StateFormula::Kind;
  if (!formula.is_on_runs()) {
    const auto is_plain = [](const jani::StateFormula& each) { return each.kind == Form::plain; };
    if (std::ranges::count_if(formula.operands, std::not_fn(is_plain)) != 1) return {};
    return stop_of(*std::ranges::find_if_not(formula.operands, is_plain));
  }
  if (formula.operands.empty() || formula.operands.back().kind != Form::plain) return {};
  const jani::Expression& target = formula.operands.back().expression;
  if (!formula.is_negated) return formula.steps.lower > 0 ? Stop{} : Stop{target, "target"};
  const bool is_always = formula[0].kind == Form::plain && formula[0].expression.is_true();
  return is_always && !formula.is_bounded() ? Stop{target} : Stop{};
}

template <typename MakeRun>
Simulation gather_policy_runs(const PolicyQuestion& question, std::size_t count, Options options,
                              const MakeRun& make_run) {
  validate(simulation_option_table(options));
  Simulation simulation;
  const Result result = answer(Result::Kind::policy, options, [&](Context& context, Result& own) {
    const DefaultFloatingPoint floating_point;
    jani::Question read = jani::read_simulated(sources_of(question), question.property, context);
    apply_filter(question, read);
    const auto* query = std::get_if<jani::PctlQuery>(&read.property);
    const Stop stop = query != nullptr ? stop_of(query->formula) : Stop{};
    jani::Safety runs{.starts = {read.model.initial}, .unsafe = stop.states};
    if (const auto* safety = std::get_if<jani::Safety>(&read.property)) runs = *safety;
    const jani::Expression goal = runs.goal.value_or(jani::truth(false));
    if (question.goal_terminal && !runs.goal) {
      context.warn("--goal-terminal changes nothing: there is no `objective` with a goal");
    }
    const policy::SafetyTask task(
        read.model, read.policy ? &*read.policy : nullptr, runs.starts, runs.unsafe,
        {.applicability_filter = read.policy && read.policy->applicability_filter,
         .terminal = question.goal_terminal ? goal : jani::truth(false)},
        context);
    policy::Simulator simulator(task, goal, context);
    try {
      for (std::size_t number = 0; number < count; ++number) {
        auto [trace, ending] = make_run(simulator, number);
        simulation.runs.push_back(std::move(trace));
        simulation.endings.push_back(ending == "unsafe" ? stop.ending : ending);
      }
    } catch (const policy::UndecidedTie& tie) {
      own.reason = tie.what();
    }
  });
  simulation.warnings = result.warnings;
  if (!result.reason.empty()) {
    simulation.warnings.push_back("some runs are missing: " + result.reason);
  }
  return simulation;
}

}  // namespace

// A pipe can be read only once, so its name alone decides.
bool is_jani_model(const std::filesystem::path& file) {
  const std::filesystem::path suffix = (file.extension() == ".gz" ? file.stem() : file).extension();
  std::error_code ignored;
  if (suffix == ".jani" || suffix == ".system" || !std::filesystem::is_regular_file(file, ignored))
    return suffix == ".jani";
  std::ifstream stream(file);
  return (stream >> std::ws).peek() == '{';
}

Simulation simulate_policy(const PolicyQuestion& question, std::size_t last_step, std::size_t runs,
                           const std::map<std::string, std::string>& start,
                           const Options& options) {
  const auto draw = [&](policy::Simulator& simulator, std::size_t number) {
    policy::Random random(policy::scramble(options.seed) + number);
    return simulator.random_run(simulator.draw_start(start, random), last_step, random);
  };
  return gather_policy_runs(question, runs, options, draw);
}

Simulation simulate_policy(const PolicyQuestion& question,
                           const std::vector<std::vector<Step>>& runs, const Options& options) {
  const auto follow = [&](policy::Simulator& simulator, std::size_t number) {
    return simulator.rerun(runs[number], fmt::format("stored run {}", number));
  };
  return gather_policy_runs(question, runs.size(), options, follow);
}

}  // namespace provenn
