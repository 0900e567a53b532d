#pragma once

#include "provenn/result.hpp"
#include "report/html/markup.hpp"
#include "report/html/names.hpp"

namespace provenn::html {

/// A counterexample's inputs with all their digits, and what the network makes of them.
Html counterexample_table(const Counterexample& found, Names names);

}  // namespace provenn::html
