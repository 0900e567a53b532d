#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/context.hpp"
#include "provenn/result.hpp"

namespace provenn {

/// A row of a table of questions, or of expected answers, as written. For a system or a policy,
/// `network` is the model's file and `specification` the name of a property.
struct Instance {
  std::size_t line = 0;
  std::string network{};
  std::string specification{};
  std::string timeout{};
  std::string expected{};
  std::string must_mention{};
  /// The further cells that are not empty, by their usual titles:
  /// `constants`, `networks`, `interface`, `property_file` and `applicability_filter`.
  std::map<std::string, std::string> options{};
  /// The expected answer is written `unsat`, which a vacuous result meets. It does not meet
  /// `holds`.
  bool allows_vacuous = false;

  /// The kind of question follows from the ending of the model's file name.
  Result::Kind kind() const;
  /// The options in one text.
  std::string options_text() const;
  /// The key is equal for rows that ask the same question, however they spell their paths.
  std::string key() const { return key_of(network, specification, options_text()); }
  static std::string key_of(const std::string& network, const std::string& specification,
                            const std::string& options);
};

/// Without a header, the columns are network, specification and timeout. `expected` is as below, or
/// empty.
std::vector<Instance> read_instances(const std::filesystem::path& table, Context& context);

/// Reads a table of answers by `Instance::key`. Each is as the row's command prints it, or `error`.
/// Without a header, the third column is the answer.
std::map<std::string, Instance> read_expected(const std::filesystem::path& table, Context& context);

/// The files of `[('f', 'a.onnx'), ('g', 'b.onnx')]` by name. Any other text is one file, which
/// gets the empty name.
std::map<std::string, std::string> split_network_list(std::string_view text);

/// The file that a table in `folder` means: it may have been gzipped or unpacked since.
std::filesystem::path locate(const std::filesystem::path& folder, const std::string& written);

}  // namespace provenn
