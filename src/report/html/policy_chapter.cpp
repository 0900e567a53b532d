#include <algorithm>
#include <cstdlib>
#include <map>

#include "report/html/describe.hpp"
#include "report/html/page.hpp"

namespace provenn::html {
namespace {

using jani::Integer;
using jani::Kind;
using jani::StateVariable;

/// Writes an expression in the form that the reader gave it, which means the same as the file's.
class JaniWriter {
 public:
  explicit JaniWriter(const jani::Model& model) : variables_(model.variables) {}

  Html operator()(const jani::Expression& expression) {
    parts_left_ = 400;
    const std::string text = write(expression);
    if (text.size() <= 300) return markup("<code>{}</code>", text);
    return listing(parts_left_ < 0 ? "The beginning of a long condition" : "A long condition", text,
                   false);
  }

 private:
  std::string write(const jani::Expression& expression) {
    --parts_left_;
    switch (expression->kind) {
      case Kind::linear:
        return sum(expression->sum, expression->offset);
      case Kind::fraction:
        return expression->fraction->get_str();
      case Kind::add:
        return join(expression, " + ");
      case Kind::multiply:
        return join(expression, " · ");
      case Kind::divide:
        return join(expression, " / ");
      case Kind::floor:
        return "floor(" + write(expression[0]) + ')';
      case Kind::minimum:
        return "min(" + join(expression, ", ") + ')';
      case Kind::if_then_else:
        return "if " + operand(expression[0]) + " then " + operand(expression[1]) + " else " +
               operand(expression[2]);
      case Kind::select:
        return '[' + join(expression, ", ", 1) + "][" + write(expression[0]) + ']';
      case Kind::constraint:
        return constraint(expression);
      case Kind::negative:
        return operand(expression[0]) + " < 0";
      case Kind::not_positive:
        return operand(expression[0]) + " ≤ 0";
      case Kind::zero:
        return operand(expression[0]) + " = 0";
      case Kind::all:
        return expression.is_true() ? "true" : join(expression, " and ");
      case Kind::any:
        break;
    }
    return expression.is_false() ? "false" : join(expression, " or ");
  }

  std::string operand(const jani::Expression& expression) {
    const bool is_plain = expression->kind == Kind::constraint ||
                          (expression->kind == Kind::linear &&
                           expression->sum.size() + (expression->offset != 0 ? 1 : 0) <= 1 &&
                           (expression->sum.empty() || expression->sum[0].factor == 1));
    return is_plain ? write(expression) : '(' + write(expression) + ')';
  }

  std::string join(const jani::Expression& expression, const char* between, std::size_t first = 0) {
    std::string text;
    for (std::size_t i = first; i < expression->operands.size(); ++i) {
      if (i > first) text += between;
      if (parts_left_ < 0) return text + "…";
      text += operand(expression[i]);
    }
    return text;
  }

  std::string sum(const std::vector<jani::Summand>& summands, Integer offset) const {
    std::string text;
    const auto add_sign = [&](Integer number) {
      text += text.empty() ? (number < 0 ? "-" : "") : (number < 0 ? " - " : " + ");
    };
    for (const auto& [slot, factor] : summands) {
      add_sign(factor);
      if (std::abs(factor) != 1) text += std::to_string(std::abs(factor)) + " · ";
      text += variables_[slot].name;
    }
    if (offset == 0 && !text.empty()) return text;
    add_sign(offset);
    return text + std::to_string(std::abs(offset));
  }

  std::string constraint(const jani::Expression& expression) const {
    const auto [lower, upper] = expression->range;
    std::string left = sum(expression->sum, 0);
    if (expression.is_bound()) {
      const StateVariable& variable = variables_[expression->sum[0].slot];
      const Integer least = std::max(lower, variable.range.lower);
      if (least == std::min(upper, variable.range.upper)) {
        if (variable.type == StateVariable::Type::boolean) return least == 0 ? "not " + left : left;
        if (!variable.locations.empty()) return left + " = " + variable.locations[least];
      }
    }
    if (lower == upper) return left + " = " + std::to_string(lower);
    if (upper == jani::unbounded) return left + " ≥ " + std::to_string(lower);
    if (lower != -jani::unbounded) left.insert(0, std::to_string(lower) + " ≤ ");
    return left + " ≤ " + std::to_string(upper);
  }

