#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "tensor/operators/operators.hpp"

namespace provenn {

/// Draws the layers of an image network into a graph, as a reader would lower them.
class RandomImages {
 public:
  using Pick = std::function<int(int low, int high)>;
  using Numbers = std::function<Coefficients(std::size_t count)>;

  /// Its values list each channel's pixels in turn, as ONNX does.
  struct Image {
    int channels = 1;
    int height = 1;
    int width = 1;
    Values values{};

    int area() const { return height * width; }
  };

  RandomImages(Graph& graph, Pick pick, Numbers numbers)
      : graph_(graph), pick_(std::move(pick)), numbers_(std::move(numbers)) {}

  /// With `keeps_size`, the result can be added to the operand.
  Image convolve(const Image& x, int channels, bool keeps_size) {
    Image y{channels};
    const tensor::Windows windows = slide(x, y, keeps_size);
    const int groups = x.channels % 2 == 0 && channels % 2 == 0 ? pick_(1, 2) : 1;
    std::vector<std::shared_ptr<const Coefficients>> weights;
    weights.reserve(groups);
    for (int group = 0; group < groups; ++group) {
      weights.push_back(std::make_shared<Coefficients>(
          numbers_(windows.taps() * channels / groups * x.channels / groups)));
    }
    apply(tensor::convolution(weights, x.channels / groups, windows), x, y);
    if (pick_(0, 2) == 0) y = by_channel(Operation::multiply, y);
    return by_channel(pick_(0, 1) == 0 ? Operation::add : Operation::subtract, y);
  }

  Image sum_pool(const Image& x) {
    Image y{x.channels};
    const tensor::Windows windows = slide(x, y, false);
    apply(tensor::sum_pool(x.channels, windows), x, y);
    return y;
  }

  /// A chain of maxima. A tap on padding repeats a pixel of its window.
  Image max_pool(const Image& x) {
    Image y{x.channels};
    const tensor::Windows windows = slide(x, y, false);
    for (std::size_t tap = 0; tap < windows.taps(); ++tap) {
      Values under;
      for (int channel = 0; channel < x.channels; ++channel) {
        for (std::size_t window = 0; window < windows.count(); ++window) {
          const std::int32_t pixel = windows[window][tap];
          under.push_back(x.values[channel * x.area() +
                                   (pixel < 0 ? std::ranges::max(windows[window]) : pixel)]);
        }
      }
      y.values = tap == 0 ? under : graph_.add_binary(Operation::maximum, y.values, under);
    }
    return y;
  }

  Image by_channel(Operation operation, Image x) {
    const Values constants = graph_.add_constants(numbers_(x.channels));
    Values spread;
    for (const Value constant : constants) spread.insert(spread.end(), x.area(), constant);
    x.values = pick_(0, 3) == 0 ? graph_.add_binary(operation, spread, x.values)
                                : graph_.add_binary(operation, x.values, spread);
    return x;
  }

 private:
  // The pixel under each place of the kernel at each position, along one axis. Padding is less than
  // the kernel reaches, so every window holds a pixel.
  std::vector<std::vector<int>> slide_along(int extent, bool keeps_size) {
    const int kernel = pick_(1, std::min(3, extent + 1));
    const int before = pick_(0, kernel - 1);
    const int after =
        keeps_size ? kernel - 1 - before : pick_(std::max(0, kernel - extent - before), kernel - 1);
    const int stride = keeps_size ? 1 : pick_(1, 2);
    std::vector<std::vector<int>> windows;
    for (int start = -before; start + kernel <= extent + after; start += stride) {
      std::vector<int>& window = windows.emplace_back();
      for (int at = start; at < start + kernel; ++at)
        window.push_back(at >= 0 && at < extent ? at : -1);
    }
    return windows;
  }

  tensor::Windows slide(const Image& x, Image& y, bool keeps_size) {
    const auto rows = slide_along(x.height, keeps_size);
    const auto columns = slide_along(x.width, keeps_size);
    y.height = static_cast<int>(rows.size());
    y.width = static_cast<int>(columns.size());
    tensor::Windows windows{static_cast<std::size_t>(x.area()),
                            {rows[0].size(), columns[0].size()}};
    for (const auto& down : rows) {
      for (const auto& across : columns) {
        for (const int i : down) {
          for (const int j : across)
            windows.pixels.push_back(i < 0 || j < 0 ? -1 : i * x.width + j);
        }
      }
    }
    return windows;
  }

  static Values transposed(const Values& values, std::size_t rows) {
    Values turned(values.size());
    const std::size_t columns = values.size() / rows;
    for (std::size_t i = 0; i < values.size(); ++i)
      turned[i % columns * rows + i / columns] = values[i];
    return turned;
  }
  void apply(tensor::LinearPointer linear, const Image& x, Image& y) {
    y.values = transposed(
        tensor::add_layer(graph_, std::move(linear), transposed(x.values, x.channels)), y.area());
  }

  Graph& graph_;
  Pick pick_;
  Numbers numbers_;
};

}  // namespace provenn
