#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <deque>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/context.hpp"

namespace provenn::jani {

/// A JSON value that knows its place in its file, and keeps a number's digits. The accessors throw
/// `InputError`, with that place, if the value is not what they expect.
struct Json {
  enum class Type : std::uint8_t { null, boolean, number, string, array, object };

  Type type = Type::null;
  std::string text{};
  std::string key{};  ///< Its name in its object. The root has the file's name here.
  const Json* parent = nullptr;
  std::size_t position = 0;  ///< Its index among the parent's children.
  std::vector<const Json*> children{};

  /// A member of an object. Null counts as absent.
  const Json* find(std::string_view name) const;
  const Json& operator[](std::string_view name) const;
  std::span<const Json* const> elements() const;
  /// The elements of a member that may be absent.
  std::span<const Json* const> list(std::string_view name) const;
  const std::string& string() const;
  bool boolean() const;
  std::int64_t integer() const;
  /// The member `op` of an object, or else nothing.
  std::string_view op() const;

  const std::string& file() const;
  /// The way to it from the root, such as `automata[0].edges[3].guard`.
  std::string place() const;
  [[noreturn]] void fail(std::string_view cause) const;
  template <typename... Arguments>
  [[noreturn]] void fail(fmt::format_string<Arguments...> cause, Arguments&&... arguments) const {
    fail(fmt::format(cause, std::forward<Arguments>(arguments)...));
  }
  [[noreturn]] void unsupported(std::string_view feature) const;
};

/// Owns the values of the files that it has read.
class JsonFiles {
 public:
  const Json& read(const std::filesystem::path& path, Context& context);
  /// Reads a text as if it were that file, which does not join the paths.
  const Json& parse(const std::string& text, const std::filesystem::path& path, Context& context);
  const std::vector<std::filesystem::path>& paths() const { return paths_; }

 private:
  std::deque<Json> values_;
  std::vector<std::filesystem::path> paths_;
};

/// The file that a string names, relative to the file that the string stands in.
std::filesystem::path named_file(const Json& name);

}  // namespace provenn::jani
