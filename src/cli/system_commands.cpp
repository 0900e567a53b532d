#include <chrono>

#include "commands.hpp"
#include "policy_flags.hpp"
#include "presentation.hpp"
#include "provenn/system.hpp"
#include "terminal.hpp"

namespace provenn {
namespace {

class SystemCommand : public Command {
 protected:
  Usage usage_with(const OptionTable& options, std::string_view footer) {
    const OptionTable replacements{
        {"const", &constants_, "NAME=VALUE", "Replace the value of a constant"},
        {"network", &networks_, "NAME=FILE", "Replace the file of a network"}};
    return {.operands = {{"SYSTEM", &file_, "FILE", "A .system file"}},
            .required_operands = 1,
            .options = replacements + settings.nnet.options() + options,
            .footer = footer};
  }

  // The text is read once, since the file may be a pipe. The wait for one counts against the
  // limits, but a stored file is always read, so that each of its properties can get its line.
  SystemFile open_system() {
    const auto start = std::chrono::steady_clock::now();
    const Options limits = interruptible(settings.options);
    SystemFile system{file_, constants_, networks_, {}, settings.nnet.scaling()};
    std::error_code ignored;
    keep_text(system, std::filesystem::is_regular_file(file_, ignored) ? Options() : limits);
    charge_time(settings.options, start);
    return system;
  }

  std::string file_;
  Assignments constants_;
  Assignments networks_;
};

class VerifySystemCommand final : public SystemCommand {
 public:
  Usage usage() override {
    const OptionTable own{{"property", &property_, "NAME", "Verify only this property"},
                          {"write-milp", &milp_, "FILE",
                           "First save the property as a mixed-integer program, in LP or .mps"},
                          settings.expect_option(),
                          proof_option(settings.options),
                          settings.report_option()};
    return usage_with(own + system_option_table(settings.options),
                      "Without --property, each property gets a line, and the whole timeout.");
  }

  ExitStatus run() override {
    SystemFile system;
    try {
      system = open_system();
    } catch (LimitError& limit) {
      limit.result.property = property_;
      return present(limit.result, settings);
    }
    std::vector<std::string> names =
        property_.empty() ? list_properties(system) : std::vector{property_};
    if (names.empty()) names.emplace_back();
    if (!milp_.empty() && names.size() > 1) throw InputError("--write-milp needs --property NAME");
    prepare_outputs({.report = settings.report, .milp = milp_, .proof = settings.options.proof});
    const auto ask = [&](const std::string& name, Options options) {
      const auto start = std::chrono::steady_clock::now();
      if (!milp_.empty() && !write_milp(system, name, milp_, options)) {
        tell("warning: a limit was reached before " + milp_ + " was written");
      }
      charge_time(options, start);
      return verify_system(system, name, options);
    };
    const auto draw = [&](const ReportDraft& draft, const Options& options) {
      return draft.draw(system, options);
    };
    return ask_and_present({Result::Kind::system, system.file, names, ask, draw}, settings);
  }

 private:
  std::string property_;
  std::string milp_;
};

class SimulateCommand final : public SystemCommand {
 public:
  Usage usage() override {
    const OptionTable own{{"steps", &steps_, "N", "Run from step 0 to step N", 0, 1e6},
                          {"runs", &runs_, "N", "The number of random runs", 1, 1e6},
                          {"replay", &replay_, "FILE",
                           "Take the start and the choices from stored runs, in JSON or CSV"},
                          {"csv", &csv_, "", "Print CSV"}};
    Usage usage = usage_with(own + jani_options() + simulation_option_table(settings.options),
                             "--replay reads what this command prints, and the JSON of "
                             "verify-system and verify-policy.");
    usage.operands = {{"FILE", &file_, "FILE", "A .system file, or a JANI model"}};
    return usage;
  }

  ExitStatus run() override {
    if (csv_ && settings.json) throw InputError("give --csv or --json, not both");
    if (!replay_.empty() &&
        (given.contains("steps") || given.contains("runs") || given.contains("start"))) {
      throw InputError("--replay takes its runs and their steps from the file");
    }
    const Simulation simulation = is_jani_model(file_) ? of_model() : of_system();
    print_answer(settings.json ? to_json(simulation)
                 : csv_        ? to_csv(simulation)
                               : to_text(simulation));
    warn(simulation.warnings, settings);
    return ExitStatus::answered;
  }

 private:
  OptionTable jani_options() {
    return OptionTable{
               {"property", &flags_.question.property, "NAME",
                "JANI: the property whose start and unsafe states count"},
               {"start", &start_, "NAME=VALUE", "JANI: the value of a variable at step 0"}} +
           flags_.options();
  }

  Simulation of_system() {
    for (const Option& option : jani_options()) {
      if (!given.contains(option.name)) continue;
      throw InputError("--" + std::string(option.name) +
                       " is for a JANI model, whose name ends in .jani");
    }
    const SystemFile system = open_system();
    const Options options = interruptible(settings.options);
    return replay_.empty() ? simulate(system, steps_, runs_, options)
                           : simulate(system, read_runs(replay_, options), options);
  }

  Simulation of_model() {
    if (!networks_.empty())
      throw InputError("--network is for a system; a JANI model takes --policy");
    PolicyQuestion question = flags_.on(file_, settings.nnet);
    question.constants = constants_;
    const Options options = interruptible(settings.options);
    return replay_.empty() ? simulate_policy(question, steps_, runs_, start_, options)
                           : simulate_policy(question, read_runs(replay_, options), options);
  }

  PolicyFlags flags_;
  Assignments start_;
  int steps_ = 20;
  int runs_ = 1;
  std::string replay_;
  bool csv_ = false;
};

}  // namespace

std::unique_ptr<Command> verify_system_command() { return std::make_unique<VerifySystemCommand>(); }
std::unique_ptr<Command> simulate_command() { return std::make_unique<SimulateCommand>(); }

}  // namespace provenn
