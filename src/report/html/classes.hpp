#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "formats/vnnlib.hpp"
#include "report/html/markup.hpp"
#include "report/html/names.hpp"

// A counterexample as a change of class. Each function gives a sentence, or nothing.
namespace provenn::html {

/// The class that a question on robustness is to keep.
struct KeptClass {
  std::size_t label = 0;
  bool lowest_wins = false;
  std::optional<std::size_t> rival{};
};

/// `before` are the outputs at the point that the question is around.
Html class_lost(const KeptClass& kept, const std::vector<double>& before,
                const std::vector<double>& after, const Names& names);

/// The same, if the formula `rest` says that other outputs reach one.
Html class_lost(const Question& question, const Formula& rest, const std::vector<double>& before,
                const std::vector<double>& after, const Names& names);

/// The classes of two runs, if the formula only compares each run's outputs among themselves.
Html classes_of_runs(const Question& question, const Counterexample& found, const Names& names);

}  // namespace provenn::html
