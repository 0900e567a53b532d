#pragma once

#include <string>

#include "formats/vnnlib.hpp"
#include "provenn/radius.hpp"
#include "report/html/chapter.hpp"

namespace provenn::html {

/// A question on networks, as read.
struct NetworkQuestion {
  Question question{};
  Shape input_shape{};  ///< It is empty unless the inputs are one tensor.
  std::string text{};   ///< The specification's text, if there is one.
};

/// These add the question and its picture to the chapter. They throw `Stopped` at a limit.
void describe_property(const NetworkQuestion& read, Chapter& chapter, Context& context);
void describe_ranges(const NetworkQuestion& read, Chapter& chapter);
/// Unless `asked` has a condition, the question's formula is ignored.
void describe_radius(const NetworkQuestion& read, const RadiusQuestion& asked, Chapter& chapter,
                     Context& context);

}  // namespace provenn::html
