#include "formats/jani/formula.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "exact/rational.hpp"

namespace provenn::jani {
namespace {

bool is_numeral(char letter) { return letter >= '0' && letter <= '9'; }
bool is_in_name(char letter) {
  return is_numeral(letter) || letter == '_' || static_cast<unsigned char>(letter) >= 0x80 ||
         ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
}

std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

// The grammar is that of a .system file's expressions, with Python's `%`, `//` and `**` besides.
class FormulaParser {
 public:
  FormulaParser(const Json& text, const Json& entry, std::deque<Json>& storage)
      : text_(text.string()), rest_(text_), entry_(entry), storage_(storage) {
    advance();
  }

  const Json& run() {
    const Json* whole = expression();
    if (!token_.empty()) expected("an operator");
    return *whole;
  }

 private:
  using Members = std::vector<std::pair<std::string, Json*>>;
  using Operators = std::map<std::string_view, std::string>;  // JANI's name for each.

  void advance() {
    rest_ = without_blanks(rest_);
    const auto at = [&](std::size_t i) { return i < rest_.size() ? rest_[i] : '\0'; };
    const bool is_number = is_numeral(at(0)) || (at(0) == '.' && is_numeral(at(1)));
    std::size_t length = 0;
    const auto is_sign_of_exponent = [&] {
      return is_number && (at(length) == '-' || at(length) == '+') &&
             (at(length - 1) | 0x20) == 'e';
    };
    while (is_in_name(at(length)) || at(length) == '.' || is_sign_of_exponent()) ++length;
    for (const std::string_view pair : {"<=", ">=", "==", "!=", "**", "//"}) {
      if (rest_.starts_with(pair)) length = 2;
    }
    token_ = rest_.substr(0, std::max<std::size_t>(length, 1));
    rest_.remove_prefix(token_.size());
  }

  bool accept(std::string_view word) {
    if (token_ != word) return false;
    advance();
    return true;
  }

  void expect(std::string_view word) {
    if (!accept(word)) expected(fmt::format("`{}`", word));
  }

  [[noreturn]] void expected(std::string_view what) const {
    static const std::map<std::string_view, std::string_view> habits{
        {"=", "; `==` compares"},
        {"&", "; write `and`"},
        {"|", "; write `or`"},
        {"!", "; write `not`"},
        {"?", "; write `if c then a else b`"},
        {"if", "; write `(if c then a else b)`"},
        {",", "; each input is an entry of its own"}};
    if (token_.empty()) entry_.fail("expected {} at the end of `{:.200}`", what, text_);
    entry_.fail("expected {}, but found `{:.40}` in `{:.200}`{}", what, token_, text_,
                habits.contains(token_) ? habits.at(token_) : "");
  }

  Json* make(Json::Type type, std::string_view text = {}, const Members& members = {}) {
    Json& made = storage_.emplace_back(
        Json{type, std::string(text), entry_.key, entry_.parent, entry_.position});
    for (const auto& [key, member] : members) {
      member->key = key;
      made.children.push_back(member);
    }
    return &made;
  }

  Json* word(std::string_view text) { return make(Json::Type::string, text); }

  Json* apply(std::string_view op, Members members) {
    members.emplace_back("op", word(op));
    return make(Json::Type::object, {}, members);
  }

  Json* combine(std::string_view op, Json* left, Json* right) {
    if (op == "//") return apply("floor", {{"exp", combine("/", left, right)}});
    return apply(op, {{"left", left}, {"right", right}});
  }

  Json* chain(const Operators& operators, Json* (FormulaParser::*operand)()) {
    Json* left = (this->*operand)();
    for (auto op = operators.find(token_); op != operators.end(); op = operators.find(token_)) {
      advance();
      left = combine(op->second, left, (this->*operand)());
    }
    return left;
  }

  // Every way in which the grammar recurs goes through here.
  Json* nested(Json* (FormulaParser::*part)()) {
    constexpr std::size_t deepest = 200;
    if (++depth_ > deepest) entry_.fail("the formula is nested more than {} deep", deepest);
    Json* result = (this->*part)();
    --depth_;
    return result;
  }

  Json* inner() { return nested(&FormulaParser::expression); }

  Json* expression() {
    if (!accept("if")) {
      Json* premise = chain({{"or", "∨"}}, &FormulaParser::conjunction);
      return accept("implies") ? combine("⇒", premise, inner()) : premise;
    }
    Json* test = inner();
    expect("then");
    Json* yes = inner();
    expect("else");
    return apply("ite", {{"if", test}, {"then", yes}, {"else", inner()}});
  }

  Json* conjunction() { return chain({{"and", "∧"}}, &FormulaParser::negation); }

  Json* negation() {
    return accept("not") ? apply("¬", {{"exp", nested(&FormulaParser::negation)}}) : comparison();
  }

