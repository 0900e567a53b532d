#include "system/systems.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "formats/file.hpp"
#include "formats/stored_runs.hpp"
#include "formats/system/system_reader.hpp"
#include "model/system/influence.hpp"
#include "model/system/stored_values.hpp"
#include "provenn/error.hpp"
#include "system/system_proof.hpp"

namespace provenn::checker {
namespace {

struct StatedSystem {
  std::filesystem::path file;
  systems::System system;
  systems::Property property;
};

StatedSystem read_stated_system(const Arguments& arguments, Context& context) {
  systems::Replacements replacements;
  std::string name;
  std::string unused;
  NnetFlags nnet;
  const auto operands =
      arguments.parse(nnet.options() + OptionTable{{"const", &replacements.constants, "NAME=VALUE"},
                                                   {"network", &replacements.networks, "NAME=FILE"},
                                                   {"property", &name},
                                                   {"write-milp", &unused}});
  if (operands.size() != 1) {
    throw InputError("the question is FILE.system, with the options of `verify-system`");
  }
  replacements.nnet_scaling = nnet.scaling();
  const std::filesystem::path file = operands.front();
  systems::System system = read_system(read_text(file, context), file, replacements, context);
  systems::Property property = select_property(system, name, file);
  if (needs_integrator(system, property)) {
    throw InputError(
        fmt::format("`{}` needs differential equations to be solved, which the checker cannot do",
                    property.name));
  }
  return {file, std::move(system), std::move(property)};
}

// This needs no trust: every list of picks is a run, and only its replay counts.
systems::Run guess_picks(const systems::System& system, const std::vector<Step>& stored,
                         Context& context) {
  std::vector<std::optional<Rational>> picks;
  const auto picker = [&](const systems::Expression& choice, const Rational&, const Rational&) {
    return picks[choice.index].value_or(0);
  };
  systems::BallArithmetic arithmetic(256, false, picker, context);
  systems::Evaluator evaluator(system, arithmetic);
  const auto go_through = [&](const systems::Stage& stage, std::size_t step) {
    picks.assign(stage.picks.size(), std::nullopt);
    for (const systems::Variable& variable : system.variables) {
      const bool is_state = variable.role == systems::Variable::Role::state;
      if (variable.picks.empty() || is_state != (&stage == &system.start)) continue;
      const auto numbers = stored_numbers(stored[step], variable, fmt::format("step {}", step));
      if (!numbers) throw Rejection(fmt::format("step {} lacks `{}`", step, variable.name));
      adopt(system, variable, *numbers, evaluator, picks);
    }
    systems::Run::Picks taken;
    for (const std::optional<Rational>& pick : picks) taken.push_back(pick.value_or(0));
    evaluator.restart();
    if (&stage == &system.start || step + 1 < stored.size())
      evaluator.enter(evaluator.numbers(stage.next));
    return taken;
  };
  systems::Run run{go_through(system.start, 0), {}};
  for (std::size_t step = 0; step < stored.size(); ++step) {
    run.steps.push_back(go_through(system.step, step));
  }
  return run;
}

}  // namespace

std::string check_system(const Arguments& arguments, Proof& proof, Context& context) {
  const auto [file, system, property] = read_stated_system(arguments, context);
  if (property.is_liveness()) throw Rejection("no proof speaks of an unbounded `eventually`");
  std::vector<std::filesystem::path> files{file};
  files.insert(files.end(), system.files.begin(), system.files.end());
  check_hashes(proof, files);
  check_runs(system, property, proof, context);
  return "";
}

std::string check_system_trace(const Arguments& arguments, const std::filesystem::path& saved,
                               Context& context) {
  const auto [file, system, property] = read_stated_system(arguments, context);
  std::vector<Step> stored;
  systems::Run run;
  try {
    const auto runs = read_runs(saved, context);
    if (runs.size() > 1 || runs.front().empty()) throw Rejection("the file must have just one run");
    stored = runs.front();
    run = guess_picks(system, stored, context);
  } catch (const InputError& error) {
    throw Rejection(error.what());
  } catch (const systems::Undecidable&) {
    throw Rejection("a value of the run is undefined, or too large");
  }
  const systems::Replay replayed = replay(system, property, run, context);
  for (std::size_t step = 0; step < replayed.trace.size(); ++step) {
    for (const NamedValue& value : replayed.trace[step]) {
      const auto shown = std::ranges::find(stored[step], value.name, &NamedValue::name);
      const auto computed = systems::numbers_of(value);
      if (shown == stored[step].end() || !computed) continue;
      const auto numbers = systems::numbers_of(*shown);
      if (numbers && std::ranges::equal(*numbers, *computed, systems::is_near)) continue;
      throw Rejection(
          fmt::format("step {}: `{}` is not what the system makes it", step, value.name));
    }
  }
  if (const auto loop = find_loop(replayed, relevant_slots(system, property))) {
    return fmt::format(
        "The property is violated: step {} has the state of step {}, and the goal is not met.",
        loop->again, loop->first);
  }
  if (replayed.ending != systems::Replay::Ending::broken) {
    throw Rejection(fmt::format("the run does not break `{}`", property.name));
  }
  return fmt::format("The property is violated: the run breaks it at step {}.",
                     replayed.trace.size() - 1);
}

}  // namespace provenn::checker
