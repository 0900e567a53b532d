#include "cli/cluster/part.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "api/answer.hpp"
#include "formats/file.hpp"
#include "search/halving.hpp"
#include "search/region.hpp"

namespace provenn {
namespace {

constexpr std::size_t pieces_of_a_cut = 8;
// As for the search itself: up to the first, halving inputs wins; from the second on, it is
// hopeless.
constexpr std::size_t few_free_inputs = 8;
constexpr std::size_t many_free_inputs = 100;

/// Writes expressions on the lines that they came from, so that messages name the user's lines.
class PartWriter {
 public:
  PartWriter(const Expression* disjunction, const Part& part)
      : disjunction_(part.cases > 0 ? disjunction : nullptr), part_(part) {}

  std::string run(const Document& document) && {
    bool added = false;
    const auto add_conditions = [&] {
      if (std::exchange(added, true)) return;
      for (const std::string& condition : part_.conditions) text_ += "(assert " + condition + ')';
    };
    for (const Expression& command : document.commands()) {
      if (command.head() == "check-sat" || command.head() == "exit") add_conditions();
      write(command);
    }
    add_conditions();
    return std::move(text_);
  }

 private:
  void write(const Expression& expression) {
    for (; line_ < expression.line; ++line_) text_ += '\n';
    if (!expression.is_list()) {
      text_.append(expression.word).append(expression.brackets) += ' ';
      return;
    }
    text_ += &expression == disjunction_ ? "(or " : "(";
    for (const Expression& item :
         &expression == disjunction_ ? expression.arguments().subspan(part_.first_case, part_.cases)
                                     : std::span(expression.items)) {
      write(item);
    }
    text_ += ')';
  }

  const Expression* disjunction_;
  const Part& part_;
  std::string text_;
  std::size_t line_ = 1;
};

/// The longest `or` that must hold if the condition does, or else `longest`.
const Expression* longest_disjunction(const Expression& condition, const Expression* longest) {
  if (condition.head() == "or") {
    return longest == nullptr || condition.items.size() > longest->items.size() ? &condition
                                                                                : longest;
  }
  if (condition.head() == "assert" || condition.head() == "and") {
    for (const Expression& conjunct : condition.arguments()) {
      longest = longest_disjunction(conjunct, longest);
    }
  }
  return longest;
}

/// Each case goes to exactly one piece.
std::vector<Part> share_out_cases(const Part& part, std::size_t cases) {
  std::vector<Part> pieces(std::min(cases, 2 * pieces_of_a_cut), part);
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const std::size_t first = cases * i / pieces.size();
    pieces[i].first_case += first;
    pieces[i].cases = cases * (i + 1) / pieces.size() - first;
  }
  return pieces;
}

struct Piece {
  Part part;
  Query query;
  std::optional<Halving> halving;
};

/// `x <= c` on side 1, and `x >= c` on side -1. Every point meets one of the two.
Piece half_of(Piece piece, int side, Context& context) {
  const std::size_t input = piece.halving->input;
  const Rational at = piece.halving->at;
  Query& query = piece.query;
  piece.part.conditions.push_back(
      fmt::format("({} {} {})", side > 0 ? "<=" : ">=", query.input_names[input], *to_decimal(at)));
  const Atom bound{{{query.graph->inputs()[input], side}}, -side * at};
  query.violation = Formula::all({query.violation, Formula::of(bound)});
  piece.halving = choose_halving(query, context);
  return piece;
}

/// Halves the piece that is furthest from a proof, again and again, so the pieces are about equally
/// hard. Those that the bounds refute are pieces all the same: nothing here decides.
std::vector<Part> halve_inputs(const Part& part, const Query& query, double seconds,
                               Context& context) {
  std::vector<Piece> pieces{{part, query, choose_halving(query, context)}};
  const auto shortfall = [](const Piece& piece) {
    return piece.halving ? piece.halving->shortfall : -infinity;
  };
  const double deadline = context.seconds() + seconds;
  do {
    const auto hardest = std::ranges::max_element(pieces, {}, shortfall);
    if (!hardest->halving) break;
    Piece upper = half_of(*hardest, -1, context);
    *hardest = half_of(*hardest, 1, context);
    pieces.push_back(std::move(upper));
  } while (pieces.size() < pieces_of_a_cut && context.seconds() < deadline);

  std::vector<Part> parts;
  if (pieces.size() > 1) std::ranges::transform(pieces, std::back_inserter(parts), &Piece::part);
  return parts;
}

}  // namespace

Whole::Whole(Networks networks, const std::string& specification, Context& context)
    : networks_(std::move(networks)),
      text_(read_text(specification, context)),
      document_(text_, specification, context) {
  for (const Expression& command : document_.commands()) {
    if (command.head() == "assert") disjunction_ = longest_disjunction(command, disjunction_);
  }
}

Specification Whole::specification_of(const Part& part) const {
  return Specification::from_text(PartWriter(disjunction_, part).run(document_),
                                  document_.source());
}

Cut Whole::cut(const Part& part, double seconds, Context& context) const {
  const Query query = Internals::read(networks_, specification_of(part), context).query;
  const std::vector<Region> regions = find_regions(query, context);
  std::size_t free = 0;
  for (const Region& region : regions) free = std::max(free, region.free_inputs().size());

  // On one box of few inputs, the cases share all their bounds, and are best kept together.
  const std::size_t all_cases = disjunction_ != nullptr ? disjunction_->arguments().size() : 0;
  const std::size_t cases = part.cases > 0 ? part.cases : all_cases;
  if (cases > 1 && (regions.size() > 1 || free > few_free_inputs)) {
    return {share_out_cases(part, cases)};
  }
  if (free >= many_free_inputs) return {};
  return {halve_inputs(part, query, seconds, context), free > few_free_inputs};
}

Part Whole::at_point(const std::vector<std::string>& inputs, Context& context) const {
  const Question question = Internals::read(networks_, specification_of({}), context);
  const Values& of_graph = question.query.graph->inputs();
  Part point;
  for (std::size_t i = 0; i < question.inputs.size(); ++i) {
    const auto place = std::ranges::lower_bound(of_graph, question.inputs[i]) - of_graph.begin();
    const Rational value(inputs.at(i));
    // A quotient of large numbers would overflow among float32 variables.
    const std::string number = to_decimal(value).value_or(
        fmt::format("(/ {} {})", value.get_num().get_str(), value.get_den().get_str()));
    point.conditions.push_back(fmt::format("(= {} {})", question.query.input_names[place], number));
  }
  return point;
}

}  // namespace provenn
