#pragma once

#include <string>

#include "provenn/result.hpp"

namespace provenn::python {

/// Reads back what `to_json` wrote. Python keeps a result as its JSON alone, so that it can be
/// pickled, and makes it a `Result` again to have it printed. Throws `InputError`.
Result result_from_json(const std::string& text);

}  // namespace provenn::python
