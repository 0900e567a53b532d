#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/context.hpp"

namespace provenn {

/// A row of the competition's `instances.csv`, or of a table of expected answers, as written.
struct Instance {
  std::size_t line = 0;
  std::string network{};
  std::string specification{};
  std::string timeout{};
  std::string expected{};
  std::string must_mention{};

  /// Equal for rows that ask the same question, however they spell their paths.
  std::string key() const;
};

/// Without a header, the columns are network, specification and timeout.
std::vector<Instance> read_instances(const std::filesystem::path& table, Context& context);

/// By `Instance::key`, with `expected` one of `sat`, `unsat`, `error` and `unknown`. Without a
/// header, the third column is the answer.
std::map<std::string, Instance> read_expected(const std::filesystem::path& table, Context& context);

/// The files of `[('f', 'a.onnx'), ('g', 'b.onnx')]` by name. Any other text is one file, which
/// gets the empty name.
std::map<std::string, std::string> split_network_list(std::string_view text);

/// The file that a table in `folder` means: it may have been gzipped or unpacked since.
std::filesystem::path locate(const std::filesystem::path& folder, const std::string& written);

std::string lower_case(std::string text);

}  // namespace provenn
