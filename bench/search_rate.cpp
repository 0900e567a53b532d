// Answers one question on the processor and on a GPU, and compares their subproblems a second.
//
//     search_rate NETWORK SPEC SECONDS [DEVICE...]
//
// The rate "in all" is over the whole question. The rate "searching" is over its second half, which
// leaves out reading, the first bounds and opening the GPU. Both include every certification.
#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "provenn/provenn.hpp"
#include "provenn/text.hpp"

namespace {

void measure(const char* network, const char* specification, provenn::Options options) {
  std::vector<provenn::Progress> reports;
  options.on_progress = [&](const provenn::Progress& progress) { reports.push_back(progress); };
  const provenn::Result result =
      provenn::verify(provenn::Network(network), provenn::Specification(specification), options);
  const auto count = result.statistics.find("nodes");
  const double nodes = count == result.statistics.end() ? 0 : static_cast<double>(count->second);
  const auto middle = std::ranges::find_if(
      reports, [&](const auto& report) { return report.seconds >= result.seconds / 2; });
  const provenn::Progress from = middle == reports.end() ? provenn::Progress{} : *middle;
  fmt::print(
      "{:4} {:9} {:5.1f} s, {:8.0f} subproblems; a second {:7.0f} in all, {:7.0f} searching\n",
      options.device, provenn::verdict_name(result.verdict), result.seconds, nodes,
      nodes / result.seconds,
      (nodes - static_cast<double>(from.nodes)) / (result.seconds - from.seconds));
  for (const std::string& warning : result.warnings) fmt::print("warning: {}\n", warning);
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 4) {
    fmt::print(stderr, "usage: search_rate NETWORK SPEC SECONDS [DEVICE...]\n");
    return 2;
  }
  std::vector<std::string> devices(arguments + 4, arguments + count);
  if (devices.empty()) devices = {"cpu", "auto"};
  for (const std::string& device : devices)
    measure(arguments[1], arguments[2], {.timeout = std::stod(arguments[3]), .device = device});
}
