#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "formats/file.hpp"
#include "networks.hpp"
#include "policy/policies.hpp"
#include "provenn/error.hpp"
#include "provenn/limits.hpp"
#include "system/systems.hpp"

namespace provenn::checker {
namespace {

constexpr std::string_view usage =
    R"(Checks ProveNN's answer without trusting its search.

Usage: provenn-check PROOF <the files and options that stated the question>

PROOF is the file that --proof wrote, or saved output with a counterexample or a run.
Prints `accepted` and exits with 0, or `rejected` and the step that fails and exits with 1.
Unless it is a proof that the property holds, what was accepted follows in words.
With --expect holds|violated, nothing else is accepted.
At a limit of --timeout or --memory, it says so and exits with 2.
)";

struct Kind {
  std::string_view name;
  std::string (*check)(const Arguments&, Proof&, Context&);
};

constexpr std::array kinds{Kind{"verify", check_verify}, Kind{"radius", check_radius},
                           Kind{"range", check_range}, Kind{"verify-system", check_system},
                           Kind{"verify-policy", check_policy}};

int fail(int status, const char* cause) {
  std::fprintf(stderr, "%serror: %s\n", status == 3 ? "internal " : "", cause);
  return status;
}

std::string check(const std::filesystem::path& file, Arguments arguments) {
  const std::string command = arguments.take_command();
  const std::string expected = arguments.expected();
  // The same files state several questions, and the file must not get to choose among them.
  const auto require = [&](const std::string& kind, std::string_view verdict) {
    if (!command.empty() && command != kind) {
      throw Rejection(fmt::format("the file answers `{:.40}`, and not `{}`", kind, command));
    }
    if (!expected.empty() && expected != verdict) {
      throw Rejection(fmt::format("the file does not show the verdict `{}`", expected));
    }
  };
  Context context(arguments.options());
  // One operation on huge numbers may take long, and cannot look at the limits.
  const Watchdog watchdog(context.options(), [](const Result& overrun) {
    std::_Exit(fail(2, overrun.reason.c_str()));
  });
  if (std::filesystem::is_regular_file(file) && std::filesystem::is_empty(file)) {
    throw Rejection("the file is empty");
  }
  const std::string bytes = read_file(file, context);
  if (!is_proof(bytes)) {
    const std::string saved = decode_text(bytes, file);
    const std::string kind = command.empty() ? arguments.implied_command() : command;
    const bool has_run = kind == "verify-system" || kind == "verify-policy";
    require(has_run ? kind : "verify", "violated");
    if (kind == "verify-system") return check_system_trace(arguments, file, context);
    if (kind == "verify-policy") return check_policy_trace(arguments, file, saved, context);
    return check_counterexample(arguments, saved, context);
  }
  Proof proof(bytes);
  require(proof.header().kind, proof.header().kind == "range" ? "" : "holds");
  const auto* kind = std::ranges::find(kinds, proof.header().kind, &Kind::name);
  if (kind == kinds.end()) throw Rejection("the proof is of an unknown kind of question");
  return kind->check(arguments, proof, context);
}

int run(std::span<char*> words) {
  const std::string_view first = words.empty() ? "" : words.front();
  if (first == "--version" || first == "--help" || first == "-h") {
    fmt::print("{}", first == "--version" ? PROVENN_VERSION "\n" : usage);
    return 0;
  }
  if (words.size() < 2) {
    fmt::print(stderr, "{}", usage);
    return 2;
  }
  try {
    const std::string checked = check(first, Arguments(words.subspan(1)));
    fmt::print("accepted\n{}{}", checked, checked.empty() ? "" : "\n");
    return 0;
  } catch (const Rejection& rejection) {
    fmt::print("rejected\n{}\n", rejection.what());
    return 1;
  }
}

}  // namespace
}  // namespace provenn::checker

int main(int argc, char** argv) {
  using provenn::checker::fail;
  try {
    return provenn::checker::run({argv + 1, argv + argc});
  } catch (const provenn::InputError& error) {
    return fail(2, error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return fail(2, error.what());
  } catch (const provenn::Stopped& stopped) {
    return fail(2, stopped.what());
  } catch (const std::bad_alloc&) {
    return fail(2, "the memory ran out");
  } catch (const std::exception& error) {
    return fail(3, error.what());
  }
}
