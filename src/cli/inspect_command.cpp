#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "report/inspection.hpp"
#include "report/json.hpp"

namespace provenn {

ExitStatus run(const InspectCommand& command, const Settings& settings) {
  Context context;
  const NetworkFile network =
      inspect_network(command.network, {.nnet_scaling = settings.nnet_scaling}, context);
  print_answer(settings.json ? inspection_json(network, context.warnings())
                             : inspection_text(network, settings.verbose));
  if (!settings.quiet) {
    for (const std::string& warning : context.warnings()) tell("warning: " + warning);
  }
  return ExitStatus::answered;
}

}  // namespace provenn
