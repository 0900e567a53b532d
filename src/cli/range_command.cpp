#include "commands.hpp"
#include "presentation.hpp"
#include "provenn/range.hpp"

namespace provenn {
namespace {

class RangeCommand final : public Command {
 public:
  Usage usage() override {
    return {.operands = {{"NETWORK", &network_, "FILE", "ONNX or .nnet"},
                         {"SPEC", &specification_, "FILE", "VNN-LIB that gives the input region"}},
            .required_operands = 2,
            .options = OptionTable{precision_option(precision_), proof_option(settings.options),
                                   settings.report_option()} +
                       settings.nnet.options() + network_option_table(settings.options),
            .footer = "What SPEC says of the outputs is left out."};
  }

  ExitStatus run() override {
    const Network network(network_, settings.nnet.scaling());
    const Specification region(specification_);
    prepare_outputs({.report = settings.report, .proof = settings.options.proof});
    const auto ask = [&](const std::string& /*property*/, const Options& options) {
      return output_range(network, region, precision_, options);
    };
    const auto draw = [&](const ReportDraft& draft, const Options& options) {
      return draft.draw({{"", network}}, region, options);
    };
    return ask_and_present(
        {.kind = Result::Kind::range, .subject = network_, .ask = ask, .draw = draw}, settings);
  }

 private:
  std::string network_;
  std::string specification_;
  double precision_ = RadiusQuestion().precision;
};

}  // namespace

std::unique_ptr<Command> range_command() { return std::make_unique<RangeCommand>(); }

}  // namespace provenn
