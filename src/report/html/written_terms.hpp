#pragma once

#include <string_view>

#include "base/context.hpp"
#include "formats/vnnlib.hpp"
#include "report/html/markup.hpp"
#include "report/html/names.hpp"

namespace provenn::html {

/// A specification's assertions in the usual notation, as items of a list. They are taken from the
/// text, since a formula keeps of a product, an absolute value or a derivative only its number.
/// Plain bounds on an input, and equations of two inputs, are left out.
struct WrittenAssertions {
  Html on_inputs;
  Html on_outputs;
  std::size_t count_on_outputs = 0;
};

WrittenAssertions written_assertions(std::string_view text, const Question& question,
                                     const Names& names, Context& context);

}  // namespace provenn::html
