#include <algorithm>
#include <array>
#include <iterator>

#include "provenn/option_table.hpp"
#include "systems/methods.hpp"

namespace provenn {

OptionTable system_option_table(Options& options) {
  return option_table(options, systems::method_names());
}

OptionTable policy_option_table(Options& options) {
  static constexpr std::array<std::string_view, 6> methods{"auto",  "explicit", "abstraction",
                                                           "cegar", "boxes",    "bmc"};
  return option_table(options, methods);
}

// A table may mix the kinds of question, so its method may be that of any kind.
OptionTable batch_option_table(Options& options) {
  static const std::vector<std::string_view> methods = [] {
    Options unused;
    std::vector<std::string_view> all;
    for (const auto table_of : {network_option_table, system_option_table, policy_option_table}) {
      const OptionTable table = table_of(unused);
      std::ranges::copy_if(
          std::ranges::find(table, "method", &Option::name)->choices, std::back_inserter(all),
          [&](std::string_view name) { return std::ranges::find(all, name) == all.end(); });
    }
    return all;
  }();
  OptionTable table = network_option_table(options);
  std::ranges::find(table, "method", &Option::name)->choices = methods;
  return table;
}

}  // namespace provenn
