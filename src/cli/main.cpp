#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "base/context.hpp"
#include "base/option_table.hpp"
#include "cli/capabilities.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace provenn {
namespace {

void add_search_options(CLI::App& app, Options& options) {
  for (const OptionEntry& entry : option_table()) {
    const auto set = [&entry, &options](const std::string& text) { entry.set(options, text); };
    const std::string choices = entry.choices.empty() ? "" : ": " + entry.range();
    const std::string help =
        fmt::format("{}{} (default: {})", entry.help, choices, entry.show(Options{}));
    app.add_option_function<std::string>(fmt::format("--{}", entry.name), set, help)
        ->type_name(std::string(entry.placeholder));
  }
}

void add_flags(CLI::App& app, Settings& settings, const std::string& verbose_help) {
  app.add_flag("--nnet-scaling", settings.nnet_scaling,
               "Apply a .nnet file's header: normalise the inputs, and scale the outputs back");
  app.add_flag("--json", settings.json, "Print one JSON object for each answer");
  auto* quiet = app.add_flag("-q,--quiet", settings.quiet, "Print only answers and errors");
  app.add_flag("-v,--verbose", settings.verbose, verbose_help)->excludes(quiet);
}

CLI::App* add_verify(CLI::App& program, VerifyCommand& command, Settings& settings) {
  CLI::App* app = program.add_subcommand("verify", "Prove a property, or find a counterexample");
  app->add_option("NETWORK", command.network, "ONNX or .nnet; left out with --network")
      ->type_name("FILE");
  app->add_option("SPEC", command.specification, "VNN-LIB 1 or 2")->type_name("FILE");
  app->callback([&command] {
    if (command.specification.empty()) command.network.swap(command.specification);
  });
  app->add_option("--network", command.networks, "The file of a network that SPEC declares")
      ->type_name("NAME=FILE")
      ->allow_extra_args(false);
  app->add_option("--expect", command.expect, "Exit with status 1 on any other verdict")
      ->type_name("VERDICT")
      ->check(CLI::IsMember({"holds", "violated"}));
  app->add_flag("--must-survive-rounding", command.must_survive_rounding,
                "Answer unknown if the counterexample fails in the model's own floating point");
  add_search_options(*app, settings.options);
  add_flags(*app, settings, "Also print the counts of work");
  app->footer(
      "Either file may be gzipped. SPEC describes what must not happen: unsat means that the\n"
      "property holds, and sat that it is violated.");
  return app;
}

CLI::App* add_inspect(CLI::App& program, InspectCommand& command, Settings& settings) {
  CLI::App* app = program.add_subcommand(
      "inspect", "Show a network's shapes, operators and neurons, and what is unsupported");
  app->add_option("NETWORK", command.network, "ONNX or .nnet")->type_name("FILE")->required();
  add_flags(*app, settings, "Also list every tensor");
  return app;
}

CLI::App* add_batch(CLI::App& program, BatchCommand& command, Settings& settings) {
  CLI::App* app = program.add_subcommand("batch", "Verify every row of a table");
  app->add_option("TABLE", command.table, "CSV with the columns network, specification, timeout")
      ->type_name("FILE")
      ->required();
  app->add_option("--expected", command.expected, "Compare with this table of answers")
      ->type_name("FILE");
  auto* results = app->add_option("--results", command.results,
                                  "Keep the results in this CSV file, and resume from it");
  results->type_name("FILE");
  app->add_flag("--restart", command.restart, "Discard the results of earlier runs")
      ->needs(results);
  add_search_options(*app, settings.options);
  add_flags(*app, settings, "Also print a line for each row");
  app->footer("Limits are for each row, and --timeout replaces the table's.");
  return app;
}

void add_supports(CLI::App& program) {
  CLI::App* app = program.add_subcommand("supports", "Answer the VNN-LIB 2 standard's questions");
  app->require_option(1);
  const auto asked = std::make_shared<std::vector<std::string>>();
  for (const auto& [name, help, answer] : capabilities()) {
    app->add_flag_callback(
        fmt::format("--{}", name), [asked, lines = answer] { *asked = lines; }, std::string(help));
  }
  app->callback([asked] {
    for (const std::string& line : *asked) print_answer(line + '\n');
  });
}

ExitStatus run_command_line(int count, char** words) {
  CLI::App program(
      "ProveNN proves that a neural network is safe, or shows an input where it is not.",
      "provenn");
  program.get_formatter()->column_width(36);
  program.set_version_flag("--version", std::string(version()), "Print the version");
  program.add_flag_callback(
      "--name", [] { throw CLI::CallForVersion("ProveNN", 0); }, "Print the name");
  program.require_subcommand(0, 1);

  Settings settings;
  VerifyCommand verify_command;
  InspectCommand inspect_command;
  BatchCommand batch_command;
  const CLI::App* verify_app = add_verify(program, verify_command, settings);
  const CLI::App* inspect_app = add_inspect(program, inspect_command, settings);
  const CLI::App* batch_app = add_batch(program, batch_command, settings);
  add_supports(program);

  try {
    program.parse(count, words);
  } catch (const CLI::Success& request) {
    program.exit(request);
    return ExitStatus::answered;
  } catch (const CLI::ParseError& error) {
    const auto chosen = program.get_subcommands();
    throw InputError(fmt::format("{}; see `provenn {}--help`", error.what(),
                                 chosen.empty() ? "" : chosen.front()->get_name() + ' '));
  }

  batch_command.timeout_given = batch_app->count("--timeout") > 0;
  if (verify_app->parsed()) return run(verify_command, settings);
  if (inspect_app->parsed()) return run(inspect_command, settings);
  if (batch_app->parsed()) return run(batch_command, settings);
  if (!program.get_subcommands().empty()) return ExitStatus::answered;
  std::fputs(program.help().c_str(), stderr);
  return ExitStatus::bad_input;
}

ExitStatus fail(ExitStatus status, const char* cause) {
  tell((status == ExitStatus::bad_input ? "error: " : "internal error: ") + std::string(cause));
  return status;
}

ExitStatus run_and_report_errors(int count, char** words) {
  try {
    return run_command_line(count, words);
  } catch (const InputError& error) {
    return fail(ExitStatus::bad_input, error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return fail(ExitStatus::bad_input, error.what());
  } catch (const Stopped& stopped) {
    return fail(ExitStatus::bad_input, stopped.what());
  } catch (const std::exception& error) {
    return fail(ExitStatus::internal_error, error.what());
  }
}

}  // namespace
}  // namespace provenn

int main(int argc, char** argv) {
  return static_cast<int>(provenn::run_and_report_errors(argc, argv));
}
