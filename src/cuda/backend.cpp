#include "device/backend.hpp"

#include <cublas_v2.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "cuda/launch.hpp"

namespace provenn::device {
namespace {

class CudaStream final : public Stream {
 public:
  CudaStream() {
    // A thread that waits for this event sleeps, and leaves its core to those that certify.
    constexpr unsigned sleepy = cudaEventBlockingSync | cudaEventDisableTiming;
    attempt([&] { return cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking); });
    attempt([&] { return cudaEventCreateWithFlags(&done_, sleepy); });
  }
  ~CudaStream() override {
    if (blas_ != nullptr) cublasDestroy(blas_);
    if (staging_ != nullptr) cudaFreeHost(staging_);
    if (done_ != nullptr) cudaEventDestroy(done_);
    if (stream_ != nullptr) cudaStreamDestroy(stream_);
  }
  CudaStream(const CudaStream&) = delete;
  CudaStream& operator=(const CudaStream&) = delete;

  const char* failure() const override { return failure_; }

  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    attempt([&] { return cudaMalloc(&memory, bytes); });
    attempt([&] { return cudaMemsetAsync(memory, 0, bytes, stream_); });
    return memory;
  }
  void release(void* memory) override {
    if (memory != nullptr) cudaFree(memory);
  }

  void upload(void* to, const void* from, std::size_t bytes) override {
    for (std::size_t done = 0; done < bytes && failure_ == nullptr; done += staging_bytes) {
      const std::size_t part = std::min(bytes - done, staging_bytes);
      if (staged_ + part > staging_bytes) wait();
      if (!has_staging()) return;
      std::byte* const copy = staging_ + std::exchange(staged_, staged_ + part);
      std::memcpy(copy, static_cast<const std::byte*>(from) + done, part);
      transfer(static_cast<std::byte*>(to) + done, copy, part);
    }
  }
  void run(const Kernel& kernel, Table table) override {
    const auto* dense = std::get_if<DenseProduct>(&kernel);
    if (dense != nullptr && dense->depth > 0 && dense->rows > 0) return multiply(*dense, table);
    attempt([&] { return launch(kernel, table, stream_); });
  }
  void wait() override {
    attempt([&] { return cudaEventRecord(done_, stream_); });
    attempt([&] { return cudaEventSynchronize(done_); });
    staged_ = 0;
  }
  void download(void* to, const void* from, std::size_t bytes) override {
    for (std::size_t done = 0; done < bytes && has_staging(); done += staging_bytes) {
      const std::size_t part = std::min(bytes - done, staging_bytes);
      transfer(staging_, static_cast<const std::byte*>(from) + done, part);
      attempt([&] { return cudaStreamSynchronize(stream_); });
      std::memcpy(static_cast<std::byte*>(to) + done, staging_, part);
    }
  }

 private:
  // The device copies by itself only from and to memory that is pinned. With any other, a transfer
  // holds up the streams of all threads.
  static constexpr std::size_t staging_bytes = 8 << 20;

  bool has_staging() {
    if (staging_ == nullptr)
      attempt([&] { return cudaMallocHost(reinterpret_cast<void**>(&staging_), staging_bytes); });
    return failure_ == nullptr;
  }
  void transfer(void* to, const void* from, std::size_t bytes) {
    attempt([&] { return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_); });
  }

  // The runtime keeps a thread's last error until it is read, and would blame the next launch.
  static const char* text_of(cudaError_t status) {
    if (status == cudaSuccess) return nullptr;
    cudaGetLastError();
    return cudaGetErrorString(status);
  }
  static const char* text_of(cublasStatus_t status) {
    return status == CUBLAS_STATUS_SUCCESS ? nullptr : cublasGetStatusString(status);
  }
  void attempt(const auto& call) {
    if (failure_ == nullptr) failure_ = text_of(call());
  }

  // cuBLAS stores columns where a table stores rows, so it computes the transpose of the product.
  void multiply(const DenseProduct& product, Table table) {
    if (blas_ == nullptr) {
      attempt([&] { return cublasCreate(&blas_); });
      attempt([&] { return cublasSetStream(blas_, stream_); });
    }
    const float one = 1;
    const float kept = product.adds ? 1 : 0;
    const auto lanes = static_cast<int>(table.lanes);
    const auto rows = static_cast<int>(product.rows);
    const auto depth = static_cast<int>(product.depth);
    attempt([&] {
      return cublasGemmStridedBatchedEx(
          blas_, CUBLAS_OP_N, product.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, lanes, rows, depth,
          &one, &table(product.from, 0), CUDA_R_32F, lanes, 1LL * lanes * depth, product.weights,
          CUDA_R_32F, static_cast<int>(product.stride), 0, &kept, &table(product.to, 0), CUDA_R_32F,
          lanes, 1LL * lanes * rows, static_cast<int>(product.positions),
          table.is_rough ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    });
  }

  const char* failure_ = nullptr;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t done_ = nullptr;
  cublasHandle_t blas_ = nullptr;
  std::byte* staging_ = nullptr;
  std::size_t staged_ = 0;  // The bytes of it that uploads may still be reading.
};

class Cuda final : public Backend {
 public:
  Cuda() {
    std::size_t unused = 0;
    status_ = cudaMemGetInfo(&unused, &memory_);
    if (status_ == cudaSuccess) status_ = find_kernels();
  }

  const char* failure() const override {
    return status_ == cudaSuccess ? nullptr : cudaGetErrorString(status_);
  }
  std::size_t memory() const override { return memory_; }
  std::unique_ptr<Stream> open_stream() override { return std::make_unique<CudaStream>(); }

 private:
  cudaError_t status_;
  std::size_t memory_ = 0;
};

}  // namespace
}  // namespace provenn::device

extern "C" [[gnu::visibility("default")]] provenn::device::Backend* provenn_open_cuda() {
  return new provenn::device::Cuda();
}
