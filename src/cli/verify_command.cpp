#include <fmt/core.h>

#include "cli/cluster/parts.hpp"
#include "cli/commands.hpp"
#include "cli/network_list.hpp"
#include "cli/presentation.hpp"
#include "formats/instance_table.hpp"

namespace provenn {
namespace {

bool named_like_specification(std::string_view file) {
  return file.ends_with(".vnnlib") || file.ends_with(".vnnlib.gz");
}

void drop_real_only_counterexample(Result& result) {
  if (!result.counterexample || result.counterexample->survives_rounding) return;
  result.verdict = Verdict::unknown;
  result.reason = "it is violated over the reals, but no counterexample found survives rounding";
  result.counterexample.reset();
}

class VerifyCommand final : public Command {
 public:
  Usage usage() override {
    const OptionTable own{
        {"network", &networks_, "NAME=FILE", "The file of a network that SPEC declares"},
        expect_option(),
        proof_option(),
        report_option(),
        {"must-survive-rounding", &must_survive_rounding_, "",
         "Answer unknown if the counterexample fails in the model's own floating point"},
        {"dispatcher", &cluster_.dispatcher},
        {.name = "patience", .field = &cluster_.patience, .minimum = 0.001}};
    return {.operands = {{"NETWORK", &network_, "FILE", "ONNX or .nnet; left out with --network"},
                         {"SPEC", &specification_, "FILE", "VNN-LIB 1 or 2"}},
            .options = own + settings.nnet.options() + network_option_table(settings.options),
            .footer =
                "Either file may be gzipped. SPEC describes what must not happen: unsat means "
                "that the\nproperty holds, and sat that it is violated."};
  }

  ExitStatus run() override {
    if (specification_.empty()) network_.swap(specification_);
    const Networks networks = open();
    ReportFile report(settings, specification_);
    const ExitStatus status =
        ask_and_present(Result::Kind::network, settings, report, [&](const Options& options) {
          Result result = cluster_.dispatcher == 0
                              ? verify(networks, Specification(specification_), options)
                              : ask_cluster(options);
          if (must_survive_rounding_) drop_real_only_counterexample(result);
          return result;
        });
    return report.finish(status, [&](html::Chapter& chapter, const Options& options) {
      illustrate(chapter, networks, Specification(specification_), options);
    });
  }

 private:
  Networks open() const {
    if (specification_.empty() || network_.empty() == networks_.empty()) {
      throw InputError(
          "use `provenn verify NETWORK SPEC` or `provenn verify SPEC --network NAME=FILE`");
    }
    if (named_like_specification(network_) && !named_like_specification(specification_)) {
      throw InputError(
          fmt::format("{}: the network comes first: `provenn verify NETWORK SPEC`", network_));
    }
    if (networks_.empty()) return open_networks(split_network_list(network_), settings);
    Networks networks;
    for (const auto& [name, file] : networks_) networks.emplace(name, open_network(file, settings));
    return networks;
  }

  Result ask_cluster(const Options& options) {
    cluster_.networks = networks_.empty() ? split_network_list(network_) : networks_;
    cluster_.specification = specification_;
    return verify_on_cluster(cluster_, {.options = options, .nnet = settings.nnet});
  }

  ClusterQuestion cluster_;
  std::string network_;
  std::string specification_;
  Assignments networks_;
  bool must_survive_rounding_ = false;
};

}  // namespace

std::unique_ptr<Command> verify_command() { return std::make_unique<VerifyCommand>(); }

}  // namespace provenn
