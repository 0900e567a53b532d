#include "report/html/image_figure.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <new>

#include "report/html/plot.hpp"

namespace provenn::html {
namespace {

std::string big_endian(std::size_t number) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(number >> shift);
  return bytes;
}

const Bytef* bytes_of(const std::string& text) {
  return reinterpret_cast<const Bytef*>(text.data());
}

std::string png_chunk(const char* type, const std::string& data) {
  const std::string typed = type + data;
  return big_endian(data.size()) + typed + big_endian(crc32_z(0, bytes_of(typed), typed.size()));
}

/// `rows` are of red, green and blue bytes, each row after a zero byte.
std::string png(std::size_t width, std::size_t height, const std::string& rows) {
  uLongf size = compressBound(rows.size());
  std::string packed(size, 0);
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size, bytes_of(rows), rows.size()) !=
      Z_OK) {
    throw std::bad_alloc();
  }
  packed.resize(size);
  const std::string header = big_endian(width) + big_endian(height) + std::string{8, 2, 0, 0, 0};
  return "\x89PNG\r\n\x1a\n" + png_chunk("IHDR", header) + png_chunk("IDAT", packed) +
         png_chunk("IEND", "");
}

/// `brightness` is from 0 to 1, given an input's position and one of the three colours.
Html image_panel(const char* title, const ImageLayout& layout,
                 const std::function<double(std::size_t, std::size_t)>& brightness) {
  std::string rows;
  for (std::size_t row = 0; row < layout.height; ++row) {
    rows += '\0';
    for (std::size_t column = 0; column < layout.width; ++column) {
      for (std::size_t colour = 0; colour < 3; ++colour) {
        const double level =
            brightness(layout.index(row, column, colour % layout.channels), colour);
        rows += static_cast<char>(std::lround(255 * std::clamp(level, 0.0, 1.0)));
      }
    }
  }
  const std::size_t zoom = std::max<std::size_t>(1, 288 / std::max(layout.width, layout.height));
  return markup("<div><h4>{}</h4><img alt='{}' width='{}' src='data:image/png;base64,{}'></div>\n",
                title, title, zoom * layout.width, base64(png(layout.width, layout.height, rows)));
}

double roughness(const ImageLayout& layout, const std::vector<double>& values) {
  double sum = 0;
  for (std::size_t row = 1; row < layout.height; ++row) {
    for (std::size_t column = 1; column < layout.width; ++column) {
      const double here = values[layout.index(row, column, 0)];
      sum += std::abs(here - values[layout.index(row - 1, column, 0)]) +
             std::abs(here - values[layout.index(row, column - 1, 0)]);
    }
  }
  return sum;
}

}  // namespace

std::size_t ImageLayout::index(std::size_t row, std::size_t column, std::size_t channel) const {
  const std::size_t pixel = row * width + column;
  return channels_first ? channel * height * width + pixel : pixel * channels + channel;
}

std::optional<ImageLayout> image_layout(Shape shape, const std::vector<double>& sample) {
  std::erase(shape, 1);
  const std::vector<std::size_t> axes(shape.begin(), shape.end());
  std::vector<ImageLayout> layouts;
  if (axes.size() == 2) layouts.push_back({axes[0], axes[1]});
  if (axes.size() == 3) layouts = {{axes[1], axes[2], 3}, {axes[0], axes[1], 3, false}};
  if (axes.size() == 1 && sample.size() >= 64) {
    const std::size_t grey = std::lround(std::sqrt(sample.size()));
    const std::size_t colour = std::lround(std::sqrt(sample.size() / 3.0));
    layouts = {{grey, grey}, {colour, colour, 3}, {colour, colour, 3, false}};
  }
  std::erase_if(layouts, [&](const ImageLayout& layout) {
    return std::min(layout.height, layout.width) < (axes.size() == 1 ? 8 : 4) ||
           layout.height * layout.width * layout.channels != sample.size();
  });
  if (layouts.empty()) return std::nullopt;
  return std::ranges::min(layouts, {},
                          [&](const auto& layout) { return roughness(layout, sample); });
}

Html images_figure(const Html& title, const ImageLayout& layout,
                   const std::vector<TitledImage>& images) {
  Extent extent;
  for (const TitledImage& image : images) {
    for (const double value : image.values) extent.add(value);
  }
  const Interval scale = extent.padded(0);
  Html panels;
  for (const TitledImage& image : images) {
    panels += image_panel(image.title, layout, [&](std::size_t input, std::size_t /*colour*/) {
      return (image.values[input] - scale.lower) / scale.width();
    });
  }
  Html caption = markup("The inputs as {} by {} pixels, from {} (dark) to {} (bright).",
                        layout.width, layout.height, scale.lower, scale.upper);
  if (images.size() == 2) {
    const auto change = [&](std::size_t i) { return images[1].values[i] - images[0].values[i]; };
    double largest = 0;
    std::size_t changed = 0;
    for (std::size_t i = 0; i < images[0].values.size(); ++i) {
      largest = std::max(largest, std::abs(change(i)));
      changed += change(i) != 0 ? 1 : 0;
    }
    panels += image_panel(
        "The difference, magnified", layout, [&](std::size_t input, std::size_t colour) {
          constexpr std::array raised{0.75, 0.2, 0.1};
          constexpr std::array lowered{0.15, 0.4, 0.7};
          const double share = largest > 0 ? change(input) / largest : 0;
          if (layout.channels == 3) return 0.5 + share / 2;
          return 1 - std::abs(share) * (1 - (share > 0 ? raised : lowered)[colour]);
        });
    caption += markup(" The two differ in {}, by at most {}. In the difference, {}.",
                      counted(changed, "input"), rounded_up(largest),
                      layout.channels == 3 ? "grey is no change" : "red is more and blue is less");
  }
  return figure(title, markup("<div class='panels'>{}</div>", panels), {}, caption);
}

Html scores_figure(const TitledImage& before, const TitledImage& then) {
  const std::vector<double>& after = then.values;
  if (after.size() < 2 || after.size() > 50 || after.size() != before.values.size()) return {};
  Extent extent;
  extent.add(0.0);
  Axis outputs{"output", {-0.6, static_cast<double>(after.size()) - 0.4}, Axis::Scale::whole};
  for (std::size_t i = 0; i < after.size(); ++i) {
    extent.add({before.values[i], after[i]});
    if (after.size() <= 25) outputs.names.push_back(std::to_string(i));
  }
  Plot plot(outputs, {"score", extent.padded()}, std::min(760.0, 90 * outputs.range.width()), 170);
  for (std::size_t i = 0; i < after.size(); ++i) {
    const auto x = static_cast<double>(i);
    plot.box("bounded", {x - 0.36, x - 0.02}, {0, before.values[i]}, before.values[i]);
    plot.box("violating", {x + 0.02, x + 0.36}, {0, after[i]}, after[i]);
  }
  return figure("The outputs", plot.svg("Two bars for each output"),
                key("bounded", before.title) += key("violating", then.title), {});
}

}  // namespace provenn::html
