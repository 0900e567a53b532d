#include "formats/onnx/ports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "formats/spelling.hpp"
#include "provenn/option_table.hpp"

namespace provenn::onnx {
namespace {

bool names_batch(const std::string& name) {
  const std::string word = lower_case(name);
  return word == "n" || word == "b" || word == "bs" || word.find("batch") != std::string::npos;
}

bool names_time(const std::string& name) {
  constexpr std::array parts{"seq", "time", "len", "step", "frame", "token"};
  const std::string word = lower_case(name);
  return word == "t" || word == "l" || word == "s" || std::ranges::any_of(parts, [&](auto part) {
           return word.find(part) != std::string::npos;
         });
}

/// The shapes so far, with -1 for each size that is still open.
class Shapes {
 public:
  explicit Shapes(const StoredGraph& graph) : inputs_(graph.inputs) {
    for (const Port& input : inputs_) shapes_.push_back(declared_shape(input));
  }

  /// Calls `size_of(input, axis)` for each open axis. It gives a size, or -1.
  void fill(const auto& size_of) {
    for (std::size_t i = 0; i < shapes_.size(); ++i) {
      for (std::size_t axis = 0; axis < shapes_[i].size(); ++axis) {
        if (shapes_[i][axis] < 0) shapes_[i][axis] = size_of(i, axis);
      }
    }
  }

  std::set<std::string> open_names() {
    std::set<std::string> names;
    fill([&](std::size_t i, std::size_t axis) {
      names.insert(axis_name(inputs_[i], axis));
      return -1;
    });
    return names;
  }

  /// How many numbers the inputs hold if every open axis has this size.
  double count_with(std::int64_t size) const {
    double total = 0;
    for (const Shape& shape : shapes_) {
      double count = 1;
      for (const std::int64_t extent : shape)
        count *= static_cast<double>(extent < 0 ? size : extent);
      total += count;
    }
    return total;
  }

  std::vector<Shape> take() && { return std::move(shapes_); }

