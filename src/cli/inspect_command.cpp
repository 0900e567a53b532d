#include "commands.hpp"
#include "presentation.hpp"
#include "provenn/inspect.hpp"
#include "terminal.hpp"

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
    const Inspection network = inspect(network_, settings.nnet.scaling(), settings.options);
    print_answer(settings.json ? to_json(network) : to_text(network, settings.verbose));
    warn(network.warnings, settings);
    return ExitStatus::answered;
  }

 private:
  std::string network_;
};

}  // namespace

std::unique_ptr<Command> inspect_command() { return std::make_unique<InspectCommand>(); }

}  // namespace provenn
