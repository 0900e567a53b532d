#pragma once

#include <string_view>

#include "base/option_table.hpp"

namespace provenn::python {

/// The keywords of the Python function of this name that set a field of `Options`.
OptionTable keyword_table(std::string_view function, Options& options);

}  // namespace provenn::python
