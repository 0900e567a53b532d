#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

namespace provenn::html {

/// A piece of a page. Text is escaped on its way in, so only a pattern in the source makes tags.
class Html {
 public:
  Html() = default;
  /// Control characters, and bytes that are not UTF-8, become U+FFFD.
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view(text)) {}
  Html(const char* text) : Html(std::string_view(text)) {}
  /// The number is rounded to six digits.
  Html(double number);
  Html(std::integral auto number) : code_(std::to_string(number)) {}

  /// The pattern, with the next of the parts in place of each `{}`.
  static Html fill(const char* pattern, std::initializer_list<Html> parts);

  Html& operator+=(const Html& more);
  bool empty() const { return code_.empty(); }
  const std::string& code() const { return code_; }

 private:
  std::string code_;
};

template <typename... Parts>
Html markup(const char* pattern, const Parts&... parts) {
  return Html::fill(pattern, {Html(parts)...});
}

/// Six digits that are no more, or no less, than the number, so that a proved bound stays one.
Html rounded_down(double number);
Html rounded_up(double number);
/// The shortest decimal that reads back as the number.
std::string in_full(double number);
/// "1 step", "2 steps" and so on.
Html counted(std::size_t count, std::string_view noun);

/// `cells` are whole `td` or `th` elements.
Html table(const Html& title_cells, const Html& rows, const char* style = "");
/// A part that the reader unfolds, unless it is `open`.
Html folded(const Html& summary, const Html& content, bool open = false);
/// A file's text, of which only the beginning is shown if it is long.
Html listing(const Html& summary, std::string_view text, bool open);

/// An entry of a legend. `style` is that of the marks which it explains.
Html key(const char* style, const Html& meaning);
Html figure(const Html& title, const Html& picture, const Html& keys, const Html& caption);

std::string base64(std::string_view bytes);

}  // namespace provenn::html
