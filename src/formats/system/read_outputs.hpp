#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "formats/system/agent.hpp"
#include "model/system/system.hpp"

namespace provenn::systems {

/// For each network, the outputs that a run may evaluate or show, whatever the property.
std::vector<std::set<std::size_t>> read_outputs(const System& system);

/// The parts of an agent that those outputs of a trial belong to; see `Draft::is_trial`.
std::set<std::size_t> read_parts(const Agent& agent, const std::set<std::size_t>& outputs);

}  // namespace provenn::systems
