#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "api/answer.hpp"
#include "api/reading.hpp"
#include "formats/fail.hpp"
#include "formats/file.hpp"
#include "formats/output_path.hpp"
#include "formats/proof_file.hpp"
#include "formats/stored_runs.hpp"
#include "formats/system/system_reader.hpp"
#include "formats/whole_file.hpp"
#include "provenn/option_table.hpp"
#include "provenn/system.hpp"
#include "report/trace_table.hpp"
#include "systems/bmc/milp_method.hpp"
#include "systems/methods.hpp"
#include "systems/proof/write_proof.hpp"
#include "systems/reach/dead_ends.hpp"
#include "systems/step/simulation.hpp"
#include "systems/step/stepper.hpp"

namespace provenn {
namespace {

using systems::Finding;
using systems::Replay;
using systems::System;

std::string run_table(const std::vector<Step>& trace) {
  std::string table = trace_table(trace);
  table.pop_back();
  std::string indented = "    ";
  for (const char letter : table) indented += letter == '\n' ? "\n    " : std::string(1, letter);
  return indented;
}

void refuse_fault(const Replay& run) {
  if (run.ending != Replay::Ending::fault) return;
  if (run.trace.empty()) fail("{}\n  This modelling error is in the start.", run.fault);
  fail("{}\n  This run reaches that modelling error at step {}:\n{}", run.fault,
       last_step(run.trace), run_table(run.trace));
}

void report_finding(Finding finding, Result& result) {
  result.method = finding.method;
  if (finding.kind == Finding::Kind::failed) {
    refuse_fault(finding.replay);
    result.verdict = Verdict::violated;
    result.trace = std::move(finding.replay.trace);
    result.argument = std::move(finding.text);
  } else if (finding.kind == Finding::Kind::holds) {
    result.verdict = Verdict::holds;
    result.argument = std::move(finding.text);
    result.rigorous = finding.rigorous;
  } else {
    result.reason = std::move(finding.text);
  }
}

// Unrolling counts safe steps for all starts, and a flowpipe for each part of them. Both are true.
void sum_up_progress(Result& result) {
  std::uint64_t safe = 0;
  const std::string statistic(systems::safe_steps_statistic);
  if (result.statistics.contains(statistic)) safe = result.statistics[statistic];
  if (result.starts) {
    for (StartRegion& region : result.starts->regions)
      region.safe_steps = std::max<std::size_t>(region.safe_steps, safe);
    if (!std::ranges::all_of(result.starts->regions, &StartRegion::holds))
      safe = systems::least_safe_steps(*result.starts);
    result.proved =
        std::max(result.proved, std::min(systems::proved_share(*result.starts), 0.9999));
  }
  if (safe == 0) return;
  result.statistics[statistic] = safe;
  result.reason += fmt::format("; no run breaks it before step {}", safe);
}

std::unique_ptr<ProofWriter> open_system_proof(const systems::Task& task,
                                               const std::filesystem::path& file) {
  const std::string& proof = task.context.options().proof;
  if (proof.empty()) return nullptr;
  systems::require_provable(task);
  ProofHeader header{"verify-system", {file_hash(file)}};
  for (const std::string& other : task.system.files) header.hashes.push_back(file_hash(other));
  return std::make_unique<ProofWriter>(proof, header);
}

// The verdict stands without its proof.
void complete_proof(const systems::Task& task, const Finding& finding, ProofWriter& proof) {
  std::optional<std::string> hindrance;
  try {
    hindrance = systems::write_proof(task, finding, proof);
  } catch (const Stopped& stopped) {
    hindrance = stopped.what();
  } catch (const std::bad_alloc&) {
    hindrance = "the memory ran out";
  }
  if (!hindrance) return proof.commit();
  task.context.warn("the property holds, but no proof was written: " + *hindrance);
}

template <typename MakeRun>
Simulation gather_runs(const SystemFile& file, std::size_t count, Options options,
                       const MakeRun& make_run) {
  validate(system_option_table(options));
  Simulation simulation;
  const Result result = answer(Result::Kind::system, options, [&](Context& context, Result&) {
    const System system = load_system(file, context);
    for (std::size_t number = 0; number < count; ++number) {
      Replay run;
      try {
        run = make_run(system, number, context);
      } catch (const systems::TooManyCases& error) {
        fail("no choice was found that meets the assumptions: {}", error.what());
      }
      refuse_fault(run);
      if (run.ending == Replay::Ending::blocked && run.trace.empty()) {
        context.warn("no state was found in the start set, which may be empty");
        return;
      }
      if (run.ending == Replay::Ending::blocked) {
        run.trace.pop_back();
        context.warn(
            fmt::format("run {} comes to a dead end after {} steps: no choice was found that meets "
                        "the `assume` lines",
                        number, run.trace.size()));
      } else if (run.ending == Replay::Ending::undecidable) {
        context.warn(
            fmt::format("run {} ends early, since a number grows too large{}", number,
                        system.flow.slots.empty() ? "" : ", or changes too fast to be followed"));
      }
      simulation.runs.push_back(std::move(run.trace));
    }
  });
  simulation.warnings = result.warnings;
  if (!result.reason.empty())
    simulation.warnings.push_back("some runs are missing: " + result.reason);
  return simulation;
}

}  // namespace

std::string system_text(const SystemFile& system, Context& context) {
  return system.text ? decode_text(*system.text, system.file) : read_text(system.file, context);
}

System load_system(const SystemFile& system, Context& context) {
  return systems::read_system(system_text(system, context), system.file,
                              {system.constants, system.networks, system.nnet_scaling}, context);
}

void keep_text(SystemFile& system, const Options& options) {
  const auto read = [&](Context& context) { system.text = system_text(system, context); };
  within_limits(options, read, Result::Kind::system);
}

std::vector<std::vector<Step>> read_runs(const std::filesystem::path& file,
                                         const Options& options) {
  std::vector<std::vector<Step>> runs;
  within_limits(options, [&](Context& context) { runs = read_runs(file, context); });
  return runs;
}

std::vector<std::string> list_properties(const SystemFile& system, const Options& options) {
  std::vector<std::string> names;
  const Result reading = answer(Result::Kind::system, options, [&](Context& context, Result&) {
    names = systems::list_properties(system_text(system, context), system.file, context);
  });
  if (reading.reason.empty()) return names;
  fail("{}: it could not be read: {}", system.file.string(), reading.reason);
}

Result verify_system(const SystemFile& system, const std::string& property,
                     const Options& options) {
  Options checked = options;
  validate(system_option_table(checked));
  bool is_liveness = false;
  Result outcome = answer(Result::Kind::system, options, [&](Context& context, Result& result) {
    result.property = property;
    System model = load_system(system, context);
    const systems::Task task{model, systems::select_property(model, property, system.file),
                             context};
    result.property = task.property.name;
    is_liveness = task.property.is_liveness();
    result.remembers = model.remembers;
    const auto proof = open_system_proof(task, system.file);
    systems::warn_of_dead_ends(task, run_table);
    Finding finding = systems::verify_property(task, options.method, &result.starts);
    if (finding.kind == Finding::Kind::holds) {
      systems::Property proved = task.property;
      if (finding.horizon) proved.last = finding.horizon;
      result.vacuous = systems::is_vacuous({model, proved, context});
      if (proof) complete_proof(task, finding, *proof);
    }
    report_finding(std::move(finding), result);
  });
  // The searches for an unbounded `eventually` count the safe steps of other properties.
  if (is_liveness) outcome.statistics.erase(std::string(systems::safe_steps_statistic));
  if (!outcome.reason.empty()) sum_up_progress(outcome);
  return outcome;
}

bool write_milp(const SystemFile& system, const std::string& property,
                const std::filesystem::path& file, const Options& options) {
  guard_outputs(
      std::array{Output{Output::Kind::milp, file}, Output{Output::Kind::proof, options.proof}});
  const auto write = [&](Context& context, Result&) {
    System model = load_system(system, context);
    const systems::Task task{model, systems::select_property(model, property, system.file),
                             context};
    const Milp program = systems::encode_milp(task);
    const std::string comment =
        fmt::format("{}1: feasible if a run breaks {} or reaches a modelling error", milp_signature,
                    task.property.name);
    write_whole_file(
        file, file.extension() == ".mps" ? to_mps(program, comment) : to_lp(program, comment));
  };
  return answer(Result::Kind::system, options, write).reason.empty();
}

Simulation simulate(const SystemFile& system, std::size_t last_step, std::size_t runs,
                    const Options& options) {
  return gather_runs(
      system, runs, options, [&](const System& model, std::size_t number, Context& context) {
        return systems::random_run(model, last_step, options.seed * 1'000'003 + number, context);
      });
}

Simulation simulate(const SystemFile& system, const std::vector<std::vector<Step>>& runs,
                    const Options& options) {
  return gather_runs(
      system, runs.size(), options, [&](const System& model, std::size_t number, Context& context) {
        return systems::rerun(model, runs[number], fmt::format("stored run {}", number), context);
      });
}

}  // namespace provenn
