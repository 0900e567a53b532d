#include "api/measure_options.hpp"
#include "cli/commands.hpp"
#include "cli/network_list.hpp"
#include "cli/presentation.hpp"
#include "provenn/range.hpp"

namespace provenn {
namespace {

class RangeCommand final : public Command {
 public:
  Usage usage() override {
    return {.operands = {{"NETWORK", &network_, "FILE", "ONNX or .nnet"},
                         {"SPEC", &specification_, "FILE", "VNN-LIB that gives the input region"}},
            .required_operands = 2,
            .options = OptionTable{precision_option(precision_), proof_option(), report_option()} +
                       settings.nnet.options() + network_option_table(settings.options),
            .footer = "What SPEC says of the outputs is left out."};
  }

  ExitStatus run() override {
    const Network network = open_network(network_, settings);
    const Specification region(specification_);
    ReportFile report(settings, network_);
    const ExitStatus status = ask_and_present(
        Result::Kind::range, settings, report,
        [&](const Options& options) { return output_range(network, region, precision_, options); });
    return report.finish(status, [&](html::Chapter& chapter, const Options& options) {
      illustrate(chapter, {{"", network}}, region, options);
    });
  }

 private:
  std::string network_;
  std::string specification_;
  double precision_ = RadiusQuestion().precision;
};

}  // namespace

std::unique_ptr<Command> range_command() { return std::make_unique<RangeCommand>(); }

}  // namespace provenn
