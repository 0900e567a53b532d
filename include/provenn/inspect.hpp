#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "provenn/limits.hpp"
#include "provenn/options.hpp"

namespace provenn {

/// What a network's file holds, and which of its nodes cannot be verified.
struct Inspection {
  struct Tensor {
    std::string name{};
    std::string type{};
    std::vector<std::int64_t> shape{};  ///< An axis of unknown size is -1.
    std::size_t elements = 0;           ///< 0 if an unsupported node keeps it from being computed.
  };

  struct Unsupported {
    std::string operator_name{};
    std::string node{};
    std::string reason{};
  };

  std::string format{};  ///< `onnx` or `nnet`.
  int opset = 0;         ///< 0 for a .nnet file.
  std::vector<Tensor> inputs{};
  std::vector<Tensor> outputs{};
  /// Every tensor between the inputs and the outputs, those included, in the order of their names.
  std::vector<Tensor> tensors{};
  std::map<std::string, std::size_t> operators{};
  std::map<std::string, std::size_t> neurons{};  ///< By activation, such as `Relu`.
  std::vector<Unsupported> unsupported{};
  std::vector<std::string> warnings{};
};

/// Throws `InputError` if the file is no network, and `LimitError` at a limit.
Inspection inspect(const std::filesystem::path& file, NnetScaling scaling = NnetScaling::automatic,
                   const Options& options = {});

/// What `provenn inspect` prints, with `--verbose` if `list_tensors` is set, and with `--json`.
std::string to_text(const Inspection& network, bool list_tensors = false);
std::string to_json(const Inspection& network);

/// A question that the VNN-LIB 2 standard lets a user put to a verifier, as `provenn supports`.
struct Capability {
  std::string_view name;
  std::string_view help;
  std::vector<std::string> answer;  ///< One item for each line.
};

std::vector<Capability> capabilities();

}  // namespace provenn
