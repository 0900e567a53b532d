#pragma once

#include <vector>

#include "formats/vnnlib.hpp"
#include "provenn/radius.hpp"
#include "report/html/markup.hpp"
#include "report/html/names.hpp"
#include "search/region.hpp"

// The proved and the violating inputs, on a slice along two of them.
namespace provenn::html {

/// A slice of one of a query's regions through a point, which is the counterexample if there is
/// one.
Html region_figure(const Question& question, const Region& region, std::vector<Rational> point,
                   const Result& result, const Names& names, Context& context);

/// A slice around the point of a radius. The question's formula is what must not happen.
Html neighbourhood_figure(const Question& question, const RadiusQuestion& asked,
                          const Result& result, const Names& names, Context& context);

}  // namespace provenn::html
