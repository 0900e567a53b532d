#include "keywords.hpp"

#include "api/verify_policy.hpp"
#include "systems/methods.hpp"

namespace provenn::python {

OptionTable keyword_table(std::string_view function, Options& options) {
  if (function == "simulate") {
    OptionTable limits = option_table(options, {});
    std::erase_if(limits, [](const Option& option) {
      return option.name == "method" || option.name == "threads";
    });
    return limits;
  }
  OptionTable table = function == "verify_system"   ? option_table(options, systems::method_names())
                      : function == "verify_policy" ? option_table(options, policy_methods)
                                                    : network_option_table(options);
  table.push_back(proof_option(options));
  return table;
}

}  // namespace provenn::python
