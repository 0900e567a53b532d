#pragma once

#include <cuda_runtime_api.h>

#include "device/backend.hpp"

namespace provenn::device {

/// Starts a thread for each place of the kernel's extent.
cudaError_t launch(const Kernel& kernel, Table table, cudaStream_t stream);
/// Fails if the kernels were not compiled for the device, as for a card that is too old.
cudaError_t find_kernels();

}  // namespace provenn::device
