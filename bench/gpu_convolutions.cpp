// Times ProveNN's convolution on a GPU beside cuDNN's, on 3 × 3 layers of CIFAR and ImageNet
// ResNets.
#include <cudnn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <random>
#include <stdexcept>
#include <vector>

#include "device/gpu.hpp"
#include "device/wiring.hpp"

namespace {

using namespace provenn;

struct Layer {
  int side;
  int channels;
  int lanes;
};

double milliseconds_of(const auto& job) {
  const auto start = std::chrono::steady_clock::now();
  job();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

double ours(Layer layer, device::Queue& queue) {
  std::vector<std::int32_t> pixels;
  for (int i = 0; i < layer.side * layer.side * 9; ++i) {
    const int row = i / 9 / layer.side + i % 9 / 3 - 1;
    const int column = i / 9 % layer.side + i % 3 - 1;
    const bool is_padding = std::min(row, column) < 0 || std::max(row, column) >= layer.side;
    pixels.push_back(is_padding ? -1 : row * layer.side + column);
  }
  const std::size_t channels = layer.channels;
  const auto size = static_cast<device::Index>(pixels.size() / 9 * channels);
  std::mt19937 random(1);
  std::vector<double> weights(channels * channels * 9);
  std::vector<float> images(std::size_t{size} * layer.lanes);
  std::ranges::generate(weights, [&] { return std::normal_distribution()(random); });
  std::ranges::generate(images, [&] { return std::normal_distribution<float>()(random); });

  std::size_t rows = 2 * size;
  device::Wiring wiring(queue, rows);
  wiring.add_tensor({size, 0});
  wiring.add_tensor({size, size});
  wiring.connect(0, 1, device::Filter{{weights}, channels, channels, 9, pixels.size() / 9, pixels});
  device::Kernels kernels;
  wiring.forward(1, kernels);
  device::Table table = queue.table(rows, layer.lanes);
  table.is_rough = true;
  queue.upload(table.numbers, std::span<const float>(images));
  constexpr int runs = 20;
  const auto run = [&] {
    for (int i = 0; i < runs; ++i) queue.run(kernels, table);
    queue.wait();
  };
  run();
  return milliseconds_of(run) / runs;
}

void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) throw std::runtime_error(cudnnGetErrorString(status));
}

// The best of its algorithms and of its two layouts, by its own timing, with TF32 allowed.
double cudnn(Layer layer, cudnnHandle_t handle) {
  cudnnTensorDescriptor_t images = nullptr;
  cudnnFilterDescriptor_t filter = nullptr;
  cudnnConvolutionDescriptor_t convolution = nullptr;
  check(cudnnCreateTensorDescriptor(&images));
  check(cudnnCreateFilterDescriptor(&filter));
  check(cudnnCreateConvolutionDescriptor(&convolution));
  check(cudnnSetConvolution2dDescriptor(convolution, 1, 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
                                        CUDNN_DATA_FLOAT));
  float best = HUGE_VALF;
  for (const auto format : {CUDNN_TENSOR_NCHW, CUDNN_TENSOR_NHWC}) {
    const auto [side, channels, lanes] = layer;
    check(
        cudnnSetTensor4dDescriptor(images, format, CUDNN_DATA_FLOAT, lanes, channels, side, side));
    check(cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, format, channels, channels, 3, 3));
    cudnnConvolutionFwdAlgoPerf_t fastest{};
    int found = 0;
    check(cudnnFindConvolutionForwardAlgorithm(handle, images, filter, convolution, images, 1,
                                               &found, &fastest));
    check(fastest.status);
    best = std::min(best, fastest.time);
  }
  cudnnDestroyConvolutionDescriptor(convolution);
  cudnnDestroyFilterDescriptor(filter);
  cudnnDestroyTensorDescriptor(images);
  return best;
}

}  // namespace

int main() try {
  device::Queue queue(device::open_cuda());
  cudnnHandle_t handle = nullptr;
  const double start = milliseconds_of([&] {
    check(cudnnCreate(&handle));
    cudnn({4, 16, 1}, handle);
  });
  fmt::print("cuDNN's first convolution takes {:.0f} ms\nlayer, lanes: ours, cuDNN, in ms\n",
             start);
  for (const Layer layer : std::array<Layer, 6>{{{16, 16, 1024},
                                                 {8, 64, 1024},
                                                 {56, 64, 32},
                                                 {28, 128, 32},
                                                 {14, 256, 32},
                                                 {7, 512, 32}}}) {
    fmt::print("{0} × {0} × {1}, {2}: {3:.3f}, {4:.3f}\n", layer.side, layer.channels, layer.lanes,
               ours(layer, queue), cudnn(layer, handle));
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
