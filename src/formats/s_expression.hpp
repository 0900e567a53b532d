#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/context.hpp"

namespace provenn {

/// A word, or a list in parentheses. It points into the text of its document.
struct Expression {
  std::size_t line = 0;
  std::string_view word{};      ///< Empty for a list. A string keeps its quotes.
  std::string_view brackets{};  ///< The `[1,2]` that follows the word, if one does.
  std::vector<Expression> items{};

  bool is_list() const { return word.empty(); }
  /// The word that a list starts with, or nothing.
  std::string_view head() const { return items.empty() ? "" : items.front().word; }
  /// What follows the head.
  std::span<const Expression> arguments() const { return std::span(items).subspan(1); }
  /// As the user wrote it, cut short, for messages.
  std::string excerpt() const;
};

/// A text in the syntax of SMT-LIB, which must outlive this.
class Document {
 public:
  /// Everything that walks an expression or a formula recurses, so depth must be limited.
  static constexpr std::size_t nesting_limit = 1000;

  Document(std::string_view text, std::string source, Context& context);

  const std::string& source() const { return source_; }
  /// The lists at the top level. There is at least one, and each has a head.
  const std::vector<Expression>& commands() const { return commands_; }

  /// Throws an `InputError` that names the file and the line.
  [[noreturn]] void fail(std::size_t line, std::string_view cause) const;
  template <typename... Arguments>
  [[noreturn]] void fail(std::size_t line, fmt::format_string<Arguments...> cause,
                         Arguments&&... arguments) const {
    fail(line, fmt::format(cause, std::forward<Arguments>(arguments)...));
  }
  /// The numbers in the brackets after a word.
  std::vector<std::size_t> numbers_in_brackets(const Expression& word) const;

 private:
  std::string source_;
  std::vector<Expression> commands_;
};

}  // namespace provenn
