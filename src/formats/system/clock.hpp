#pragma once

#include <cstddef>

#include "formats/system/composer.hpp"

namespace provenn::systems {

/// No property looks further ahead than this.
inline constexpr std::size_t most_steps = 1'000'000;

/// Makes the clock of a system that has been read count up, as far as that makes a difference.
void define_clock(System& system, Composer& composer);

}  // namespace provenn::systems