  const std::vector<StateVariable>& variables_;
  int parts_left_ = 0;
};

Html safety_in_words(const jani::Question& read, const jani::Safety& safety,
                     const PolicyQuestion& asked) {
  constexpr std::size_t most_starts = 5;
  JaniWriter write(read.model);
  Html starts;
  for (std::size_t i = 0; i < std::min(safety.starts.size(), most_starts); ++i) {
    starts += markup("<div>{}{}</div>", i > 0 ? "or " : "", write(safety.starts[i]));
  }
  if (safety.starts.size() > most_starts)
    starts += markup("or any of {} more", safety.starts.size() - most_starts);
  Html facts = fact("Start", starts) += fact("Unsafe", write(safety.unsafe));
  if (asked.stall_is_unsafe)
    facts += fact("Also unsafe", "The policy chooses an action that is not applicable.");
  if (asked.goal_terminal && safety.goal) facts += fact("Runs stop at", write(*safety.goal));
  return markup(
      "<p>The property is that {}no run from a start state reaches an unsafe one, "
      "whatever the outcomes of the actions.</p>\n<dl>{}</dl>\n",
      read.policy ? "under the policy, " : "", facts);
}

/// Puts a query into words. A part that is more than an expression stands in parentheses.
class QueryWriter {
 public:
  QueryWriter(const jani::Question& read, const jani::PctlQuery& query)
      : read_(read), query_(query), write_(read.model) {}

  Html in_words() {
    const Formula& top = query_.formula;
    const bool is_of_each = top.is_over_starts() && top.fold == Fold::values;
    return markup("<div>{} {}{}.</div>\n<dl>{}</dl>\n",
                  top.is_condition() ? "The property is that" : "The question asks for",
                  words(is_of_each ? top[0] : top), read_.policy ? ", under the policy" : "",
                  fact("Start", write_(read_.model.initial)));
  }

 private:
  using Formula = jani::StateFormula;
  using Fold = Formula::Fold;

  static std::string digits(const Rational& value) {
    return to_decimal(value).value_or(value.get_str());
  }

  Html part(const Formula& formula) {
    return formula.kind == Formula::Kind::plain ? words(formula) : markup("({})", words(formula));
  }

  Html words(const Formula& formula) {
    using enum Formula::Kind;
    const auto between = [&](const char* word) {
      return markup("{} {} {}", part(formula[0]), word, part(formula[1]));
    };
    const char* extreme = read_.model.is_markov_chain               ? ""
                          : formula.optimum == jani::Optimum::least ? " least"
                                                                    : " greatest";
    switch (formula.kind) {
      case plain:
        return formula.constant() ? Html(digits(*formula.constant())) : write_(formula.expression);
      case deadlock:
        return "nothing can fire";
      case unsafe:
        return "the state is unsafe";
      case negation:
        return formula[0].kind == exists ? markup("there is no {}", runs(formula[0]))
                                         : markup("not {}", part(formula[0]));
      case conjunction:
        return between("and");
      case disjunction:
        return between("or");
      case comparison: {
        const auto [below, equal, above] = formula.signs;
        const char* relation = below == above ? (equal ? "equal to" : "other than")
                               : above        ? (equal ? "at least" : "above")
                                              : (equal ? "at most" : "below");
        return markup("{} is {} {}", words(formula[0]), relation, part(formula[1]));
      }
      case sum:
        return between("plus");
      case difference:
        return between("minus");
      case product:
        return between("times");
      case quotient:
        return between("divided by");
      case minimum:
        return markup("the lesser of {}", between("and"));
      case maximum:
        return markup("the greater of {}", between("and"));
      case probability:
        return markup("the{} probability of a {}", extreme, runs(formula));
      case exists:
        return markup("there is a {}", runs(formula));
      case expectation:
        return markup(
            "the{} expected {} {}{}{}", extreme, formula.is_instant ? "value of" : "sum of",
            reward(formula.reward),
            formula.operands.empty() ? Html() : markup(" on reaching {}", part(formula[0])),
            bounds(formula));
      case filter:
        break;
    }
    return filter_words(formula);
  }

