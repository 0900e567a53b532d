#include <fmt/core.h>

#include <cmath>

#include "cli/commands.hpp"
#include "cli/interrupt.hpp"
#include "cli/network_list.hpp"
#include "cli/terminal.hpp"
#include "cli/watchdog.hpp"
#include "formats/instance_table.hpp"
#include "report/text.hpp"

namespace provenn {
namespace {

bool named_like_specification(std::string_view file) {
  return file.ends_with(".vnnlib") || file.ends_with(".vnnlib.gz");
}

Networks networks_of(const VerifyCommand& command, const Settings& settings) {
  if (command.specification.empty() || command.network.empty() == command.networks.empty()) {
    throw InputError(
        "use `provenn verify NETWORK SPEC` or `provenn verify SPEC --network NAME=FILE`");
  }
  if (command.networks.empty()) {
    if (named_like_specification(command.network) &&
        !named_like_specification(command.specification)) {
      throw InputError(fmt::format("{}: the network comes first: `provenn verify NETWORK SPEC`",
                                   command.network));
    }
    return open_networks(split_network_list(command.network), settings);
  }
  Networks networks;
  for (const std::string& pair : command.networks) {
    const std::size_t sign = pair.find('=');
    if (sign == std::string::npos || sign == 0 || sign + 1 == pair.size()) {
      throw InputError(fmt::format("--network takes NAME=FILE, not '{}'", pair));
    }
    const std::string name = pair.substr(0, sign);
    if (!networks.emplace(name, open_network(pair.substr(sign + 1), settings)).second) {
      throw InputError(fmt::format("--network gives '{}' twice", name));
    }
  }
  return networks;
}

void drop_real_only_counterexample(Result& result) {
  if (!result.counterexample || result.counterexample->survives_rounding) return;
  result.verdict = Verdict::unknown;
  result.reason = "it is violated over the reals, but no counterexample found survives rounding";
  result.counterexample.reset();
}

void present(const Result& result, const Settings& settings) {
  print_answer(settings.json ? to_json(result) : to_text(result));
  if (settings.quiet) return;
  for (const std::string& warning : result.warnings) tell("warning: " + warning);
  if (settings.verbose) {
    tell("method: " + result.method);
    for (const auto& [name, count] : result.statistics) tell(fmt::format("{}: {}", name, count));
  }
  tell(explain(result));
}

}  // namespace

ExitStatus run(const VerifyCommand& command, const Settings& settings) {
  const Networks networks = networks_of(command, settings);
  StatusLine status(!settings.quiet);
  Options options = settings.options;
  options.interrupt = &catch_interrupts();
  options.on_progress = [&](const Progress& progress) {
    status.show(progress.proved, fmt::format("{:.1f}% proved, {} nodes, {:.1f} s",
                                             std::floor(1000 * progress.proved) / 10,
                                             progress.nodes, progress.seconds));
  };

  const auto ask = [&](const Options& watched) {
    Result result = verify(networks, Specification(command.specification), watched);
    if (command.must_survive_rounding) drop_real_only_counterexample(result);
    return result;
  };
  return ask_with_watchdog(options, ask, [&](const Result& result) {
    status.clear();
    present(result, settings);
    if (command.expect.empty() || command.expect == verdict_name(result.verdict)) {
      return ExitStatus::answered;
    }
    tell(fmt::format("expected {}, but the verdict is {}", command.expect,
                     verdict_name(result.verdict)));
    return ExitStatus::unexpected;
  });
}

}  // namespace provenn
