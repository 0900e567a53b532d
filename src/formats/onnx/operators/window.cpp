#include "formats/onnx/operators/window.hpp"

#include <algorithm>
#include <utility>

namespace provenn::onnx {
namespace {

struct Axis {
  std::int64_t extent = 0;
  std::int64_t kernel = 0;
  std::int64_t stride = 0;
  std::int64_t dilation = 0;
  std::int64_t before = 0;
  std::int64_t after = 0;
  std::int64_t positions = 0;

  std::int64_t reach() const { return (kernel - 1) * dilation + 1; }

  /// An odd pad goes to the end for SAME_UPPER, and otherwise to the beginning.
  void share_padding(std::int64_t total, const std::string& mode) {
    before = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
    after = total - before;
  }
};

Integers checked(std::string_view name, Integers numbers, std::size_t count, std::int64_t least) {
  const auto fits = [&](std::int64_t number) { return number >= least && number <= largest_size; };
  if (numbers.size() != count || !std::ranges::all_of(numbers, fits)) {
    fail("`{}` is {}, but must be {} numbers from {} to {}", name, describe(numbers), count, least,
         largest_size);
  }
  return numbers;
}

Integers read_list(const Call& call, std::string_view name, std::size_t count, std::int64_t least) {
  return checked(name, call.integers(name, Integers(count, least)), count, least);
}

std::string padding_mode(const Call& call) {
  std::string mode = call.text("auto_pad", "NOTSET");
  if (mode.empty() || mode == "NOTSET") return "NOTSET";
  if (mode != "VALID" && mode != "SAME_UPPER" && mode != "SAME_LOWER") {
    fail<Unsupported>("the `auto_pad` {} is not supported", mode);
  }
  if (std::ranges::any_of(call.integers("pads", {}), [](std::int64_t pad) { return pad != 0; })) {
    fail("it has both `auto_pad` and `pads`, and runtimes disagree on which counts");
  }
  return mode;
}

std::vector<Axis> read_axes(const Call& call, const Shape& image, const Shape& kernel) {
  const std::size_t rank = image.size();
  checked("kernel_shape", kernel, rank, 1);
  if (call.integers("kernel_shape", kernel) != kernel) {
    fail("`kernel_shape` differs from the weights' {}", describe(kernel));
  }
  const Integers strides = read_list(call, "strides", rank, 1);
  const Integers dilations = read_list(call, "dilations", rank, 1);
  const Integers pads = read_list(call, "pads", 2 * rank, 0);
  std::vector<Axis> axes;
  axes.reserve(rank);
  for (std::size_t i = 0; i < rank; ++i) {
    axes.push_back({image[i], kernel[i], strides[i], dilations[i], pads[i], pads[rank + i]});
  }
  return axes;
}

/// `locate(axis, position, place)` gives the coordinate under a place in the kernel.
template <typename Locate>
Windows lay_out(const Call& call, const std::vector<Axis>& axes, const Locate& locate) {
  Windows windows{.positions = {}, .pixels = {0}};
  for (const Axis& axis : axes) {
    if (axis.positions < 1) {
      fail("a kernel that spans {} leaves no output on an axis of {}", axis.reach(), axis.extent);
    }
    call.builder.make_room({std::ssize(windows.pixels), axis.positions, axis.kernel});
    // Each window so far becomes one for each position along the new axis.
    Integers pixels;
    for (auto window = windows.pixels.begin(); window != windows.pixels.end();
         window += windows.kernel_size) {
      call.builder.context().check();
      for (std::int64_t position = 0; position < axis.positions; ++position) {
        for (const std::int64_t outer : std::span(window, windows.kernel_size)) {
          for (std::int64_t place = 0; place < axis.kernel; ++place) {
            const std::int64_t inner = locate(axis, position, place);
            pixels.push_back(outer < 0 || inner < 0 ? std::min(outer, inner)
                                                    : outer * axis.extent + inner);
          }
        }
      }
    }
    windows.pixels = std::move(pixels);
    windows.positions.push_back(axis.positions);
    windows.kernel.push_back(axis.kernel);
    windows.kernel_size *= axis.kernel;
  }
  return windows;
}

}  // namespace

tensor::Windows Windows::over(std::int64_t images, std::int64_t area) const {
  tensor::Windows all{static_cast<std::size_t>(images * area), {kernel.begin(), kernel.end()}};
  for (std::int64_t image = 0; image < images; ++image) {
    for (const std::int64_t pixel : pixels) {
      all.pixels.push_back(static_cast<std::int32_t>(pixel < 0 ? pixel : image * area + pixel));
    }
  }
  return all;
}

Shape spatial_shape(const Tensor& tensor) {
  if (tensor.rank() < 3 || tensor.size() == 0) {
    fail("it needs a batch, channels and pixels, but gets the shape {}", describe(tensor.shape));
  }
  return {tensor.shape.begin() + 2, tensor.shape.end()};
}

Windows sliding_windows(const Call& call, const Shape& image, const Shape& kernel) {
  const std::string mode = padding_mode(call);
  std::vector<Axis> axes = read_axes(call, image, kernel);
  for (Axis& axis : axes) {
    if (mode.starts_with("SAME")) {
      axis.positions = (axis.extent + axis.stride - 1) / axis.stride;
      const std::int64_t covered = (axis.positions - 1) * axis.stride + axis.reach();
      // onnxruntime's pools depart from the specification here, so no answer would suit both.
      if (call.node.operator_name.ends_with("Pool") &&
          (axis.dilation > 1 || covered + 1 < axis.extent)) {
        fail<Unsupported>(
            "runtimes disagree on `auto_pad` with these strides or dilations; use `pads`");
      }
      axis.share_padding(std::max<std::int64_t>(covered - axis.extent, 0), mode);
      continue;
    }
    const bool rounds_up = call.flag("ceil_mode");
    const std::int64_t room = axis.before + axis.extent + axis.after - axis.reach();
    axis.positions = (room + axis.stride + (rounds_up ? axis.stride - 1 : 0)) / axis.stride;
    // Rounding up adds no window that would start behind the image.
    if (rounds_up && (axis.positions - 1) * axis.stride >= axis.before + axis.extent)
      --axis.positions;
  }
  return lay_out(call, axes, [](const Axis& axis, std::int64_t position, std::int64_t place) {
    const std::int64_t at = position * axis.stride + place * axis.dilation - axis.before;
    if (at >= axis.extent + axis.after) return Windows::overhang;
    return at >= 0 && at < axis.extent ? at : Windows::padding;
  });
}

Windows transposed_windows(const Call& call, const Shape& image, const Shape& kernel) {
  const std::string mode = padding_mode(call);
  std::vector<Axis> axes = read_axes(call, image, kernel);
  const Integers extra = read_list(call, "output_padding", axes.size(), 0);
  const Integers wanted = read_list(call, "output_shape", axes.size(), 1);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    Axis& axis = axes[i];
    const std::int64_t full = axis.stride * (axis.extent - 1) + extra[i] + axis.reach();
    if (call.has("output_shape") || mode.starts_with("SAME")) {
      const std::int64_t total =
          full - (call.has("output_shape") ? wanted[i] : axis.extent * axis.stride);
      if (total < 0) fail<Unsupported>("its `output_shape` or `auto_pad` needs negative pads");
      // Opset 11 swapped the sides, and runtimes follow the newer text for all.
      if (call.opset < 11 && total % 2 == 1) fail<Unsupported>("uneven implied pads need opset 11");
      axis.share_padding(total, mode);
    }
    axis.positions = full - axis.before - axis.after;
  }
  return lay_out(call, axes, [](const Axis& axis, std::int64_t position, std::int64_t place) {
    const std::int64_t at = position + axis.before - place * axis.dilation;
    const bool hits = at >= 0 && at % axis.stride == 0 && at / axis.stride < axis.extent;
    return hits ? at / axis.stride : Windows::padding;
  });
}

}  // namespace provenn::onnx
