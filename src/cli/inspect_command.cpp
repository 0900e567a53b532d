#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "report/inspection.hpp"
#include "report/json.hpp"

namespace provenn {
namespace {

class InspectCommand final : public Command {
 public:
  Usage usage() override {
    return {.operands = {{"NETWORK", &network_, "FILE", "ONNX or .nnet"}},
            .required_operands = 1,
            .options = settings.nnet.options() + OptionTable{axes_option(settings.options)},
            .verbose_help = "Also list every tensor"};
  }

  ExitStatus run() override {
    Context context(settings.options);
    const NetworkFile network =
        inspect_network(network_, {settings.nnet.scaling(), {.may_be_open = true}}, context);
    if (network.physical) {
      context.warn(network_ +
                   ": its header changes the units; a question's inputs decide whether it is "
                   "applied, or else --nnet-scaling or --no-nnet-scaling does");
    }
    print_answer(settings.json ? inspection_json(network, context.warnings())
                               : inspection_text(network, settings.verbose));
    if (!settings.quiet) {
      for (const std::string& warning : context.warnings()) tell("warning: " + warning);
    }
    return ExitStatus::answered;
  }

 private:
  std::string network_;
};

}  // namespace

std::unique_ptr<Command> inspect_command() { return std::make_unique<InspectCommand>(); }

}  // namespace provenn