  // `a < b < c` means both comparisons.
  Json* comparison() {
    static const Operators relations{{"<", "<"},  {"<=", "≤"}, {">", ">"},
                                     {">=", "≥"}, {"==", "="}, {"!=", "≠"}};
    Json* left = sum();
    Json* links = nullptr;
    for (auto op = relations.find(token_); op != relations.end(); op = relations.find(token_)) {
      advance();
      Json* right = sum();
      Json* link = combine(op->second, left, right);
      links = links == nullptr ? link : combine("∧", links, link);
      left = &storage_.emplace_back(*right);  // A value has one key, so it gets a twin.
    }
    return links == nullptr ? left : links;
  }

  Json* sum() { return chain({{"+", "+"}, {"-", "-"}}, &FormulaParser::product); }

  Json* product() {
    return chain({{"*", "*"}, {"/", "/"}, {"//", "//"}, {"%", "%"}}, &FormulaParser::unary);
  }

  Json* unary() {
    const auto operand = [&] { return nested(&FormulaParser::unary); };
    if (accept("-")) return combine("-", make(Json::Type::number, "0"), operand());
    Json* base = primary();
    while (accept("[")) {
      base = apply("aa", {{"exp", base}, {"index", inner()}});
      expect("]");
    }
    return accept("^") || accept("**") ? combine("pow", base, operand()) : base;
  }

  Members items_up_to(std::string_view closer) {
    Members items;
    while (!accept(closer)) {
      items.emplace_back("", inner());
      if (token_ != closer && !accept(",")) expected(fmt::format("`,` or `{}`", closer));
    }
    return items;
  }

  Json* primary() {
    if (accept("(")) {
      Json* enclosed = inner();
      expect(")");
      return enclosed;
    }
    if (accept("["))
      return apply("av", {{"elements", make(Json::Type::array, {}, items_up_to("]"))}});
    const std::string_view name = token_;
    const bool is_number = parse_decimal(name).has_value();
    if (!is_number && (name.empty() || !is_in_name(name[0]) || is_numeral(name[0]) || name == "if"))
      expected("a value");
    advance();
    if (is_number) return make(Json::Type::number, name);
    if (name == "true" || name == "false") return make(Json::Type::boolean, name);
    return accept("(") ? call(name, items_up_to(")")) : word(name);
  }

  Json* call(std::string_view name, const Members& arguments) {
    const auto require = [&](bool fits, std::string_view what) {
      if (!fits) entry_.fail("`{}` takes {}, in `{:.200}`", name, what, text_);
    };
    const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::count(names, name) > 0;
    };
    if (is_one_of({"abs", "floor", "ceil", "sgn", "trc"})) {
      require(arguments.size() == 1, "one argument");
      return apply(name, {{"exp", arguments[0].second}});
    }
    if (is_one_of({"min", "max"})) {
      require(arguments.size() >= 2, "two arguments or more");
      Json* result = arguments[0].second;
      for (const auto& each : std::span(arguments).subspan(1)) {
        result = combine(name, result, each.second);
      }
      return result;
    }
    if (name != "one_hot") {
      return apply("call",
                   {{"function", word(name)}, {"args", make(Json::Type::array, {}, arguments)}});
    }
    const bool has_values = arguments.size() == 2 && arguments[1].second->op() == "av";
    require((arguments.size() == 1 || has_values) && depth_ == 0 && token_.empty() &&
                without_blanks(text_).starts_with(name),
            "an expression and perhaps a list of its values, and is a whole input");
    Members members{{"one-hot", arguments[0].second}};
    if (has_values) {
      members.emplace_back("values", &storage_.emplace_back((*arguments[1].second)["elements"]));
    }
    return make(Json::Type::object, {}, members);
  }

  std::string_view text_;
  std::string_view rest_;
  std::string_view token_;  // It is empty at the end.
  const Json& entry_;
  std::deque<Json>& storage_;
  std::size_t depth_ = 0;
};

}  // namespace

const Json& parse_formula(const Json& text, const Json& entry, std::deque<Json>& storage) {
  return FormulaParser(text, entry, storage).run();
}

std::vector<std::string> split_at_commas(std::string_view list) {
  std::vector<std::string> items;
  if (list.empty()) return items;
  std::size_t first = 0;
  int open_brackets = 0;
  bool is_quoted = false;
  for (std::size_t i = 0; i < list.size(); ++i) {
    const char letter = list[i];
    if (letter == '"') is_quoted = !is_quoted;
    if (is_quoted) {
      if (letter == '\\') ++i;
    } else if (letter == '(' || letter == '[' || letter == '{') {
      ++open_brackets;
    } else if (letter == ')' || letter == ']' || letter == '}') {
      --open_brackets;
    } else if (letter == ',' && open_brackets == 0) {
      items.emplace_back(without_blanks(list.substr(first, i - first)));
      first = i + 1;
    }
  }
  items.emplace_back(without_blanks(list.substr(first)));
  return items;
}

}  // namespace provenn::jani
