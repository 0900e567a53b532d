#pragma once

#include "model/jani/model.hpp"
#include "provenn/policy.hpp"
#include "report/html/chapter.hpp"

namespace provenn::html {

/// Adds the property in words, and the model's variables.
void describe_policy(const jani::Question& read, const PolicyQuestion& asked, Chapter& chapter);

}  // namespace provenn::html
