#include <fmt/core.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdlib>

#include "commands.hpp"
#include "provenn/inspect.hpp"
#include "provenn/report.hpp"
#include "terminal.hpp"

namespace provenn {
namespace {

struct Subcommand {
  std::string_view name;
  std::string_view summary;
  std::unique_ptr<Command> (*make)();
};

constexpr std::array subcommands{
    Subcommand{"verify", "Prove a property, or find a counterexample", verify_command},
    Subcommand{"verify-system",
               "Prove a property of a system over time, or find a run that breaks it",
               verify_system_command},
    Subcommand{"verify-policy",
               "Prove an action policy safe on a JANI model, or bound a probability",
               verify_policy_command},
    Subcommand{"simulate", "Show random runs of a system or a JANI model, or replay stored ones",
               simulate_command},
    Subcommand{"radius", "Find how far from a point the class stays the same", radius_command},
    Subcommand{"range", "Bound each output over an input region", range_command},
    Subcommand{"inspect", "Show a network's shapes, operators and neurons, and what is unsupported",
               inspect_command},
    Subcommand{"batch", "Verify every row of a table", batch_command},
    Subcommand{"work", "", work_command},
};

void add_option(CLI::App& app, const Option& option, Command& command) {
  std::string name = fmt::format("--{}", option.name);
  if (name == "--quiet" || name == "--verbose") name = fmt::format("-{},{}", name[2], name);
  const auto set = [option, &command](const std::string& text) {
    option.set(text);
    command.given.insert(option.name);
  };
  std::string help(option.help);
  if (const auto* flag = std::get_if<bool*>(&option.field)) {
    app.add_flag_callback(name, [set, turned = **flag ? "false" : "true"] { set(turned); }, help);
    return;
  }
  if (!option.choices.empty()) help += ": " + option.range();
  if (!option.show().empty()) help += fmt::format(" (default: {})", option.show());
  CLI::Option* added = app.add_option(name)
                           ->description(help)
                           ->type_name(std::string(option.placeholder))
                           ->each(set);
  if (std::holds_alternative<Assignments*>(option.field)) added->take_all();
  if (option.help.empty()) added->group("");  // Hidden: it is for provenn-cluster alone.
}

void add_usage(CLI::App& app, Command& command) {
  const Usage usage = command.usage();
  for (std::size_t i = 0; i < usage.operands.size(); ++i) {
    const Option& operand = usage.operands[i];
    app.add_option(std::string(operand.name))
        ->description(std::string(operand.help))
        ->type_name(std::string(operand.placeholder))
        ->each([operand](const std::string& text) { operand.set(text); })
        ->required(i < usage.required_operands);
  }
  for (const Option& option : usage.options) add_option(app, option, command);
  for (const Option& option : command.settings.printing_options()) add_option(app, option, command);
  CLI::Option* verbose = app.get_option("--verbose")->excludes("--quiet");
  if (!usage.verbose_help.empty()) verbose->description(std::string(usage.verbose_help));
  app.footer(std::string(usage.footer));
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

  std::unique_ptr<Command> command;
  for (const auto& [name, summary, make] : subcommands) {
    CLI::App* app = program.add_subcommand(std::string(name), std::string(summary));
    if (summary.empty()) app->group("");
    // Only the chosen command's options are set up, which keeps the start quick.
    app->preparse_callback([&command, app, maker = make](std::size_t /*words_left*/) {
      command = maker();
      add_usage(*app, *command);
    });
  }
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

  if (command) {
    prepare_outputs({.proof = command->settings.options.proof});
    return command->run();
  }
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
  } catch (const std::bad_alloc&) {
    return fail(ExitStatus::bad_input, "the memory ran out");
  } catch (const std::exception& error) {
    return fail(ExitStatus::internal_error, error.what());
  }
}

// NOLINTBEGIN(concurrency-mt-unsafe, *-no-malloc): it runs before any thread, and is about malloc.
/// Sets the allocator up for a short life. On an easy question, the system would otherwise spend as
/// long on handing out pages and taking them back as the engine does on the answer.
void prepare_heap() {
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  constexpr int megabyte = 1 << 20;
  mallopt(M_MMAP_THRESHOLD, 32 * megabyte);
  mallopt(M_TRIM_THRESHOLD, 128 * megabyte);

  // The heap grows once, by address space alone, and that part takes huge pages as it is touched.
  char* const start = static_cast<char*>(sbrk(0));
  mallopt(M_TOP_PAD, 96 * megabyte);
  void* const volatile more = std::malloc(megabyte);
  std::free(more);
  mallopt(M_TOP_PAD, megabyte);
  madvise(start, static_cast<char*>(sbrk(0)) - start, MADV_HUGEPAGE);
#endif
}
// NOLINTEND(concurrency-mt-unsafe, *-no-malloc)

}  // namespace
}  // namespace provenn

int main(int argc, char** argv) {
  provenn::prepare_heap();
  return static_cast<int>(provenn::run_and_report_errors(argc, argv));
}
