#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "provenn/error.hpp"
#include "provenn/options.hpp"
#include "provenn/result.hpp"

namespace provenn {

class NetworkCache;

/// An ONNX or .nnet file, gzipped or not. The first question reads it, within that question's
/// limits; later ones reuse it. Copies share what was read, and threads may share a network.
class Network {
 public:
  explicit Network(std::filesystem::path file, NnetScaling scaling = NnetScaling::automatic);
  /// What such a file holds, unpacked. `name` stands for the file in messages, and ONNX's external
  /// data is looked for beside it.
  static Network from_bytes(std::string bytes, std::string_view name = "<network>",
                            NnetScaling scaling = NnetScaling::automatic);

  /// Reads the file now. Throws `InputError` if it cannot be used.
  void load() const;

 private:
  friend struct Internals;
  std::shared_ptr<NetworkCache> cache_;
};

/// VNN-LIB 1 or 2. Its assertions describe what must not happen.
class Specification {
 public:
  /// The file, gzipped or not, is read by each question.
  explicit Specification(std::filesystem::path file);
  /// `name` stands for the file in messages.
  static Specification from_text(std::string text, std::string_view name = "specification");

 private:
  friend struct Internals;
  std::filesystem::path file_;
  std::optional<std::string> text_;
};

/// Decides whether any input meets the specification's assertions. A limit that is reached gives
/// a result too. Throws `InputError` for a file or an option that cannot be used.
Result verify(const Network& network, const Specification& specification,
              const Options& options = {});

/// The same for a VNN-LIB 2 specification's networks, by their declared names.
Result verify(const std::map<std::string, Network>& networks, const Specification& specification,
              const Options& options = {});

std::string_view version();

}  // namespace provenn
