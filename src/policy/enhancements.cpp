#include "policy/enhancements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "provenn/error.hpp"

namespace provenn::policy {

Enhancements enhancements_without(std::string_view names) {
  Enhancements kept;
  const std::array<std::pair<std::string_view, bool*>, 7> table{
      {{"necessary-conditions", &kept.necessary_conditions},
       {"relaxation", &kept.relaxation},
       {"branch-and-bound", &kept.branch_and_bound},
       {"activation-fixing", &kept.activation_fixing},
       {"attacks", &kept.attacks},
       {"parallel", &kept.parallel},
       {"incremental", &kept.incremental}}};
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find_first_of(", "));
    names.remove_prefix(std::min(names.size(), name.size() + 1));
    bool is_known = name.empty();
    std::string known;
    for (const auto& [each, is_on] : table) {
      known += fmt::format("{}, ", each);
      if (name != each && name != "all") continue;
      *is_on = false;
      is_known = true;
    }
    if (!is_known) throw InputError(fmt::format("--disable takes {}or all, not `{}`", known, name));
  }
  return kept;
}

}  // namespace provenn::policy
