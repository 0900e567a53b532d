#pragma once

#include "formats/jani/declarations.hpp"

namespace provenn::jani {

/// Reads a .jani2nnet file, which says what a network sees and chooses, and the network too.
Policy read_interface(const Json& root, const Declarations& declarations, bool nnet_scaling,
                      Context& context);

}  // namespace provenn::jani