  Html filter_words(const Formula& filter) {
    const Html state = filter.is_over_starts()
                           ? Html("start state")
                           : markup("reachable state where {}", part(filter[1]));
    if (filter.is_condition()) {
      return markup("in {} {}, {}", filter.fold == Fold::all ? "every" : "some", state,
                    words(filter[0]));
    }
    static const std::map<Fold, const char*> names{
        {Fold::values, "range"}, {Fold::least, "minimum"},   {Fold::greatest, "maximum"},
        {Fold::sum, "sum"},      {Fold::average, "average"}, {Fold::count, "count"}};
    return markup("the {}, over each {}, of {}", names.at(filter.fold), state, part(filter[0]));
  }

  Html runs(const Formula& path) {
    const bool is_free = path[0].kind == Formula::Kind::plain && path[0].expression.is_true();
    return markup("run that {} {}{}{}", path.is_negated ? "fails to reach" : "reaches",
                  part(path[1]), is_free ? Html() : markup(" while keeping to {}", part(path[0])),
                  bounds(path));
  }

  Html reward(std::size_t index) const {
    const std::string& name = query_.rewards[index].name;
    return name.empty() ? Html("a reward") : markup("<code>{}</code>", name);
  }

  Html bounds(const Formula& formula) const {
    const auto [first, last] = formula.steps;
    Html text;
    if (first > 0) text += markup(" at step {} or later", first);
    if (last != jani::unbounded) {
      text +=
          markup("{} {} step {}", first > 0 ? " and" : "", formula.is_instant ? "at" : "by", last);
    }
    for (const auto& [index, window] : formula.bounds) {
      text += markup(" with the sum of {}", reward(index));
      if (window.lower)
        text +=
            markup(" {} {}", window.excludes_lower ? "above" : "at least", digits(*window.lower));
      if (window.lower && window.upper) text += " and";
      if (window.upper)
        text +=
            markup(" {} {}", window.excludes_upper ? "below" : "at most", digits(*window.upper));
    }
    return text;
  }

  const jani::Question& read_;
  const jani::PctlQuery& query_;
  JaniWriter write_;
};

Html features_list(const jani::Model& model, const jani::Expressions& features) {
  constexpr std::size_t most_features = 200;
  JaniWriter write(model);
  Html rows;
  for (std::size_t i = 0; i < std::min(features.size(), most_features); ++i) {
    const jani::Expression& feature = features[i];
    const bool is_bit = feature->kind == Kind::if_then_else && feature == as_number(feature[0]);
    rows += markup("<tr><td>{}</td><td>{}{}</td></tr>\n", i, is_bit ? "whether " : "",
                   write(is_bit ? feature[0] : feature));
  }
  return folded(markup("The network's {}{}", counted(features.size(), "input"),
                       features.size() > most_features ? ", or the first of them" : ""),
                table(markup("<th>input</th><th>what it gets</th>"), rows));
}

Html variables_table(const jani::Model& model) {
  Html rows;
  std::size_t count = 0;
  for (const StateVariable& variable : model.variables) {
    if (variable.locations.size() == 1) continue;
    Html values;
    for (const std::string& place : variable.locations)
      values += (values.empty() ? "" : ", ") + place;
    if (variable.type == StateVariable::Type::boolean) values = "true or false";
    if (values.empty()) values = markup("{} to {}", variable.range.lower, variable.range.upper);
    rows += markup("<tr><td>{}</td><td>{}</td></tr>\n", variable.name, values);
    ++count;
  }
  return folded(markup("The model's {}", counted(count, "variable")),
                table(markup("<th>variable</th><th>values</th>"), rows));
}

}  // namespace

void describe_policy(const jani::Question& read, const PolicyQuestion& asked, Chapter& chapter) {
  const auto* safety = std::get_if<jani::Safety>(&read.property);
  chapter.question = safety != nullptr
                         ? safety_in_words(read, *safety, asked)
                         : QueryWriter(read, std::get<jani::PctlQuery>(read.property)).in_words();
  if (const auto& policy = read.policy) {
    Html actions;
    for (const std::size_t action : policy->actions)
      actions += markup(" <code>{}</code>", read.model.actions[action]);
    chapter.question +=
        markup("<p>The policy is a network that scores {}. It takes the best {}.</p>\n{}",
               counted(policy->actions.size(), "action"),
               asked.applicability_filter.value_or(policy->applicability_filter)
                   ? "of those that are applicable"
                   : "of all, and a run ends if that one is not applicable",
               folded("The actions", actions));
    if (policy->encoding) chapter.question += features_list(read.model, policy->encoding->features);
  }
  chapter.question += variables_table(read.model);
}

}  // namespace provenn::html
