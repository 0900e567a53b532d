#include <fmt/core.h>

#include "commands.hpp"
#include "presentation.hpp"
#include "socket_dispatcher.hpp"

namespace provenn {
namespace {

bool named_like_specification(std::string_view file) {
  return file.ends_with(".vnnlib") || file.ends_with(".vnnlib.gz");
}

using Networks = std::map<std::string, Network>;

class VerifyCommand final : public Command {
 public:
  Usage usage() override {
    const OptionTable own{
        {"network", &networks_, "NAME=FILE", "The file of a network that SPEC declares"},
        settings.expect_option(),
        proof_option(settings.options),
        settings.report_option(),
        settings.survival_option(),
        {"dispatcher", &socket_},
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
    prepare_outputs({.report = settings.report, .proof = settings.options.proof});
    const Specification specification(specification_);
    const auto ask = [&](const std::string& /*property*/, const Options& options) {
      Result result =
          socket_ == 0 ? verify(networks, specification, options) : ask_cluster(options);
      if (settings.must_survive_rounding) require_surviving_counterexample(result);
      return result;
    };
    const auto draw = [&](const ReportDraft& draft, const Options& options) {
      return draft.draw(networks, specification, options);
    };
    return ask_and_present({.subject = specification_, .ask = ask, .draw = draw}, settings);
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
    if (networks_.empty()) return open_networks(network_files(network_), settings.nnet.scaling());
    Networks networks;
    for (const auto& [name, file] : networks_)
      networks.try_emplace(name, file, settings.nnet.scaling());
    return networks;
  }

  Result ask_cluster(const Options& options) {
    cluster_.networks = networks_.empty() ? network_files(network_) : networks_;
    cluster_.specification = specification_;
    cluster_.nnet_scaling = settings.nnet.scaling();
    SocketDispatcher dispatcher(socket_);
    return verify_on_cluster(cluster_, dispatcher, options);
  }

  ClusterQuestion cluster_;
  std::string network_;
  std::string specification_;
  Assignments networks_;
  int socket_ = 0;  // The link to a cluster, if it is not 0.
};

}  // namespace

std::unique_ptr<Command> verify_command() { return std::make_unique<VerifyCommand>(); }

}  // namespace provenn
