#include "report/html/markup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdint>

#include "exact/rational.hpp"

namespace provenn::html {
namespace {

/// The bytes of the first character, or 0 if they are not UTF-8.
std::size_t character_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const unsigned char first = byte(0);
  if (first < 0x80) return 1;
  const std::size_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  if (first < 0xc2 || first > 0xf4 || text.size() < length) return 0;
  char32_t code = first & (0x7fU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte(i) & 0x3fU);
  }
  const bool is_padded = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  return is_padded || (code >= 0xd800 && code < 0xe000) || code > 0x10ffff ? 0 : length;
}

std::string six_digits(double number) { return fmt::format("{:.6g}", number == 0 ? 0 : number); }

Html rounded_towards(double number, int side) {
  if (!std::isfinite(number)) return number;
  for (double moved = number; std::isfinite(moved);) {
    const std::string text = six_digits(moved);
    if (side * cmp(*parse_decimal(text), number) >= 0) return text;
    moved = std::nextafter(moved + side * 4e-7 * std::abs(moved), side * HUGE_VAL);
  }
  return side * HUGE_VAL;
}

}  // namespace

Html::Html(std::string_view text) {
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    const auto first = static_cast<unsigned char>(text[0]);
    if (length == 0 || (first < ' ' && first != '\n' && first != '\r' && first != '\t')) {
      code_ += "\xef\xbf\xbd";
    } else if (first == '<' || first == '>' || first == '&' || first == '"' || first == '\'') {
      code_ += "&#" + std::to_string(first) + ';';
    } else {
      code_ += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
}

Html::Html(double number)
    : code_(std::isinf(number) ? (number < 0 ? "-∞" : "∞") : six_digits(number)) {}

Html Html::fill(const char* pattern, std::initializer_list<Html> parts) {
  Html filled;
  std::string_view rest = pattern;
  for (const Html& part : parts) {
    const std::size_t gap = rest.find("{}");
    assert(gap != std::string_view::npos);
    filled.code_.append(rest.substr(0, gap)).append(part.code_);
    rest = rest.substr(gap + 2);
  }
  assert(rest.find("{}") == std::string_view::npos);
  filled.code_ += rest;
  return filled;
}

Html& Html::operator+=(const Html& more) {
  code_ += more.code_;
  return *this;
}

Html rounded_down(double number) { return rounded_towards(number, -1); }
Html rounded_up(double number) { return rounded_towards(number, 1); }

std::string in_full(double number) { return fmt::format("{}", number); }

Html counted(std::size_t count, std::string_view noun) {
  return markup("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Html table(const Html& title_cells, const Html& rows, const char* style) {
  return markup(
      "<div class='scrolls'><table class='{}'><thead><tr>{}</tr></thead>\n"
      "<tbody>{}</tbody></table></div>\n",
      style, title_cells, rows);
}

Html folded(const Html& summary, const Html& content, bool open) {
  return markup("<details{}><summary>{}</summary>{}</details>\n", open ? " open" : "", summary,
                content);
}

Html listing(const Html& summary, std::string_view text, bool open) {
  constexpr std::size_t most_bytes = 20'000;
  if (text.size() <= most_bytes) return folded(summary, markup("<pre>{}</pre>", text), open);
  const std::string_view shown = text.substr(0, std::min(text.rfind('\n', most_bytes), most_bytes));
  return folded(summary, markup("<pre>{}</pre><p class='aside'>{} more bytes follow.</p>", shown,
                                text.size() - shown.size()));
}

Html key(const char* style, const Html& meaning) {
  const std::string_view name = style;
  const char* shape = name.starts_with("line ")  ? "<path class='{}' d='M0 7H22'/>"
                      : name.starts_with("dot ") ? "<circle class='{}' cx='11' cy='7' r='5'/>"
                                                 : "<path class='{}' d='M1 1H21V13H1Z'/>";
  return markup("<li><svg width='22' height='14' aria-hidden='true'>{}</svg>{}</li>",
                markup(shape, style), meaning);
}

Html figure(const Html& title, const Html& picture, const Html& keys, const Html& caption) {
  return markup("<figure><h3>{}</h3>\n{}\n{}<figcaption>{}</figcaption></figure>\n", title, picture,
                keys.empty() ? keys : markup("<ul class='legend'>{}</ul>", keys), caption);
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < group.size(); ++i) {
      bits |= static_cast<std::uint32_t>(static_cast<unsigned char>(group[i])) << (16 - 8 * i);
    }
    for (std::size_t i = 0; i < 4; ++i) {
      text += i <= group.size() ? digits[bits >> (18 - 6 * i) & 63] : '=';
    }
  }
  return text;
}

}  // namespace provenn::html
