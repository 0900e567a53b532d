#include <algorithm>
#include <cmath>
#include <string>
#include <type_traits>
#include <utility>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/operators/interpolation.hpp"

// Resizing works on one axis after another. Each new pixel has a coordinate in the old image, and
// is the pixel nearest to that, or a weighted sum of those around it.
namespace provenn::onnx {
namespace {

struct ResizedAxis {
  std::size_t axis = 0;
  std::int64_t before = 0;  ///< The extents of the axis.
  std::int64_t after = 0;
  Rational scale = 1;
  bool has_stored_scale = false;  ///< Otherwise the scale is a quotient of extents.
  Rational start = 0;             ///< The part that is cropped, as shares of the axis.
  Rational end = 1;

  bool is_unchanged() const { return scale == 1 && start == 0 && end == 1; }
};

/// The operator as it was before opset 11, with a scale for each axis and no choice of coordinates.
bool is_early_resize(const Call& call) { return call.opset < 11 || call.is_one_of(" Upsample "); }

std::string coordinate_mode(const Call& call) {
  return call.text("coordinate_transformation_mode",
                   is_early_resize(call) ? "asymmetric" : "half_pixel");
}

/// Where a new pixel lies in the old image. With `float`, each step rounds as in onnxruntime.
template <typename Number>
Number source_coordinate(const std::string& mode, const ResizedAxis& axis, std::int64_t pixel) {
  const auto number = [](const Rational& exact) {
    if constexpr (std::is_same_v<Number, float>) {
      return static_cast<float>(round_nearest(exact));
    } else {
      return exact;
    }
  };
  const Number at = number(pixel);
  const Number scale = number(axis.scale);
  const Number before = number(axis.before);
  const Number after = number(axis.after);
  const Number half = number(0.5);
  if (mode == "asymmetric") return at / scale;
  if (mode == "tf_half_pixel_for_nn") return (at + half) / scale;
  if (mode == "half_pixel") return (at + half) / scale - half;
  if (mode == "half_pixel_symmetric") {
    const Number offset = before / 2 * (1 - after / (scale * before));
    return number(offset + Rational(pixel + Rational(1, 2)) / Rational(scale) - 0.5);
  }
  if (mode == "pytorch_half_pixel" || mode == "align_corners") {
    if (axis.after == 1) return 0;
    if (mode == "align_corners") return at * (before - 1) / (after - 1);
    return (at + half) / scale - half;
  }
  if (mode != "tf_crop_and_resize") {
    fail<Unsupported>("the `coordinate_transformation_mode` {} is not supported", mode);
  }
  const Number start = number(axis.start);
  const Number end = number(axis.end);
  if (axis.after == 1) return half * (start + end) * (before - 1);
  return start * (before - 1) + at * (end - start) * (before - 1) / (after - 1);
}

/// Makes a choice of pixels that jumps with the coordinate. Runtimes work the coordinate out in
/// float32, which may land on the other side of a jump. They are followed where a stored scale such
/// as 1.2 puts it right on the jump, since the scale's own rounding is then all that keeps the
/// exact coordinate off it. Any other difference is an accident of one runtime's arithmetic.
template <typename Choose>
auto choose_as_run(const std::string& mode, const ResizedAxis& axis, std::int64_t pixel,
                   const Choose& choose) {
  const auto rounded = source_coordinate<float>(mode, axis, pixel);
  if (!std::isfinite(rounded)) fail("a coordinate is far outside the image");
  const auto choice = choose(Rational(rounded));
  const bool is_meant = axis.has_stored_scale && 2 * rounded == std::trunc(2 * rounded);
  // onnxruntime takes a coordinate that is nearly half way between two pixels for a tie.
  constexpr double nearly = 2e-6;
  const double tie = std::floor(double{rounded}) + 0.5;
  if ((!is_meant && choice != choose(source_coordinate<Rational>(mode, axis, pixel))) ||
      (std::abs(rounded - tie) < nearly && choice != choose(Rational(tie)))) {
    fail<Unsupported>(
        "rounding decides which pixel comes to place {} of axis {}, so runtimes disagree; choose "
        "other sizes",
        pixel, axis.axis);
  }
  return choice;
}

Integers nearest_pixels(const Call& call, const ResizedAxis& axis) {
  const char* early_rule = axis.scale < 1 ? "ceil" : "floor";
  const std::string rule =
      call.text("nearest_mode", is_early_resize(call) ? early_rule : "round_prefer_floor");
  const bool ties_go_down = rule == "round_prefer_floor";
  const bool rounds = ties_go_down || rule == "round_prefer_ceil";
  if (!rounds && rule != "floor" && rule != "ceil") {
    fail<Unsupported>("the `nearest_mode` {} is not supported", rule);
  }
  const Rational shift = rounds ? 0.5 : 0;
  const auto nearest = [&](const Rational& coordinate) {
    const std::int64_t pixel = ties_go_down || rule == "ceil" ? -pixel_below(shift - coordinate)
                                                              : pixel_below(coordinate + shift);
    return std::clamp<std::int64_t>(pixel, 0, axis.before - 1);
  };
  const std::string mode = coordinate_mode(call);
  Integers pixels;
  for (std::int64_t pixel = 0; pixel < axis.after; ++pixel) {
    call.builder.context().check();
    pixels.push_back(choose_as_run(mode, axis, pixel, nearest));
  }
  return pixels;
}

std::vector<Taps> interpolated_pixels(const Call& call, const ResizedAxis& axis, bool is_cubic) {
  const Interpolation kernel{is_cubic, call.real("cubic_coeff_a", -0.75F),
                             call.flag("antialias") && axis.scale < 1 ? axis.scale : Rational(1)};
  const std::string mode = coordinate_mode(call);
  const bool excludes_outside = call.flag("exclude_outside");
  std::vector<Taps> sums;
  for (std::int64_t pixel = 0; pixel < axis.after; ++pixel) {
    call.builder.context().check();
    Taps taps = kernel.around(source_coordinate<Rational>(mode, axis, pixel));
    Rational total = 0;
    for (Tap& tap : taps) {
      const std::int64_t inside = std::clamp<std::int64_t>(tap.position, 0, axis.before - 1);
      if (excludes_outside && inside != tap.position) tap.weight = 0;
      tap.position = inside;
      total += tap.weight;
    }
    for (Tap& tap : taps) {
      if (total != 0) tap.weight /= total;
    }
    sums.push_back(merged(std::move(taps)));
  }
  return sums;
}

/// Puts `extrapolation_value` wherever a crop reaches beyond the image.
Tensor fill_beyond_image(const Call& call, const Tensor& x, const ResizedAxis& axis) {
  const auto is_beyond = [&](const Rational& at) { return at < 0 || at > axis.before - 1; };
  Integers positions = progression(0, axis.after);
  for (std::int64_t& pixel : positions) {
    if (choose_as_run(coordinate_mode(call), axis, pixel, is_beyond)) pixel = axis.after;
  }
  Shape shape = x.shape;
  shape[axis.axis] = 1;
  const Tensor filler = broadcast(scalar(call.real("extrapolation_value", 0), x.type), shape);
  return take(call.builder.concatenate({x, filler}, axis.axis), axis.axis, positions);
}

const Coefficients& known_reals(const Tensor& list, std::string_view name, std::size_t count) {
  if (!list.is_constant()) fail<Unsupported>("its `{}` must not depend on the input", name);
  if (list.size() != count) fail("its `{}` has {} numbers, but needs {}", name, list.size(), count);
  require_finite(list);
  return *list.numbers;
}

void apply_scales(const Tensor& given, std::vector<ResizedAxis>& axes) {
  const Coefficients& scales = known_reals(given, "scales", axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const double nearest = scales.nearest()[i];
    if (nearest <= 0 || nearest > largest_size) fail("a scale of {} is out of range", nearest);
    // Runtimes hold the scale in float32, and so its product with the extent too.
    const auto scale = static_cast<float>(nearest);
    axes[i].scale = scale;
    axes[i].has_stored_scale = true;
    axes[i].after = static_cast<std::int64_t>(scale * static_cast<float>(axes[i].before));
  }
}

void apply_sizes(const Call& call, std::vector<ResizedAxis>& axes) {
  const Integers sizes = integers_of(call.input(3));
  if (sizes.size() != axes.size()) fail("it has {} sizes for {} axes", sizes.size(), axes.size());
  call.builder.make_room(sizes);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    axes[i].after = sizes[i];
    axes[i].scale = Rational(sizes[i]) / axes[i].before;
  }
  const std::string policy = call.text("keep_aspect_ratio_policy", "stretch");
  if (policy == "stretch" || axes.empty()) return;
  if (policy != "not_larger" && policy != "not_smaller") {
    fail<Unsupported>("the `keep_aspect_ratio_policy` {} is not supported", policy);
  }
  const auto [least, most] = std::ranges::minmax_element(axes, {}, &ResizedAxis::scale);
  const Rational scale = (policy == "not_larger" ? least : most)->scale;
  for (ResizedAxis& axis : axes) {
    axis.scale = scale;
    axis.after = pixel_below(scale * axis.before + 0.5);
    const float as_run = static_cast<float>(round_nearest(scale)) * static_cast<float>(axis.before);
    if (std::llround(as_run) != axis.after) {
      fail<Unsupported>("rounding decides the size of axis {}, so runtimes disagree", axis.axis);
    }
  }
}

std::vector<ResizedAxis> resized_axes(const Call& call) {
  const Tensor& x = call.input(0);
  if (x.size() == 0) fail<Unsupported>("it resizes an empty tensor");
  std::vector<ResizedAxis> axes;
  for (const std::size_t axis :
       resolve_axes(call.integers("axes", progression(0, std::ssize(x.shape))), x.rank())) {
    axes.push_back({.axis = axis, .before = x.shape[axis]});
  }
  const auto is_given = [&](std::size_t i) {
    return call.has_input(i) && call.input(i).size() > 0;
  };
  if (is_early_resize(call)) {
    apply_scales(call.has("scales") ? call.reals("scales") : call.input(1), axes);
  } else if (is_given(2) == is_given(3)) {
    fail("it needs either `scales` or `sizes`");
  } else if (is_given(2)) {
    apply_scales(call.input(2), axes);
  } else {
    apply_sizes(call, axes);
  }
  if (coordinate_mode(call) == "tf_crop_and_resize") {
    const Coefficients& region = known_reals(call.input(1), "roi", 2 * axes.size());
    for (std::size_t i = 0; i < axes.size(); ++i) {
      axes[i].start = region.exact(i);
      axes[i].end = region.exact(axes.size() + i);
    }
  }
  std::erase_if(axes, [](const ResizedAxis& axis) { return axis.is_unchanged(); });
  return axes;
}

/// onnxruntime passes over a tensor that keeps its shape, and over an axis whose scale is 1. With
/// `antialias`, it passes over any axis that keeps its extent.
void refuse_disputed_resize(const Call& call, const std::vector<ResizedAxis>& axes) {
  const auto keeps_extent = [](const ResizedAxis& axis) { return axis.before == axis.after; };
  const auto is_passed_over = [&](const ResizedAxis& axis) {
    return axis.scale == 1 || (call.flag("antialias") && keeps_extent(axis));
  };
  if (axes.empty()) return;
  if (std::ranges::all_of(axes, keeps_extent) || std::ranges::any_of(axes, is_passed_over)) {
    fail<Unsupported>("runtimes disagree on a scale or a crop that leaves the size as it is");
  }
}

Tensors lower_resize(const Call& call) {
  const std::string mode = call.text("mode", "nearest");
  if (mode != "nearest" && mode != "linear" && mode != "bilinear" && mode != "cubic") {
    fail<Unsupported>("the `mode` {} is not supported", mode);
  }
  Tensor x = call.input(0);
  if (mode != "nearest" && is_integer(x.type)) fail<Unsupported>("it interpolates integers");
  const std::vector<ResizedAxis> axes = resized_axes(call);
  refuse_disputed_resize(call, axes);
  for (const ResizedAxis& axis : axes) {
    Shape shape = x.shape;
    shape[axis.axis] = axis.after;
    call.builder.make_room(shape);
    x = mode == "nearest" ? take(x, axis.axis, nearest_pixels(call, axis))
                          : weighted_sums(call.builder, x, axis.axis,
                                          interpolated_pixels(call, axis, mode == "cubic"));
  }
  if (coordinate_mode(call) == "tf_crop_and_resize") {
    for (const ResizedAxis& axis : axes) x = fill_beyond_image(call, x, axis);
  }
  return {x};
}

}  // namespace

Operators resize_operators() {
  return {
      {"Resize", lower_resize, 4,
       "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
       "extrapolation_value keep_aspect_ratio_policy mode nearest_mode"},
      {"Upsample", lower_resize, 2, "mode scales"},
  };
}

}  // namespace provenn::onnx
