#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/operators/interpolation.hpp"
#include "formats/onnx/operators/window.hpp"

// Sampling an image at the points of a constant grid, whose coordinates run from -1 to 1.
namespace provenn::onnx {
namespace {

class GridSampler {
 public:
  explicit GridSampler(const Call& call)
      : mode_(call.text("mode", "linear")),
        padding_(call.text("padding_mode", "zeros")),
        aligns_corners_(call.flag("align_corners")) {
    if (mode_.starts_with("bi")) mode_.erase(0, 2);
    if (mode_ != "nearest" && mode_ != "linear" && mode_ != "cubic") {
      fail<Unsupported>("the `mode` {} is not supported", mode_);
    }
    if (padding_ != "zeros" && padding_ != "border" && padding_ != "reflection") {
      fail<Unsupported>("the `padding_mode` {} is not supported", padding_);
    }
  }

  /// The pixels that a coordinate of the grid reads on an axis.
  Taps along_axis(const Rational& share, std::int64_t extent) const {
    const Rational at = aligns_corners_ ? Rational((share + 1) * (extent - 1) / 2)
                                        : Rational(((share + 1) * extent - 1) / 2);
    const bool is_cubic = mode_ == "cubic";
    const Rational margin = aligns_corners_ ? 0 : 0.5;
    if (is_cubic && padding_ == "border" && (at < -margin || at > extent - 1 + margin) && at > -1 &&
        at < extent) {
      fail<Unsupported>("runtimes disagree on cubic sampling just beyond the border");
    }
    Taps taps = mode_ == "nearest" ? Taps{{nearest_even(at, extent)}}
                                   : Interpolation{.is_cubic = is_cubic}.around(at);
    for (Tap& tap : taps) {
      if (padding_ == "reflection") tap.position = reflected(tap.position, extent);
      const std::int64_t inside = std::clamp<std::int64_t>(tap.position, 0, extent - 1);
      if (padding_ == "zeros" && inside != tap.position) tap.weight = 0;
      tap.position = inside;
    }
    return merged(std::move(taps));
  }

 private:
  std::int64_t nearest_even(const Rational& at, std::int64_t extent) const {
    const std::int64_t below = pixel_below(at);
    const Rational past_middle = at - below - 0.5;
    // A runtime rounds the coordinate a few times, and some reflect it before they round.
    const bool is_doubtful = past_middle == 0
                                 ? padding_ == "reflection" && (at < 0 || at > extent - 1)
                                 : abs(past_middle) < (abs(at) + extent) * 0x1p-22;
    if (is_doubtful)
      fail<Unsupported>("rounding decides which pixel is read, so runtimes disagree");
    return past_middle > 0 || (past_middle == 0 && below % 2 != 0) ? below + 1 : below;
  }

  /// The mirrors stand at the middles of the outer pixels, or at their edges.
  std::int64_t reflected(std::int64_t pixel, std::int64_t extent) const {
    const std::int64_t period = std::max<std::int64_t>(2 * extent - (aligns_corners_ ? 2 : 0), 1);
    const std::int64_t phase = (pixel % period + period) % period;
    return phase < extent ? phase : period - phase - (aligns_corners_ ? 0 : 1);
  }

  std::string mode_;
  std::string padding_;
  bool aligns_corners_;
};

/// The pixels that a point of the grid reads. Its coordinates list the image's axes from the last.
Taps taps_at_point(const GridSampler& sampler, const Shape& image, const Coefficients& grid,
                   std::size_t point) {
  Taps taps{{0}};
  for (std::size_t axis = 0; axis < image.size(); ++axis) {
    const Rational share = grid.exact((point + 1) * image.size() - 1 - axis);
    Taps finer;
    for (const Tap& inner : sampler.along_axis(share, image[axis])) {
      for (const Tap& outer : taps) {
        finer.push_back(
            {outer.position * image[axis] + inner.position, outer.weight * inner.weight});
      }
    }
    taps = std::move(finer);
  }
  return taps;
}

Tensors lower_grid_sample(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& grid = call.input(1);
  const Shape image = spatial_shape(x);
  if (!grid.is_constant()) fail<Unsupported>("its grid must not depend on the network's input");
  if (is_integer(x.type)) fail<Unsupported>("it interpolates integers");
  require_finite(grid);
  if (grid.rank() != x.rank() || grid.shape[0] != x.shape[0] || image.size() > 3 ||
      grid.shape.back() != std::ssize(image)) {
    fail("a grid of shape {} does not fit an image of shape {}", describe(grid.shape),
         describe(x.shape));
  }
  const GridSampler sampler(call);
  const std::int64_t points = extent_of(grid.shape, 1, grid.rank() - 1);
  const Tensor planes = reshape(x, {x.shape[0], x.shape[1], element_count(image)});
  Tensors samples;
  for (std::int64_t member = 0; member < x.shape[0]; ++member) {
    std::vector<Taps> sums;
    for (std::int64_t point = 0; point < points; ++point) {
      call.builder.context().check();
      sums.push_back(taps_at_point(sampler, image, *grid.numbers, member * points + point));
    }
    samples.push_back(weighted_sums(call.builder, part(planes, member), 1, sums));
  }
  Shape shape{x.shape[0], x.shape[1]};
  shape.insert(shape.end(), grid.shape.begin() + 1, grid.shape.end() - 1);
  return {reshape(call.builder.join(samples), shape)};
}

/// Applies each matrix to the points of a regular grid, in homogeneous coordinates.
Tensors lower_affine_grid(const Call& call) {
  const Tensor& matrices = call.input(0);
  const Shape size = integers_of(call.input(1));
  const std::int64_t rank = std::ssize(size) - 2;
  if ((rank != 2 && rank != 3) || matrices.shape != Shape{size[0], rank, rank + 1}) {
    fail("matrices of shape {} do not fit the size {}", describe(matrices.shape), describe(size));
  }
  const bool aligns_corners = call.flag("align_corners");
  Shape shape(size.begin() + 2, size.end());
  if (aligns_corners && std::ranges::count(shape, 1) > 0) {
    fail<Unsupported>("runtimes disagree on aligning the corners of a single pixel");
  }
  const std::int64_t points = element_count(shape);
  call.builder.make_room({points, rank + 1, rank + 1});
  std::vector<Rational> regular;
  for (std::int64_t point = 0; point < points; ++point) {
    call.builder.context().check();
    std::int64_t rest = point;
    for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
      const Rational from_middle = 2 * (rest % shape[axis]) + 1 - shape[axis];
      regular.emplace_back(from_middle / (shape[axis] - (aligns_corners ? 1 : 0)));
    }
    regular.emplace_back(1);
  }
  const Tensor columns = call.builder.project(
      matrices, constant({points, rank + 1}, std::move(regular), matrices.type));
  shape.insert(shape.begin(), size[0]);
  shape.push_back(rank);
  return {reshape(swap_axes(columns, 1, 2), shape)};
}

}  // namespace

Operators grid_sample_operators() {
  return {
      {"AffineGrid", lower_affine_grid, 2, "align_corners"},
      {"GridSample", lower_grid_sample, 2, "align_corners mode padding_mode"},
  };
}

}  // namespace provenn::onnx
