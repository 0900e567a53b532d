#pragma once

#include <cstddef>
#include <optional>

#include "formats/vnnlib.hpp"
#include "provenn/radius.hpp"
#include "report/html/markup.hpp"
#include "report/html/names.hpp"

// Questions on networks, in words.
namespace provenn::html {

/// The input region, and what must not happen there.
Html property_in_words(const Question& question, const Names& names);
Html ranges_in_words(const Question& question, const Names& names);
/// `label` is the class, if it is known. A condition is only mentioned.
Html radius_in_words(const RadiusQuestion& question, std::optional<std::size_t> label);
/// The whole formula, as a list of comparisons.
Html condition_in_words(const Question& question, const Names& names);

}  // namespace provenn::html
