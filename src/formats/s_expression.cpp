#include "formats/s_expression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "provenn/error.hpp"

namespace provenn {
namespace {

bool is_blank(char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }
bool is_control(char letter) { return static_cast<unsigned char>(letter) < ' '; }

bool ends_word(char letter) {
  return letter == ' ' || letter == '(' || letter == ')' || letter == ';' || letter == '[' ||
         is_control(letter);
}

class Scanner {
 public:
  Scanner(std::string_view text, const Document& document) : rest_(text), document_(document) {}

  std::size_t line() const { return line_; }

  /// Passes blanks and comments. False at the end of the text.
  bool find_token() {
    while (!rest_.empty() && (is_blank(rest_.front()) || rest_.front() == ';')) {
      advance(rest_.front() == ';' ? std::min(rest_.find_first_of("\r\n"), rest_.size()) : 1);
    }
    return !rest_.empty();
  }

  bool take(char letter) { return rest_.starts_with(letter) && !advance(1).empty(); }

  Expression take_word() {
    Expression expression{.line = line_};
    if (rest_.starts_with('"') || rest_.starts_with('|')) {
      expression.word = take_through(rest_.front());
      return expression;
    }
    expression.word = advance(std::ranges::find_if(rest_, ends_word) - rest_.begin());
    if (expression.word.empty()) {
      document_.fail(line_, rest_.starts_with('[')
                                ? "a name must come before '['"
                                : "this is not text; the specification must be VNN-LIB in UTF-8");
    }
    if (find_token() && rest_.starts_with('[')) expression.brackets = take_through(']');
    return expression;
  }

 private:
  std::string_view take_through(char closer) {
    const std::size_t end = rest_.find(closer, 1);
    if (end == std::string_view::npos) document_.fail(line_, "the closing {} is missing", closer);
    return advance(end + 1);
  }

  std::string_view advance(std::size_t length) {
    const std::string_view passed = rest_.substr(0, length);
    for (std::size_t i = 0; i < length; ++i) {
      const bool lone_return = rest_[i] == '\r' && !rest_.substr(i + 1).starts_with('\n');
      if (rest_[i] == '\n' || lone_return) ++line_;
    }
    rest_.remove_prefix(length);
    return passed;
  }

  std::string_view rest_;
  const Document& document_;
  std::size_t line_ = 1;
};

}  // namespace

std::string Expression::excerpt() const {
  if (is_list()) return items.empty() ? "()" : fmt::format("({} ...)", head());
  constexpr std::size_t longest = 60;
  std::string text = fmt::format("{}{}", word, brackets);
  std::ranges::replace_if(text, is_control, ' ');
  return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

Document::Document(std::string_view text, std::string source, Context& context)
    : source_(std::move(source)) {
  Scanner scanner(text, *this);
  std::vector<Expression> open;
  std::size_t inner_assert = 0;  // The line of the first one inside another command.
  while (scanner.find_token()) {
    if (scanner.take('(')) {
      context.check();
      if (open.size() == nesting_limit) {
        if (inner_assert != 0) break;  // An early slip has put all later commands inside one.
        fail(scanner.line(),
             "parentheses are nested more than {} deep; 'and', 'or' and '+' take any "
             "number of arguments, so write them flat",
             nesting_limit);
      }
      open.push_back({.line = scanner.line()});
      open.back().items.reserve(3);
    } else if (scanner.take(')')) {
      if (open.empty()) fail(scanner.line(), "this closing parenthesis has no opening one");
      Expression list = std::move(open.back());
      open.pop_back();
      if (open.empty() && list.head().empty()) {
        fail(list.line, "a command such as 'assert' must follow this parenthesis");
      }
      (open.empty() ? commands_ : open.back().items).push_back(std::move(list));
    } else {
      Expression word = scanner.take_word();
      if (open.empty()) {
        fail(word.line,
             "'{}' is outside any parentheses; a VNN-LIB file has only commands such as (assert "
             "...), and comments after ';'",
             word.excerpt());
      }
      if (word.word == "assert" && open.size() > 1 && inner_assert == 0) inner_assert = word.line;
      open.back().items.push_back(std::move(word));
    }
  }
  if (!open.empty()) fail(open.front().line, "a closing parenthesis is missing");
  if (inner_assert != 0) {
    fail(inner_assert, "this 'assert' is inside another command; write its condition alone");
  }
  if (commands_.empty()) throw InputError(source_ + ": the specification is empty");
}

void Document::fail(std::size_t line, std::string_view cause) const {
  throw InputError(fmt::format("{}: line {}: {}", source_, line, cause));
}

std::vector<std::size_t> Document::numbers_in_brackets(const Expression& word) const {
  std::vector<std::size_t> numbers;
  if (word.brackets.empty()) return numbers;
  const char* end = &word.brackets.back();
  const char* next = std::find_if_not(&word.brackets[1], end, is_blank);
  while (next != end) {
    const bool separated = numbers.empty() || *next++ == ',';
    const auto read =
        std::from_chars(std::find_if_not(next, end, is_blank), end, numbers.emplace_back());
    if (!separated || read.ec != std::errc()) {
      fail(word.line,
           "in '{}', the brackets must hold whole numbers that are not negative, separated by "
           "commas",
           word.excerpt());
    }
    next = std::find_if_not(read.ptr, end, is_blank);
  }
  return numbers;
}

}  // namespace provenn
