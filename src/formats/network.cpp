#include "formats/network.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <string_view>
#include <utility>

#include "formats/fail.hpp"
#include "formats/file.hpp"
#include "formats/foreign_files.hpp"
#include "formats/nnet.hpp"
#include "formats/onnx/float32_audit.hpp"
#include "formats/onnx/lowering.hpp"
#include "formats/onnx/operators.hpp"
#include "model/cone.hpp"

namespace provenn {
namespace {

/// Goes by the content first, since a pipe has no telling name.
bool is_nnet(std::string_view start, const std::filesystem::path& path) {
  // Every exporter begins an ONNX file with this tag, of its version number.
  if (start.starts_with('\x08')) return false;
  const std::string name = path.filename().string();
  return name.ends_with(".nnet") || name.ends_with(".nnet.gz") ||
         start.find_first_of("\"/#0123456789\xef\xfe\xff") == 0;
}

NetworkFile inspect_bytes(std::string bytes, const std::filesystem::path& path,
                          const NetworkOptions& options, Context& context) {
  if (is_onnx(bytes, path)) return onnx::read_onnx(std::move(bytes), path, options, context);
  return read_nnet(decode_text(std::move(bytes), path), path, options.nnet_scaling, context);
}

}  // namespace

// A batch has a row of outputs for each row of inputs. Where the outputs are flat, what gives it
// away is that the first and the last of them each read their own row alone.
std::int64_t NetworkFile::batch_size() const {
  const TensorInfo& input = inputs.front();
  const TensorInfo& output = outputs.front();
  if (input.shape.size() < 2 || input.shape[0] < 2 || output.values.empty()) return 1;
  const std::int64_t rows = input.shape[0];
  if (std::ssize(output.values) % rows != 0) return 1;
  if (output.shape.size() > 1 && output.shape[0] == rows && std::ssize(output.values) > rows)
    return rows;
  const auto reads_only = [&](Value result, std::int64_t row) {
    const std::vector<bool> is_read = read_by(*graph, {result});
    for (std::int64_t i = 0; i < std::ssize(input.values); ++i) {
      if (is_read[input.values[i]] && i / (std::ssize(input.values) / rows) != row) return false;
    }
    return true;
  };
  return reads_only(output.values.front(), 0) && reads_only(output.values.back(), rows - 1) ? rows
                                                                                            : 1;
}

std::vector<std::optional<Interval>> NetworkFile::integer_inputs() const {
  std::vector<std::optional<Interval>> ranges;
  for (const TensorInfo& input : inputs)
    ranges.insert(ranges.end(), input.values.size(), input.integers);
  return ranges;
}

void NetworkFile::check_integers(std::span<const double> point) const {
  const std::vector<std::optional<Interval>> ranges = integer_inputs();
  for (std::size_t i = 0; i < std::min(point.size(), ranges.size()); ++i) {
    const std::optional<Interval>& range = ranges[i];
    if (!range || (range->contains(point[i]) && point[i] == std::trunc(point[i]))) continue;
    fail("input {} of the point is {}, but the model takes an integer from {} to {} there", i,
         point[i], range->lower, range->upper);
  }
}

bool is_onnx(std::string_view bytes, const std::filesystem::path& path) {
  const auto start = bytes.substr(std::min(bytes.find_first_not_of(" \t\r\n"), bytes.size()));
  refuse_foreign_network(bytes, path);
  return !is_nnet(start, path);
}

NetworkFile inspect_network(const std::filesystem::path& path, const NetworkOptions& options,
                            Context& context) {
  return inspect_bytes(read_file(path, context), path, options, context);
}

NetworkFile read_network(const std::filesystem::path& path, const NetworkOptions& options,
                         Context& context) {
  return parse_network(read_file(path, context), path, options, context);
}

NetworkFile parse_network(std::string bytes, const std::filesystem::path& path,
                          const NetworkOptions& options, Context& context) {
  if (bytes.empty()) fail("{}: it is empty", path.string());
  NetworkFile network = inspect_bytes(std::move(bytes), path, options, context);
  if (network.unsupported.empty()) return network;
  fail("{}: {}", path.string(), describe_unsupported(network));
}

std::string describe_unsupported(const NetworkFile& network) {
  assert(!network.unsupported.empty());
  const UnsupportedNode& first = network.unsupported.front();
  std::string message =
      fmt::format("node `{}` ({}): {}", first.node, first.operator_name, first.reason);
  if (network.unsupported.size() > 1) {
    message += fmt::format(" (`provenn inspect` lists all {} unsupported nodes)",
                           network.unsupported.size());
  }
  return message;
}

std::vector<std::string> supported_operators() {
  std::vector<std::string> lines;
  for (const onnx::Operator& each : onnx::all_operators()) {
    lines.push_back(
        fmt::format("{}{}", each.name, onnx::is_modelled_in_float32(each.name) ? "" : " real"));
  }
  std::ranges::sort(lines);
  return lines;
}

}  // namespace provenn
