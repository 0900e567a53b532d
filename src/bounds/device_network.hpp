#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "device/gpu.hpp"
#include "device/wiring.hpp"

namespace provenn {

class RelaxedNetwork;

/// A relaxed network on a GPU, for some of its atoms and its first units.
struct DeviceNetwork {
  /// Units of which none reads another, and the kernels that give their arguments and their λ.
  struct Stage {
    device::Index first = 0;
    device::Index end = 0;
    device::Kernels forward{};
    device::Kernels backward{};
  };

  /// Reserves rows of the table, and returns the first.
  device::Index add_rows(std::size_t count);

  std::unique_ptr<device::Queue> queue;  ///< It keeps the weights.
  device::AscentState state{};           ///< Without a batch.
  std::size_t rows = 0;
  std::vector<Stage> stages{};
  device::Kernels to_atoms{};   ///< They give the atoms' sums, after all stages.
  device::Kernels to_inputs{};  ///< They give the inputs' coefficients, after all stages.
};

std::shared_ptr<const DeviceNetwork> upload_network(const RelaxedNetwork& network,
                                                    std::span<const std::uint32_t> atoms,
                                                    std::size_t units, device::Gpu& gpu);

}  // namespace provenn
