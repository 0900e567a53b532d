#include "formats/network.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "formats/file.hpp"
#include "formats/nnet.hpp"
#include "formats/onnx/lowering.hpp"
#include "formats/onnx/operators.hpp"
#include "provenn/error.hpp"

namespace provenn {
namespace {

/// What people hand over in place of a network, by how it begins.
struct Mistake {
  std::string_view start;
  std::string_view advice;
};

constexpr std::string_view is_specification =
    "this looks like a specification, not a network; give the network first";
constexpr auto mistakes = std::to_array<Mistake>({
    {"PK\x03\x04", "this is a zip archive, as PyTorch and Keras save; export the model to ONNX"},
    {"\x89HDF", "this is an HDF5 file, as Keras saves; export the model to ONNX"},
    {"\x80", "this is a Python pickle; export the model to ONNX"},
    {"<", "this is a web page or XML, not a network; download the raw file"},
    {"(", is_specification},
    {"; ", is_specification},
});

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
  const auto start =
      std::string_view(bytes).substr(std::min(bytes.find_first_not_of(" \t\r\n"), bytes.size()));
  for (const Mistake& mistake : mistakes) {
    if (start.starts_with(mistake.start)) {
      throw InputError(fmt::format("{}: {}", path.string(), mistake.advice));
    }
  }
  if (is_nnet(start, path)) {
    return read_nnet(decode_text(std::move(bytes), path), path, options, context);
  }
  return onnx::read_onnx(std::move(bytes), path, options, context);
}

}  // namespace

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
  if (bytes.empty()) throw InputError(path.string() + ": it is empty");
  NetworkFile network = inspect_bytes(std::move(bytes), path, options, context);
  if (network.unsupported.empty()) return network;
  const UnsupportedNode& first = network.unsupported.front();
  std::string message = fmt::format("{}: node `{}` ({}): {}", path.string(), first.node,
                                    first.operator_name, first.reason);
  if (network.unsupported.size() > 1) {
    message += fmt::format(" (`provenn inspect` lists all {} unsupported nodes)",
                           network.unsupported.size());
  }
  throw InputError(message);
}

std::vector<std::string> supported_operators() {
  std::vector<std::string> names;
  for (const onnx::Operator& each : onnx::all_operators()) names.emplace_back(each.name);
  std::ranges::sort(names);
  return names;
}

}  // namespace provenn
