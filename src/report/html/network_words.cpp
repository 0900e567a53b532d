#include "report/html/network_words.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "model/robustness.hpp"
#include "report/html/written_terms.hpp"
#include "search/region.hpp"

namespace provenn::html {
namespace {

/// Writes the number exactly, unless that is too long to read.
Html number_in_words(const Rational& number) {
  std::string text = to_decimal(number).value_or(number.get_str());
  if (text.ends_with(".0")) text.resize(text.size() - 2);
  return text.size() <= 24 ? text : "≈" + in_full(round_nearest(number));
}

class FormulaWriter {
 public:
  FormulaWriter(const Question& question, const Names& names) : names_(names) {
    using Role = Names::Role;
    for (const auto& [role, values] : {std::pair{Role::input, &question.inputs},
                                       {Role::output, &question.outputs},
                                       {Role::hidden, &question.hidden}}) {
      for (std::size_t i = 0; i < values->size(); ++i) places_.try_emplace((*values)[i], role, i);
    }
  }

  Html name(Value value) const {
    const auto place = places_.find(value);
    if (place == places_.end()) return "(a non-linear term)";
    return names_.label(place->second.first, place->second.second);
  }

  /// Writes the formula as a list. A long one is cut short.
  Html write(const Formula& formula) {
    atoms_left_ = 30;
    return markup("<ul>{}</ul>\n", formula.kind() == Formula::Kind::all && !formula.is_true()
                                       ? items(formula)
                                       : item(formula));
  }

 private:
  Html item(const Formula& formula) {
    if (formula.is_true()) return markup("<li>anything at all</li>");
    if (formula.is_false()) return markup("<li>a condition that is never met</li>");
    if (formula.kind() == Formula::Kind::atom) {
      --atoms_left_;
      return markup("<li><code>{}</code></li>\n", comparison(formula.atom()));
    }
    return markup("<li>{} of these:<ul>{}</ul></li>\n",
                  formula.kind() == Formula::Kind::all ? "all" : "any", items(formula));
  }

  Html items(const Formula& formula) {
    Html list;
    const std::vector<Formula>& parts = formula.children();
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (atoms_left_ <= 0) return list += markup("<li>and {} more</li>", parts.size() - i);
      if (formula.kind() == Formula::Kind::all && i + 1 < parts.size() &&
          make_equation(parts[i], parts[i + 1])) {
        --atoms_left_;
        list += markup("<li><code>{}</code></li>\n", comparison(parts[i++].atom(), true));
      } else {
        list += item(parts[i]);
      }
    }
    return list;
  }

  static bool make_equation(const Formula& first, const Formula& second) {
    if (first.kind() != Formula::Kind::atom || second.kind() != Formula::Kind::atom) return false;
    Atom reversed = negation(second.atom());
    reversed.strict = false;
    return !second.atom().strict && first.atom() == reversed;
  }

  // The first term stays on the left, with those of its sign.
  Html comparison(const Atom& atom, bool is_equation = false) const {
    const Rational& first = atom.terms.front().coefficient;
    const Rational scale = atom.terms.size() == 1 ? first : Rational(sgn(first));
    Html left;
    Html right;
    for (const auto& [value, coefficient] : atom.terms) {
      const Rational weight = coefficient / scale;
      Html& side = weight > 0 ? left : right;
      side +=
          markup("{}{}{}", side.empty() ? "" : " + ",
                 abs(weight) == 1 ? Html() : number_in_words(abs(weight)) += " · ", name(value));
    }
    const Rational constant = -atom.constant / scale;
    if (right.empty()) {
      right = number_in_words(constant);
    } else if (constant != 0) {
      right += markup(" {} {}", constant > 0 ? "+" : "-", number_in_words(abs(constant)));
    }
    const char* sign = first > 0 ? (atom.strict ? "<" : "≤") : (atom.strict ? ">" : "≥");
    return markup("{} {} {}", left, is_equation ? "=" : sign, right);
  }

  const Names& names_;
  std::map<Value, std::pair<Names::Role, std::size_t>> places_;
  int atoms_left_ = 0;
};

/// A formula's conjuncts, by what they speak of.
struct Conjuncts {
  Conjuncts(const Formula& formula, const Graph& graph) {
    const bool is_all = formula.kind() == Formula::Kind::all;
    for (const Formula& part : is_all ? std::span(formula.children()) : std::span(&formula, 1)) {
      if (!is_on_inputs(part, graph)) {
        on_outputs.push_back(part);
      } else if (part.kind() == Formula::Kind::atom && part.atom().terms.size() == 1) {
        const auto& [input, coefficient] = part.atom().terms[0];
        const Limits::End end{-part.atom().constant / coefficient, part.atom().strict};
        box[input].narrow(coefficient > 0 ? Limits{{}, end} : Limits{end, {}});
      } else {
        on_inputs.push_back(part);
      }
    }
  }

  static bool is_on_inputs(const Formula& formula, const Graph& graph) {
    if (formula.kind() != Formula::Kind::atom) {
      return !formula.is_false() && std::ranges::all_of(formula.children(), [&](const Formula& f) {
        return is_on_inputs(f, graph);
      });
    }
    return std::ranges::all_of(formula.atom().terms, [&](const Term& term) {
      return std::ranges::binary_search(graph.inputs(), term.value);
    });
  }

