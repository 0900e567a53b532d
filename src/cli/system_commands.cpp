#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/interrupt.hpp"
#include "cli/presentation.hpp"
#include "cli/terminal.hpp"
#include "formats/file.hpp"
#include "formats/stored_runs.hpp"
#include "provenn/system.hpp"
#include "report/stored_runs.hpp"
#include "systems/methods.hpp"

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
    Options limits = settings.options;
    limits.interrupt = &catch_interrupts();
    std::error_code ignored;
    Context context(std::filesystem::is_regular_file(file_, ignored) ? Options() : limits);
    SystemFile system{file_, constants_, networks_, read_text(file_, context),
                      settings.nnet.scaling()};
    settings.options.timeout = std::max(0.0, settings.options.timeout - context.seconds());
    return system;
  }

 private:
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
                          expect_option(),
                          proof_option(),
                          report_option()};
    return usage_with(own + option_table(settings.options, systems::method_names()),
                      "Without --property, each property gets a line, and the whole timeout.");
  }

  ExitStatus run() override {
    SystemFile system;
    try {
      system = open_system();
    } catch (const Stopped& stopped) {
      const bool is_late = stopped.cause() == Stopped::Cause::timeout;
      return present({.kind = Result::Kind::system,
                      .property = property_,
                      .verdict = is_late ? Verdict::timed_out : Verdict::unknown,
                      .method = settings.options.method,
                      .reason = stopped.what()},
                     settings);
    }
    std::vector<std::string> names =
        property_.empty() ? list_properties(system) : std::vector{property_};
    if (names.empty()) names.emplace_back();
    if (!milp_.empty() && names.size() > 1) throw InputError("--write-milp needs --property NAME");
    ReportFile report(settings, system.file, {Output::Kind::milp, milp_});
    const ExitStatus status = ask_about_each(
        Result::Kind::system, settings, report, names,
        [&](const std::string& name, const Options& options) {
          return verify_system(system, name,
                               milp_.empty() ? options : save_milp(system, name, options));
        });
    return report.finish(status, [&](html::Chapter& chapter, const Options& options) {
      illustrate(chapter, system, options);
    });
  }

 private:
  // Returns the options, less the time that it took.
  Options save_milp(const SystemFile& system, const std::string& name, Options options) const {
    const Context clock;
    if (!write_milp(system, name, milp_, options))
      tell("warning: a limit was reached before " + milp_ + " was written");
    options.timeout = std::max(options.timeout - clock.seconds(), 1e-3);
    return options;
  }

  std::string property_;
  std::string milp_;
};

class SimulateCommand final : public SystemCommand {
 public:
  Usage usage() override {
    OptionTable limits = option_table(settings.options, {});
    std::erase_if(limits, [](const Option& option) {
      return option.name == "method" || option.name == "threads";
    });
    const OptionTable own{{"steps", &steps_, "N", "Run from step 0 to step N", 0, 1e6},
                          {"runs", &runs_, "N", "The number of random runs", 1, 1e6},
                          {"replay", &replay_, "FILE",
                           "Take the start and the choices from stored runs, in JSON or CSV"},
                          {"csv", &csv_, "", "Print CSV"}};
    return usage_with(own + limits,
                      "--replay reads what `verify-system --json` and this command print.");
  }

  ExitStatus run() override {
    if (csv_ && settings.json) throw InputError("give --csv or --json, not both");
    if (!replay_.empty() && (given.contains("steps") || given.contains("runs"))) {
      throw InputError("--replay takes its runs and their steps from the file");
    }
    const SystemFile system = open_system();
    settings.options.interrupt = &catch_interrupts();
    Context context(settings.options);
    const Simulation simulation =
        replay_.empty() ? simulate(system, steps_, runs_, settings.options)
                        : simulate(system, read_runs(replay_, context), settings.options);
    print_answer(settings.json ? runs_json(simulation)
                 : csv_        ? runs_csv(simulation)
                               : runs_table(simulation));
    for (const std::string& warning : simulation.warnings) {
      if (!settings.quiet) tell("warning: " + warning);
    }
    return ExitStatus::answered;
  }

 private:
  int steps_ = 20;
  int runs_ = 1;
  std::string replay_;
  bool csv_ = false;
};

}  // namespace

std::unique_ptr<Command> verify_system_command() { return std::make_unique<VerifySystemCommand>(); }
std::unique_ptr<Command> simulate_command() { return std::make_unique<SimulateCommand>(); }

}  // namespace provenn
