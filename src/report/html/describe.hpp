#pragma once

#include <string>

#include "base/context.hpp"
#include "formats/vnnlib.hpp"
#include "model/jani/query.hpp"
#include "model/system/system.hpp"
#include "provenn/policy.hpp"
#include "provenn/radius.hpp"
#include "report/html/chapter.hpp"

// What a chapter says of each kind of question, once that has been read.
namespace provenn::html {

/// A question on networks, as read.
struct NetworkQuestion {
  Question question{};
  Shape input_shape{};  ///< Of the first tensor of inputs.
  std::string text{};   ///< The specification's text, if there is one.
};

/// These add the question and its picture to the chapter. They throw `Stopped` at a limit.
void describe_property(const NetworkQuestion& read, Chapter& chapter, Context& context);
void describe_ranges(const NetworkQuestion& read, Chapter& chapter, Context& context);
void describe_lipschitz(const NetworkQuestion& read, Chapter& chapter, Context& context);
/// Unless `asked` has a condition, the question's formula is ignored.
void describe_radius(const NetworkQuestion& read, const RadiusQuestion& asked, Chapter& chapter,
                     Context& context);

/// Adds the property in words, and each variable's envelope, band and sampled runs. `text` is what
/// the system was read from.
void describe_system(systems::System system, const systems::Property& property,
                     const std::string& text, Chapter& chapter, Context& context);

/// Adds the property in words, and the model's variables.
void describe_policy(const jani::Question& read, const PolicyQuestion& asked, Chapter& chapter);

}  // namespace provenn::html