  std::map<Value, Limits> box;
  std::vector<Formula> on_inputs;
  std::vector<Formula> on_outputs;
};

Html limits_in_words(const Html& name, const Limits& limits) {
  if (limits.is_point() && !limits.empty())
    return markup("{} = {}", name, number_in_words(limits.lower->value));
  Html text;
  if (const auto& end = limits.lower)
    text += markup("{} {} ", number_in_words(end->value), end->strict ? "<" : "≤");
  text += name;
  if (const auto& end = limits.upper)
    text += markup(" {} {}", end->strict ? "<" : "≤", number_in_words(end->value));
  return text;
}

/// Only a specification with terms of its own needs them.
std::optional<WrittenAssertions> as_written(const Question& question, std::string_view text,
                                            const Names& names, Context& context) {
  if (question.query.graph->value_count() == question.of_networks) return std::nullopt;
  return written_assertions(text, question, names, context);
}

Html inputs_in_words(const Conjuncts& parts, const std::optional<WrittenAssertions>& written,
                     const Question& question, const Names& names) {
  constexpr std::size_t most_lines = 4096;
  FormulaWriter writer(question, names);
  Html lines;
  std::size_t count = 0;
  std::map<Value, Limits> box = parts.box;
  for (const Value input : question.inputs) {
    if (question.query.must_be_integer(input)) box.try_emplace(input);
  }
  for (const auto& [input, limits] : box) {
    if (++count > most_lines) break;
    lines += markup(
        "<li><code>{}</code>{}</li>\n", limits_in_words(writer.name(input), limits),
        question.query.must_be_integer(input) && !limits.is_point() ? ", a whole number" : "");
  }
  if (count > most_lines) lines += markup("<li>and {} more</li>", box.size() - most_lines);
  Html words = count == 0    ? Html()
               : count <= 12 ? markup("<ul>{}</ul>\n", lines)
                             : folded(markup("Bounds on {} inputs", box.size()),
                                      markup("<ul class='scrolls'>{}</ul>", lines));
  if (written) {
    if (!written->on_inputs.empty()) words += markup("<ul>{}</ul>\n", written->on_inputs);
  } else if (!parts.on_inputs.empty()) {
    words += writer.write(Formula::all(parts.on_inputs));
  }
  // The reader has made one of any inputs that are asserted to be equal.
  std::map<Value, std::size_t> firsts;
  Html equations;
  for (std::size_t i = 0; i < question.inputs.size(); ++i) {
    if (firsts.emplace(question.inputs[i], i).second) continue;
    equations += markup(" <code>{} = {}</code>", names.name(Names::Role::input, i),
                        writer.name(question.inputs[i]));
  }
  if (equations.empty()) return words;
  equations = markup("<ul class='scrolls'><li>{}</li></ul>\n", equations);
  const std::size_t equal = question.inputs.size() - firsts.size();
  words += equal <= 12 ? equations : folded(markup("{} inputs equal others", equal), equations);
  return words;
}

}  // namespace

Html property_in_words(const Question& question, std::string_view text, const Names& names,
                       Context& context) {
  const Conjuncts parts(question.query.violation, *question.query.graph);
  const auto written = as_written(question, text, names, context);
  const Html region = inputs_in_words(parts, written, question, names);
  const std::size_t count = written ? written->count_on_outputs : parts.on_outputs.size();
  return markup("<p>The property is that for every input{}{} must <b>never</b> happen:</p>\n{}",
                region.empty() ? " " : markup(" in this region,</p>\n{}<p>", region),
                count > 1 ? "these together" : "this",
                !written    ? FormulaWriter(question, names).write(Formula::all(parts.on_outputs))
                : count > 0 ? markup("<ul>{}</ul>\n", written->on_outputs)
                            : markup("<ul><li>anything at all</li></ul>\n"));
}

Html region_in_words(const Question& question, std::string_view text, const Names& names,
                     Context& context) {
  const Graph& graph = *question.query.graph;
  const Conjuncts parts(input_part(question.query.violation, graph), graph);
  return inputs_in_words(parts, as_written(question, text, names, context), question, names);
}

Html condition_in_words(const Question& question, std::string_view text, const Names& names,
                        Context& context) {
  const auto written = as_written(question, text, names, context);
  if (!written) return FormulaWriter(question, names).write(question.query.violation);
  const Conjuncts parts(question.query.violation, *question.query.graph);
  return inputs_in_words(parts, written, question, names) +=
         markup("<ul>{}</ul>\n", written->on_outputs);
}

Html radius_in_words(const RadiusQuestion& question, std::optional<std::size_t> label) {
  const Html kept = label ? markup("class {}", *label) : "the point's class";
  const Html loss = question.condition ? "the forbidden condition is met"
                    : question.rival ? markup("class {} draws level with {}", *question.rival, kept)
                                     : markup("another class draws level with {}", kept);
  Html words = markup("<p>How far can the input move from the point before {}? ", loss);
  if (!question.condition) {
    words += markup("The {} score wins. ", question.lowest_wins ? "lowest" : "highest");
  }
  words += markup("Distance is {}. ", question.norm == Norm::inf ? "the largest change in any input"
                                      : question.norm == Norm::two ? "Euclidean"
                                      : question.norm == Norm::one
                                          ? "the sum of the changes in all inputs"
                                          : "the number of inputs that change");
  if (!question.lower.empty() || !question.upper.empty()) words += "Inputs stay in their domain. ";
  std::string asked = question.at ? in_full(*question.at) : "";
  if (!question.radii.empty()) {
    asked = to_text(std::ranges::max(
        question.radii, {}, [](Fraction each) { return each.numerator / each.denominator; }));
  }
  words += asked.empty()
               ? "The verdict says only that the point itself is safe, and the radius found."
               : markup("The verdict says whether that is farther than {}.", asked);
  return words += markup("</p>\n");
}

}  // namespace provenn::html
