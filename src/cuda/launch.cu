#include <variant>

#include "cuda/launch.hpp"

namespace provenn::device {
namespace {

constexpr Index block_threads = 128;

template <typename Body>
__global__ void __launch_bounds__(block_threads)
    run_threads(const __grid_constant__ Body body, Table table, Extent extent) {
  const Index thread = blockIdx.x * block_threads + threadIdx.x;
  const Index row = thread / extent.columns;
  if (row < extent.rows) body(table, row, thread % extent.columns);
}

}  // namespace

cudaError_t launch(const Kernel& kernel, Table table, cudaStream_t stream) {
  std::visit(
      [&](const auto& body) {
        const Extent extent = body.extent(table.lanes);
        const Index blocks = parts_of(std::size_t{extent.rows} * extent.columns, block_threads);
        if (blocks > 0) run_threads<<<blocks, block_threads, 0, stream>>>(body, table, extent);
      },
      kernel);
  return cudaGetLastError();
}

cudaError_t find_kernels() {
  cudaFuncAttributes unused;
  return cudaFuncGetAttributes(&unused, run_threads<Estimate>);
}

}  // namespace provenn::device
