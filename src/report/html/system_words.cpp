#include "report/html/system_words.hpp"

#include <span>
#include <string_view>
#include <vector>

#include "formats/system/lexer.hpp"

namespace provenn::html {
namespace {

using systems::Property;
using systems::Token;
using Tokens = std::span<const Token>;

/// As the file has them.
Html spelled(Tokens tokens) {
  const std::string_view last = tokens.back().text;
  return markup("<code>{}</code>",
                std::string_view(tokens.front().text.data(), last.data() + last.size()));
}

/// The first place of a word that stands in no brackets, or else the number of tokens. A closing
/// bracket stands outside its own pair.
std::size_t find_outside_brackets(Tokens tokens, std::string_view word) {
  int depth = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].is("(") || tokens[i].is("[")) ++depth;
    if (tokens[i].is(")") || tokens[i].is("]")) --depth;
    if (depth == 0 && tokens[i].is(word)) return i;
  }
  return tokens.size();
}

Tokens without_outer_brackets(Tokens tokens) {
  while (tokens[0].is("(") && find_outside_brackets(tokens, ")") + 1 == tokens.size())
    tokens = tokens.subspan(1, tokens.size() - 2);
  return tokens;
}

/// What follows a word such as `always`. The operand reaches to the end of the tokens.
struct Operator {
  /// Only a system with a period has the word `during`. In others, it may name a variable.
  Operator(Tokens tokens, bool has_period)
      : is_during(has_period && tokens[1].is("during")),
        operand(tokens.subspan(is_during ? 2 : 1)) {
    if (!operand[0].is("[")) return;
    window = operand.subspan(1, find_outside_brackets(operand, "]") - 1);
    operand = operand.subspan(window.size() + 2);
  }

  bool is_during;
  Tokens operand;
  Tokens window;
};

/// The steps of a nested property are its monitor's, so the window is quoted from the file.
Html quoted_window(const Token& word, const Operator& outermost) {
  const Tokens window = outermost.window;
  if (word.is("at")) return markup("at step {}", spelled(window));
  const Html when = markup("at {} {}", word.is("always") ? "every" : "some",
                           outermost.is_during ? "time" : "step");
  if (window.empty())
    return markup("{}, {}", when, word.is("always") ? "for ever" : "however late");
  const std::size_t points = find_outside_brackets(window, "..");
  return markup("{} from {} to {}", when, spelled(window.first(points)),
                spelled(window.subspan(points + 1)));
}

// A formula whose outermost operator is not in sight, as in a `define`, is quoted whole.
Html demand_in_words(const Property& property, Tokens tokens, bool has_period) {
  tokens = without_outer_brackets(tokens);
  if (tokens[0].is("always") || tokens[0].is("eventually") || tokens[0].is("at")) {
    const Operator outermost(tokens, has_period);
    return markup(
        "{} holds {}", spelled(outermost.operand),
        property.is_nested ? quoted_window(tokens[0], outermost) : window_in_words(property));
  }
  if (property.is_nested) return markup("{} holds at step 0", spelled(tokens));
  if (!property.keep || !property.goal) {
    return markup("{} holds, which asks for a condition {}", spelled(tokens),
                  window_in_words(property));
  }
  const std::size_t until = find_outside_brackets(tokens, "until");
  if (until == tokens.size()) {
    return markup("{} holds, which asks for a goal at some step up to {}, and a condition before",
                  spelled(tokens), *property.last);
  }
  return markup("{} holds at some step up to {}, and {} at every step before that",
                spelled(Operator(tokens.subspan(until), false).operand), *property.last,
                spelled(tokens.first(until)));
}

Html how_it_counts(const systems::System& system, const Property& property) {
  Html text;
  if (property.is_nested)
    text += " An operator inside it counts from the step at which it is read.";
  if (!system.period) return text;
  text += markup(" Step k begins at time k · {}.", round_nearest(system.period->near));
  if (!system.flow.slots.empty() && !property.during)
    text += " An operator that counts steps sees only their beginnings.";
  return text;
}

}  // namespace

Html window_in_words(const Property& property) {
  const char* unit = property.during ? "time" : "step";
  const char* quantity = property.goal ? "some" : "every";
  if (!property.last)
    return markup("at {} {}, {}", quantity, unit, property.goal ? "however late" : "for ever");
  const Html from = property.during ? Html(property.during->times.lower) : Html(property.first);
  const Html to = property.during ? Html(property.during->times.upper) : Html(*property.last);
  const bool is_instant =
      property.during ? property.during->times.width() == 0 : property.last == property.first;
  return is_instant ? markup("at {} {}", unit, from)
                    : markup("at {} {} from {} to {}", quantity, unit, from, to);
}

Html system_in_words(const systems::System& system, const Property& property,
                     const std::string& text, Context& context) {
  const systems::Source source{"", text};
  Html demand;
  Html freedoms;
  for (const std::vector<Token>& statement : systems::split_statements(source, context)) {
    const Tokens tokens(statement.data(), statement.size() - 1);
    const Token& word = tokens[0];
    if (word.is("property") && tokens[1].is(property.name)) {
      demand = demand_in_words(property, tokens.subspan(3), system.period.has_value());
    } else if (word.is("state") || word.is("start") || word.is("choose") || word.is("assume")) {
      freedoms += markup("<li>{} {}</li>\n",
                         word.is("state") || word.is("start") ? "at the start," : "at each step,",
                         spelled(tokens.subspan(1)));
    }
  }
  if (!freedoms.empty())
    freedoms = markup(
        "<p>A run may have any values that meet these:</p><ul class='scrolls'>{}</ul>\n", freedoms);
  return markup("<p>The property is that in every run, {}.{}</p>\n{}{}", demand,
                how_it_counts(system, property), freedoms,
                listing("The system, with its constants", text, false));
}

}  // namespace provenn::html
