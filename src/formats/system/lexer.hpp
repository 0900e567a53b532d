#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/context.hpp"

namespace provenn::systems {

/// A text, and its name in messages. Tokens point into it.
struct Source {
  std::string name;
  std::string text;
};

struct Token {
  /// `end` closes each statement.
  enum class Kind : std::uint8_t { name, number, string, symbol, end };

  Kind kind = Kind::end;
  std::string_view text{};  ///< With the quotes, for a string.
  const Source* source = nullptr;
  std::size_t line = 1;
  std::string_view line_text{};

  bool is(std::string_view word) const { return text == word; }
  /// The file, line and column, the cause, and the line with a mark under the token.
  std::string message(std::string_view cause) const;
  /// Throws `InputError` with that message.
  [[noreturn]] void fail(std::string_view cause) const;
  template <typename... Arguments>
  [[noreturn]] void fail(fmt::format_string<Arguments...> cause, Arguments&&... arguments) const {
    fail(fmt::format(cause, std::forward<Arguments>(arguments)...));
  }
};

/// Reads one statement's tokens.
class Cursor {
 public:
  explicit Cursor(const std::vector<Token>& tokens) : next_(tokens.data()) {}

  const Token& peek() const { return *next_; }
  /// Stays at the end of the statement.
  const Token& take() { return next_->kind == Token::Kind::end ? *next_ : *next_++; }
  bool accept(std::string_view word);
  const Token& expect(std::string_view word);
  const Token& expect(Token::Kind kind, std::string_view what);
  /// Says that `what` should have come next.
  [[noreturn]] void fail(std::string_view what) const;

 private:
  const Token* next_;
};

/// The tokens of each statement.
std::vector<std::vector<Token>> split_statements(const Source& source, Context& context);

}  // namespace provenn::systems
