#pragma once

#include "provenn/result.hpp"
#include "report/html/markup.hpp"

namespace provenn::html {

/// The safe steps against the start if one name has a range, and a map of the regions if more do.
/// Nothing if none does. There must be one region at least.
Html starts_figure(const ProvedStarts& starts);

}  // namespace provenn::html
