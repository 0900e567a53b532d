#include "device/backend.hpp"

#include <cublas_v2.h>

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
    attempt([&] { return cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream_); });
  }
  void run(const Kernel& kernel, Table table) override {
    const auto* dense = std::get_if<DenseProduct>(&kernel);
    if (dense != nullptr && dense->depth > 0 && dense->rows > 0) return multiply(*dense, table);
    attempt([&] { return launch(kernel, table, stream_); });
  }
  void wait() override {
    attempt([&] { return cudaEventRecord(done_, stream_); });
    attempt([&] { return cudaEventSynchronize(done_); });
  }
  void download(void* to, const void* from, std::size_t bytes) override {
    attempt([&] { return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_); });
    attempt([&] { return cudaStreamSynchronize(stream_); });
  }

 private:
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
    attempt([&] {
      return cublasGemmEx(
          blas_, CUBLAS_OP_N, product.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, lanes,
          static_cast<int>(product.rows), static_cast<int>(product.depth), &one,
          &table(product.from, 0), CUDA_R_32F, lanes, product.weights, CUDA_R_32F,
          static_cast<int>(product.stride), &kept, &table(product.to, 0), CUDA_R_32F, lanes,
          table.is_rough ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    });
  }

  const char* failure_ = nullptr;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t done_ = nullptr;
  cublasHandle_t blas_ = nullptr;
};

class Cuda final : public Backend {
 public:
  Cuda() {
    std::size_t unused = 0;
    status_ = cudaMemGetInfo(&unused, &memory_);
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
