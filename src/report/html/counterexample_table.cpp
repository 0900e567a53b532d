#include "report/html/counterexample_table.hpp"

#include <algorithm>

#include "report/html/two_runs.hpp"

namespace provenn::html {

Html counterexample_table(const Counterexample& found, Names names) {
  using Role = Names::Role;
  constexpr std::size_t most_rows = 4096;
  constexpr std::size_t most_unfolded = 24;
  names.tensors = found.tensors;
  Html beside;
  Html below;
  const auto add = [&](const char* noun, Role role, const std::vector<double>& values) {
    if (values.empty()) return;
    Html rows;
    for (std::size_t i = 0; i < std::min(values.size(), most_rows); ++i) {
      Html value = role == Role::input ? Html(in_full(values[i])) : Html(values[i]);
      if (role == Role::input && i < found.exact_inputs.size() &&
          found.exact_inputs[i].find('/') != std::string::npos) {
        value += markup("<span class='hash'>exactly {}</span>", found.exact_inputs[i]);
      }
      rows +=
          markup("<tr><td class='words'>{}</td><td>{}</td></tr>\n", names.label(role, i), value);
    }
    Html all = table(markup("<th class='words'>{}</th><th>value</th>", noun), rows, "numbers");
    if (values.size() > most_rows) {
      all += markup("<p class='aside'>These are the first {}. The JSON has all.</p>", most_rows);
    }
    if (values.size() <= most_unfolded) {
      beside += markup("<div>{}</div>", all);
    } else {
      below += folded(markup("The {}", counted(values.size(), noun)), all);
    }
  };
  if (has_two_runs(found.tensors)) {
    add("hidden value", Role::hidden, found.hidden);
    return markup("<div class='panels'><div>{}</div><div>{}</div>{}</div>\n{}",
                  two_runs_table(found, Role::input, names),
                  two_runs_table(found, Role::output, names), beside, below);
  }
  add("input", Role::input, found.inputs);
  add("hidden value", Role::hidden, found.hidden);
  add("output", Role::output, found.outputs);
  return markup("<div class='panels'>{}</div>\n{}", beside, below);
}

}  // namespace provenn::html
