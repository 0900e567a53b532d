#pragma once

#include <cstdint>
#include <span>

#include "bounds/device_network.hpp"
#include "bounds/skeleton.hpp"

namespace provenn {

/// `RelaxedNetwork::wire` for a skeleton. `weights` are all of its own, in float32.
void wire_skeleton(const Skeleton& skeleton, const std::vector<float>& weights,
                   std::span<const std::uint32_t> atoms, DeviceNetwork& network);

}  // namespace provenn
