#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "formats/network.hpp"
#include "report/html/markup.hpp"

namespace provenn::html {

/// How a list of inputs is laid out as pixels.
struct ImageLayout {
  std::size_t height = 0;
  std::size_t width = 0;
  std::size_t channels = 1;  ///< It is 1 for grey, or 3 for colour.
  bool channels_first = true;

  std::size_t index(std::size_t row, std::size_t column, std::size_t channel) const;
};

/// Nothing unless a tensor of this shape may be an image. A flat one of 64 or more may, if it makes
/// a square; the order of its colours is the one in which `sample` is smoother.
std::optional<ImageLayout> image_layout(Shape shape, const std::vector<double>& sample);

struct TitledImage {
  const char* title;
  std::vector<double> values;
};

/// The images side by side, in one scale of brightness. Of two, the difference is shown too.
Html images_figure(const Html& title, const ImageLayout& layout,
                   const std::vector<TitledImage>& images);

/// Bars for the outputs in two runs. Nothing if they are too many.
Html scores_figure(const TitledImage& before, const TitledImage& then);

}  // namespace provenn::html
