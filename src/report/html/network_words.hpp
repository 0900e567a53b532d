#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "formats/vnnlib.hpp"
#include "provenn/radius.hpp"
#include "report/html/markup.hpp"
#include "report/html/names.hpp"

// Questions on networks, in words.
namespace provenn::html {

/// The input region, and what must not happen there.
/// `text` is the specification that the question was read from.
Html property_in_words(const Question& question, std::string_view text, const Names& names,
                       Context& context);
/// The input region alone.
Html region_in_words(const Question& question, std::string_view text, const Names& names,
                     Context& context);
/// `label` is the class, if it is known. A condition is only mentioned.
Html radius_in_words(const RadiusQuestion& question, std::optional<std::size_t> label);
/// The whole formula, as a list of comparisons.
Html condition_in_words(const Question& question, std::string_view text, const Names& names,
                        Context& context);

}  // namespace provenn::html
