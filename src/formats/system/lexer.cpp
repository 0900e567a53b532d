#include "formats/system/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "provenn/error.hpp"

namespace provenn::systems {
namespace {

constexpr std::string_view no_break_space = "\xc2\xa0";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool continues_letter(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

// The length of the letter that a text begins with, or 0. Two-byte letters from À on include Greek.
std::size_t letter_length(std::string_view text) {
  if (text.empty()) return 0;
  const auto first = static_cast<unsigned char>(text[0]);
  if (first == '_' || ((first | 0x20) >= 'a' && (first | 0x20) <= 'z')) return 1;
  const bool is_wide =
      first >= 0xc3 && first <= 0xdf && text.size() > 1 && continues_letter(text[1]);
  return is_wide && !text.starts_with("×") && !text.starts_with("÷") ? 2 : 0;
}

class Lexer {
 public:
  Lexer(const Source& source, Context& context) : context_(context) { here_.source = &source; }

  std::vector<std::vector<Token>> run() && {
    for (std::string_view text = here_.source->text; !text.empty(); ++here_.line) {
      const std::size_t length = std::min(text.find_first_of("\r\n"), text.size());
      here_.line_text = rest_ = text.substr(0, length);
      text.remove_prefix(length);
      text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
      read_line();
    }
    if (!brackets_.empty()) brackets_.back().fail("this bracket is never closed");
    close_statement();
    return std::move(statements_);
  }

 private:
  void read_line() {
    const std::size_t indentation = skip_blanks();
    if (rest_.empty()) return;
    if (statements_.empty() || (brackets_.empty() && indentation <= indentation_)) {
      close_statement();
      statements_.emplace_back();
      indentation_ = indentation;
    }
    for (; !rest_.empty(); skip_blanks()) {
      context_.check();
      match_bracket(statements_.back().emplace_back(read_token()));
    }
  }

  void close_statement() {
    if (statements_.empty()) return;
    Token end = statements_.back().back();
    end.kind = Token::Kind::end;
    end.text.remove_prefix(end.text.size());
    statements_.back().push_back(end);
  }

  // Skips a comment too. Returns the width of the blanks.
  std::size_t skip_blanks() {
    std::size_t width = 0;
    while (rest_.starts_with(' ') || rest_.starts_with('\t') || rest_.starts_with(no_break_space)) {
      width += rest_[0] == '\t' ? 8 - width % 8 : 1;
      rest_.remove_prefix(rest_.starts_with(no_break_space) ? 2 : 1);
    }
    if (rest_.starts_with('#')) rest_ = {};
    return width;
  }

  void match_bracket(const Token& token) {
    const std::size_t kind = std::string_view("([{)]}").find(token.text);
    if (token.kind != Token::Kind::symbol || kind == std::string_view::npos) return;
    if (kind < 3) {
      brackets_.push_back(token);
      return;
    }
    if (brackets_.empty()) token.fail("this bracket closes nothing");
    const Token& open = brackets_.back();
    if (open.text[0] != "([{"[kind - 3]) {
      token.fail("this does not close the `{}` of line {}", open.text, open.line);
    }
    brackets_.pop_back();
  }

  Token cut(Token::Kind kind, std::size_t length) {
    Token token = here_;
    token.kind = kind;
    token.text = rest_.substr(0, length);
    rest_.remove_prefix(token.text.size());
    return token;
  }

  char at(std::size_t position) const { return position < rest_.size() ? rest_[position] : '\0'; }

  Token read_token() {
    if (is_digit(at(0))) return read_number();
    if (std::size_t length = letter_length(rest_); length > 0) {
      while (is_digit(at(length)) || letter_length(rest_.substr(length)) > 0) {
        length += std::max<std::size_t>(letter_length(rest_.substr(length)), 1);
      }
      return cut(Token::Kind::name, length);
    }
    if (at(0) == '"') {
      const std::size_t end = rest_.find('"', 1);
      if (end == std::string_view::npos)
        cut(Token::Kind::string, 1).fail("this quote is never closed");
      return cut(Token::Kind::string, end + 1);
    }
    return read_symbol();
  }

  Token read_number() {
    std::size_t length = 0;
    const auto skip_digits = [&](std::size_t from) {
      if (!is_digit(at(from))) return;
      for (length = from; is_digit(at(length));) ++length;
    };
    skip_digits(0);
    if (at(length) == '.') skip_digits(length + 1);
    if (at(length) == 'e' || at(length) == 'E') {
      skip_digits(length + (at(length + 1) == '+' || at(length + 1) == '-' ? 2 : 1));
    }
    return cut(Token::Kind::number, length);
  }

  Token read_symbol() {
    struct Habit {
      std::string_view typed;
      std::string_view advice;
    };
    static constexpr auto habits = std::to_array<Habit>({
        {"&", "write `and`"},
        {"|", "write `or`, or `abs(x)`"},
        {"!", "write `not`"},
        {"**", "write `^` for a power"},
        {"//", "a comment starts with `#`"},
        {"=>", "write `implies`, or `>=`"},
        {"'", "a file's name takes double quotes"},
        {".", "a decimal has digits on both sides of its point, and a range has two points"},
        {";", "a statement ends with its line"},
    });
    for (const std::string_view pair : {"..", "<=", ">=", "==", "!="}) {
      if (rest_.starts_with(pair)) return cut(Token::Kind::symbol, 2);
    }
    for (const auto& [typed, advice] : habits) {
      if (rest_.starts_with(typed)) cut(Token::Kind::symbol, typed.size()).fail(advice);
    }
    if (std::string_view("+-*/@^<>=()[]{},:").find(at(0)) == std::string_view::npos) {
      cut(Token::Kind::symbol, 1).fail("this character is not part of the language");
    }
    return cut(Token::Kind::symbol, 1);
  }

  Context& context_;
  Token here_;
  std::string_view rest_;
  std::vector<std::vector<Token>> statements_;
  std::vector<Token> brackets_;
  std::size_t indentation_ = 0;
};

}  // namespace

std::string Token::message(std::string_view cause) const {
  constexpr std::size_t reach = 100;  // Of a long line, only the token's surroundings are shown.
  const auto offset = static_cast<std::size_t>(text.data() - line_text.data());
  const auto letters = [](std::string_view part) {
    return part.size() - std::ranges::count_if(part, continues_letter);
  };
  const std::size_t first = offset - std::min(offset, reach);
  std::string shown(line_text.substr(first, offset - first + reach));
  std::ranges::replace_if(shown, [](unsigned char letter) { return letter < ' '; }, ' ');
  return fmt::format("{}: line {}, column {}: {}\n    {}\n    {}^", source->name, line,
                     1 + letters(line_text.substr(0, offset)), cause, shown,
                     std::string(letters(line_text.substr(first, offset - first)), ' '));
}

void Token::fail(std::string_view cause) const { throw InputError(message(cause)); }

bool Cursor::accept(std::string_view word) {
  if (!peek().is(word)) return false;
  take();
  return true;
}

const Token& Cursor::expect(std::string_view word) {
  if (!peek().is(word)) fail(fmt::format("`{}`", word));
  return take();
}

const Token& Cursor::expect(Token::Kind kind, std::string_view what) {
  if (peek().kind != kind) fail(what);
  return take();
}

void Cursor::fail(std::string_view what) const {
  const Token& found = peek();
  if (found.kind == Token::Kind::end) found.fail("expected {}, but the statement ends", what);
  const bool starts_line = found.line_text.find_first_not_of(" \t") ==
                           static_cast<std::size_t>(found.text.data() - found.line_text.data());
  std::string_view hint;
  if (found.is("=")) hint = "; `==` compares";
  if (starts_line)
    hint = "; a line in brackets, or indented deeper, goes on with the statement above";
  found.fail("expected {}, but found `{}`{}", what, found.text.substr(0, 40), hint);
}

std::vector<std::vector<Token>> split_statements(const Source& source, Context& context) {
  return Lexer(source, context).run();
}

}  // namespace provenn::systems
