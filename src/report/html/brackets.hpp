#pragma once

#include <vector>

#include "provenn/result.hpp"
#include "report/html/markup.hpp"
#include "report/html/names.hpp"

// Results that are bounds on numbers.
namespace provenn::html {

/// The figure is empty if the numbers give it no scale.
Html radius_figure(const Radius& radius);
Html lipschitz_figure(LipschitzBracket bracket);
Html probability_figure(Probability bounds);
Html expectation_figure(Expectation bounds);
Html ranges_figure(const std::vector<OutputRange>& ranges, const Names& names);
Html ranges_table(const std::vector<OutputRange>& ranges, const Names& names);

}  // namespace provenn::html
