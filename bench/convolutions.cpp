// Times our convolution beside oneDNN's on the layers of ResNet-18, on one thread:
//
//   OMP_NUM_THREADS=1 build/bench/convolutions
//
// The first two columns are what an attack needs: one whole image in float32. The others are what
// bounds need: 16 lanes, with the half of the operands that ReLUs have turned off skipped. oneDNN
// has no convolution in doubles on a processor.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <dnnl.hpp>
#include <random>
#include <unordered_map>

#include "tensor/operators/operators.hpp"

namespace provenn {
namespace {

// A square image and a 3 x 3 kernel that keeps its size and its channels.
struct ImageShape {
  int side;
  int channels;
};

double best_seconds(const auto& job) {
  double best = infinity;
  for (int round = 0; round < 7; ++round) {
    const auto start = std::chrono::steady_clock::now();
    job();
    best = std::min(
        best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

template <typename Number>
double time_ours(ImageShape shape, std::size_t lanes, bool half_off) {
  const auto [side, channels] = shape;
  tensor::Windows windows{static_cast<std::size_t>(side * side), {3, 3}};
  for (int pixel = 0; pixel < side * side; ++pixel) {
    for (int tap = 0; tap < 9; ++tap) {
      const int row = pixel / side + tap / 3 - 1;
      const int column = pixel % side + tap % 3 - 1;
      const bool is_padding = std::min(row, column) < 0 || std::max(row, column) >= side;
      windows.pixels.push_back(is_padding ? -1 : row * side + column);
    }
  }
  const auto weights =
      std::make_shared<Coefficients>(std::vector<double>(9 * channels * channels, 0.5));
  const auto linear = tensor::convolution({weights}, channels, windows);
  tensor::Batch<Number> x;
  tensor::Batch<Number> y;
  x.reset(linear->operand_layout(), lanes);
  std::mt19937_64 random(0);
  for (std::size_t i = 0; i < x.layout().size(); ++i) {
    std::fill_n(x.touch_element(i), lanes, half_off && random() % 2 == 0 ? 0 : 1);
  }
  const std::array<const tensor::Batch<Number>*, 1> operands{&x};
  return best_seconds([&] {
           y.reset(linear->result_layout(), lanes);
           linear->apply(operands, y);
         }) /
         static_cast<double>(lanes);
}

// In the layouts that oneDNN likes best, with the direct algorithm.
double time_onednn(ImageShape shape) {
  using dnnl::memory;
  const auto [side, channels] = shape;
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(engine);
  const memory::desc image({1, channels, side, side}, memory::data_type::f32,
                           memory::format_tag::any);
  const memory::desc kernel({channels, channels, 3, 3}, memory::data_type::f32,
                            memory::format_tag::any);
  const dnnl::convolution_forward::primitive_desc plan({dnnl::prop_kind::forward_inference,
                                                        dnnl::algorithm::convolution_direct,
                                                        image,
                                                        kernel,
                                                        image,
                                                        {1, 1},
                                                        {1, 1},
                                                        {1, 1}},
                                                       engine);
  const auto filled = [&](const memory::desc& layout) {
    memory made(layout, engine);
    std::fill_n(static_cast<float*>(made.get_data_handle()), layout.get_size() / sizeof(float),
                0.5F);
    return made;
  };
  const std::unordered_map<int, memory> arguments{{DNNL_ARG_SRC, filled(plan.src_desc())},
                                                  {DNNL_ARG_WEIGHTS, filled(plan.weights_desc())},
                                                  {DNNL_ARG_DST, filled(plan.dst_desc())}};
  const dnnl::convolution_forward convolution(plan);
  return best_seconds([&] {
    convolution.execute(stream, arguments);
    stream.wait();
  });
}

}  // namespace
}  // namespace provenn

int main() {
  using provenn::time_ours;
  fmt::print("Milliseconds for one lane\n{:>12} {:>8} {:>8} {:>17} {:>17}\n", "layer", "oneDNN",
             "ours", "16 float32 lanes", "16 double lanes");
  for (const provenn::ImageShape shape :
       {provenn::ImageShape{56, 64}, {28, 128}, {14, 256}, {7, 512}}) {
    fmt::print("{:>12} {:8.2f} {:8.2f} {:17.2f} {:17.2f}\n",
               fmt::format("{0}x{0}x{1}", shape.side, shape.channels),
               1e3 * provenn::time_onednn(shape), 1e3 * time_ours<float>(shape, 1, false),
               1e3 * time_ours<float>(shape, 16, true), 1e3 * time_ours<double>(shape, 16, true));
  }
}
