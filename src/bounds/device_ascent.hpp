#pragma once

#include <cstddef>
#include <memory>

#include "bounds/ascent.hpp"
#include "bounds/device_network.hpp"

namespace provenn {

/// The ascent on a GPU, for one of so many threads that share it. A batch goes to the device once,
/// stays there for all its steps, and only what the schedule wants comes back. It throws
/// `device::Failure`.
std::unique_ptr<Ascent> device_ascent(const RelaxedNetwork& network,
                                      std::shared_ptr<const DeviceNetwork> uploaded,
                                      device::Gpu& gpu, std::size_t threads);

}  // namespace provenn
