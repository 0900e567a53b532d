#pragma once

#include <string>

#include "formats/network.hpp"

namespace provenn {

/// A network's shapes, operators and neurons, and what of it is unsupported.
std::string inspection_text(const NetworkFile& network, bool list_tensors);

}  // namespace provenn