 private:
  const std::vector<Port>& inputs_;
  std::vector<Shape> shapes_;
};

/// The size of the one open axis with which the inputs hold `count` numbers.
std::int64_t size_from_count(const Shapes& shapes, const std::string& name, std::size_t count) {
  std::int64_t size = 1;
  for (std::int64_t step = largest_size; step > 0; step /= 2) {
    if (shapes.count_with(size + step) <= static_cast<double>(count)) size += step;
  }
  if (shapes.count_with(size) != static_cast<double>(count)) {
    fail(
        "the question has {} inputs, but the model has {} with the axis `{}` as {}, and {} with it "
        "as {}",
        count, shapes.count_with(size), name, size, shapes.count_with(size + 1), size + 1);
  }
  return size;
}

std::string list_names(const std::vector<Port>& ports) {
  std::string text;
  for (const Port& port : ports) text += fmt::format("{}`{}`", text.empty() ? "" : ", ", port.name);
  return text;
}

}  // namespace

const Shape& declared_shape(const Port& input) {
  const Type type = type_of(input.type_code);
  if (type != Type::float32 && type != Type::float64 && !is_discrete(type)) {
    fail("the input `{}` has the type {}; export the model with float32, float64 or integer inputs",
         input.name, type_name(input.type_code));
  }
  if (!input.shape) fail("the input `{}` has no declared shape; export it with one", input.name);
  return *input.shape;
}

std::string axis_name(const Port& input, std::size_t axis) {
  const std::string& name = input.axis_names[axis];
  return name.empty() || name == "?" || name == "None" ? fmt::format("{}:{}", input.name, axis)
                                                       : name;
}

bool is_batch_axis(const Port& input, std::size_t axis) {
  const auto named = std::ranges::find_if(input.axis_names, names_batch);
  if (named != input.axis_names.end() && std::cmp_equal(named - input.axis_names.begin(), axis)) {
    // An axis named `n` that is not the first may as well be a length.
    return axis == 0 || lower_case(*named) != "n";
  }
  const bool is_elsewhere = named != input.axis_names.end() && lower_case(*named) != "n";
  return axis == 0 && !is_elsewhere && !names_time(input.axis_names[0]);
}

std::map<std::string, std::int64_t> given_axes(const Context& context) {
  Assignments texts;
  std::istringstream parts(context.options().axes);
  for (std::string part; std::getline(parts >> std::ws, part, ',');) {
    Option{"axes", &texts, "NAME=SIZE, with commas between several"}.set(part);
  }
  std::map<std::string, std::int64_t> sizes;
  for (const auto& [name, text] : texts) {
    int size = 0;
    Option{.name = "size of an axis", .field = &size, .minimum = 1, .maximum = largest_size}.set(
        text);
    sizes[name] = size;
  }
  return sizes;
}

std::vector<Shape> resolve_input_shapes(const StoredGraph& graph, const InputSizes& sizes,
                                        const std::string& source, Context& context) {
  if (graph.inputs.empty()) fail("the model has no inputs");
  const std::vector<Port>& inputs = graph.inputs;
  const auto given = given_axes(context);
  Shapes shapes(graph);
  const std::set<std::string> symbolic = shapes.open_names();
  shapes.fill([&](std::size_t i, std::size_t axis) -> std::int64_t {
    if (const auto size = given.find(axis_name(inputs[i], axis)); size != given.end()) {
      return size->second;
    }
    const bool is_stated =
        i < sizes.shapes.size() && sizes.shapes[i].size() == inputs[i].axis_names.size();
    if (is_stated) return sizes.shapes[i][axis];
    return is_batch_axis(inputs[i], axis) ? 1 : -1;
  });

  const std::set<std::string> open = shapes.open_names();
  std::int64_t size = 1;
  const bool count_decides =
      sizes.count > 0 &&
      (open.size() == 1 || shapes.count_with(1) == static_cast<double>(sizes.count));
  if (!open.empty() && count_decides) {
    // A name may be meant for another network. But if it is misspelt, the count would put the
    // numbers along the wrong axis.
    for (const auto& [name, given_size] : given) {
      if (symbolic.contains(name)) continue;
      fail("--axes names `{}`, but the model's symbolic axes are `{}`; give the size of `{}`", name,
           fmt::join(symbolic, "` and `"), fmt::join(open, "` and `"));
    }
    size = size_from_count(shapes, *open.begin(), sizes.count);
  } else if (!open.empty()) {
    const std::string cause =
        fmt::format("the input axis `{}` has no fixed size", fmt::join(open, "` and `"));
    const std::string remedy = fmt::format("--axes {}=SIZE", fmt::join(open, "=SIZE,"));
    if (!sizes.may_be_open) fail("{}; give {}", cause, remedy);
    context.warn(fmt::format("{}: {}, and is shown as 1; a question gives it one, and so does {}",
                             source, cause, remedy));
  }
  shapes.fill([&](std::size_t, std::size_t) { return size; });
  return std::move(shapes).take();
}

bool is_label(const Port& output) {
  const Type type = type_of(output.type_code);
  return is_discrete(type) || type_name(output.type_code) == "string";
}

std::vector<Port> numeric_outputs(const StoredGraph& graph, const std::string& source,
                                  Context& context) {
  if (graph.outputs.empty()) fail("the model has no outputs");
  std::vector<Port> numeric;
  std::vector<Port> labels;
  for (const Port& output : graph.outputs) (is_label(output) ? labels : numeric).push_back(output);
  if (numeric.empty()) return labels;
  if (!labels.empty()) {
    context.warn(
        fmt::format("{}: the label output {} is left out; Y_0, Y_1, ... number the elements of {}",
                    source, list_names(labels), list_names(numeric)));
  }
  return numeric;
}

}  // namespace provenn::onnx
