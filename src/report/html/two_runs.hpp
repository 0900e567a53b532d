#pragma once

#include <optional>
#include <span>
#include <vector>

#include "provenn/result.hpp"
#include "report/html/markup.hpp"
#include "report/html/names.hpp"

// A counterexample that is two runs, of one network or of two.
namespace provenn::html {

/// Whether the declarations are those of two networks with inputs and outputs of the same sizes.
bool has_two_runs(const std::vector<DeclaredTensor>& tensors);

/// The first or the second run's part of a counterexample's inputs or outputs.
std::vector<double> half_of(const std::vector<double>& both, int run);

/// A sentence on what differs most.
Html differences_in_words(const Counterexample& found, const Names& names);

/// The inputs or the outputs of both runs side by side, with the differences marked.
Html two_runs_table(const Counterexample& found, Names::Role role, const Names& names);

}  // namespace provenn::html
