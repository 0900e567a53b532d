#pragma once

#include <cuda_runtime_api.h>

#include "device/backend.hpp"

namespace provenn::device {

/// Starts a thread for each place of the kernel's extent.
cudaError_t launch(const Kernel& kernel, Table table, cudaStream_t stream);

}  // namespace provenn::device
