#include "report/html/written_terms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "formats/s_expression.hpp"

namespace provenn::html {
namespace {

class AssertionWriter {
 public:
  AssertionWriter(const Document& document, const Question& question, const Names& names)
      : document_(document), names_(names) {
    for (std::size_t i = 0; i < question.inputs.size(); ++i)
      inputs_.insert(names.name(Names::Role::input, i));
  }

  void add(const Expression& condition) {
    if (condition.head() == "and") {
      for (const Expression& part : condition.arguments()) add(part);
    } else if (!is_on_inputs(condition)) {
      if (++written.count_on_outputs <= most_items) written.on_outputs += item(condition);
    } else if (!is_plain(condition) && ++count_on_inputs_ <= most_items) {
      written.on_inputs += item(condition);
    }
  }

  void finish() {
    written.on_inputs += more(count_on_inputs_);
    written.on_outputs += more(written.count_on_outputs);
  }

  WrittenAssertions written;

 private:
  static constexpr std::size_t most_items = 12;

  static Html more(std::size_t count) {
    return count > most_items ? markup("<li>and {} more</li>", count - most_items) : Html();
  }

  static bool is_number(const Expression& term) {
    return !term.is_list() &&
           std::string_view("+-.0123456789").find(term.word[0]) != std::string_view::npos;
  }

  static bool is_connective(std::string_view head) {
    return head == "and" || head == "or" || head == "not" || head == "=>";
  }

  std::string variable(const Expression& word) const {
    if (word.brackets.empty()) return std::string(word.word);
    return fmt::format("{}[{}]", word.word, fmt::join(document_.numbers_in_brackets(word), ","));
  }

  bool is_on_inputs(const Expression& part) const {
    if (part.is_list())
      return std::ranges::all_of(part.arguments(), [&](auto& each) { return is_on_inputs(each); });
    return is_number(part) || part.word == "true" || inputs_.contains(variable(part));
  }

  static bool is_plain(const Expression& condition) {
    if (!condition.is_list()) return true;
    const std::string_view head = condition.head();
    const auto sides = condition.arguments();
    if (is_connective(head) || head == "distinct" || head == "!=" ||
        std::ranges::any_of(sides, &Expression::is_list)) {
      return false;
    }
    return head[0] == '=' || std::ranges::count_if(sides, is_number) + 1 == std::ssize(sides);
  }

  Html item(const Expression& condition) {
    const std::string_view head = condition.head();
    if (!is_connective(head)) return markup("<li><code>{}</code></li>\n", term(condition, 0));
    Html parts;
    const auto all = condition.arguments();
    for (const Expression& part : all.first(std::min(all.size(), most_items))) parts += item(part);
    return markup("<li>{}:<ul>{}{}</ul></li>\n",
                  head == "and"   ? "all of these"
                  : head == "or"  ? "any of these"
                  : head == "not" ? "not this"
                                  : "the last of these, if all the others",
                  parts, more(all.size()));
  }

  /// Parentheses go around an operator that binds less tightly than `outer`.
  std::string term(const Expression& part, int outer) const {
    if (is_number(part)) {
      const auto number = parse_decimal(part.word);
      return number && part.word.size() > 24 ? "≈" + in_full(round_nearest(*number))
                                             : std::string(part.word);
    }
    if (!part.is_list()) {
      const auto remark = names_.remarks.find(variable(part));
      return variable(part) + (remark == names_.remarks.end() ? "" : " (" + remark->second + ')');
    }
    const std::string_view head = part.head();
    const auto operands = part.arguments();
    if (head == "abs") return '|' + term(operands[0], 0) + '|';
    if (head == "derivative")
      return fmt::format("∂{}/∂{}", term(operands[0], 4), term(operands[1], 4));
    if (operands.size() == 1 && head != "-") return term(operands[0], outer);

    const int own = head == "*" || head == "/" ? 2 : head == "+" || head == "-" ? 1 : 0;
    const std::string text = operands.size() == 1 ? '-' + term(operands[0], 2) : chain(part, own);
    return own < outer ? '(' + text + ')' : text;
  }

  /// Whether a factor, as it was written, can take an exponent as it is.
  static bool is_closed(const Expression& factor, const std::string& text) {
    if (!factor.is_list()) return !is_number(factor);
    return text.starts_with('(') && (factor.head() == "+" || factor.head() == "-");
  }

  std::string chain(const Expression& list, int own) const {
    static const std::map<std::string_view, std::string_view> signs{
        {"<=", "≤"}, {">=", "≥"}, {"==", "="}, {"!=", "≠"}, {"distinct", "≠"}, {"*", "·"}};
    const std::string_view head = list.head();
    const auto operands = list.arguments();
    std::string text = term(operands[0], own);
    for (std::size_t i = 1; i < operands.size(); ++i) {
      const bool is_skipped = i >= most_items / 2 && i + 1 < operands.size();
      if (is_skipped && i > most_items / 2) continue;
      const std::string next =
          is_skipped ? "…" : term(operands[i], head == "-" || head == "/" ? own + 1 : own);
      if (head == "*" && operands.size() == 2 && next == text)
        return (is_closed(operands[0], text) ? text : '(' + text + ')') + "²";
      text += head == "+" && next.starts_with('-') ? " - " + next.substr(1)
              : head == "+" && next.starts_with("≈-")
                  ? " - ≈" + next.substr(std::string_view("≈-").size())
                  : fmt::format(" {} {}", signs.contains(head) ? signs.at(head) : head, next);
    }
    return text;
  }

  const Document& document_;
  const Names& names_;
  std::set<std::string> inputs_;
  std::size_t count_on_inputs_ = 0;
};

}  // namespace

WrittenAssertions written_assertions(std::string_view text, const Question& question,
                                     const Names& names, Context& context) {
  const Document document(text, question.query.source, context);
  AssertionWriter writer(document, question, names);
  for (const Expression& command : document.commands()) {
    context.check();
    if (command.head() == "assert") writer.add(command.items[1]);
  }
  writer.finish();
  return writer.written;
}

}  // namespace provenn::html
