#include "model/jani/policy_proof.hpp"

#include <algorithm>
#include <unordered_map>

#include "model/jani/poller.hpp"

namespace provenn::jani {
namespace {

struct StoredKind {
  Kind kind;
  std::size_t fewest_operands = 0;
  std::size_t most_operands = fewest_operands;
};

// The codes of the kinds of set.
constexpr std::size_t one_part = 0;
constexpr std::size_t explicit_set = 1;
constexpr std::size_t union_of_parts = 2;

constexpr std::size_t any_number = -1;
// A kind's place here is its code in the file.
constexpr std::array<StoredKind, 15> stored_kinds{{{Kind::linear},
                                                   {Kind::constraint},
                                                   {Kind::fraction},
                                                   {Kind::add, 2},
                                                   {Kind::multiply, 2},
                                                   {Kind::divide, 2},
                                                   {Kind::floor, 1},
                                                   {Kind::minimum, 2},
                                                   {Kind::if_then_else, 3},
                                                   {Kind::select, 2, any_number},
                                                   {Kind::negative, 1},
                                                   {Kind::not_positive, 1},
                                                   {Kind::zero, 1},
                                                   {Kind::all, 0, any_number},
                                                   {Kind::any, 0, any_number}}};
// Evaluation recurses, visits a shared part each time, and cannot be interrupted. A few bytes can
// state a number of a billion digits by squaring, so the limit is on the cost and not on the size.
constexpr std::uint32_t deepest_stored = 5000;
constexpr double costliest_stored = 1e8;

Integer read_integer(ProofCursor& cursor) {
  const Rational value = cursor.rational();
  if (value.get_den() != 1 || abs(value) > unbounded) throw Rejection("an integer is malformed");
  return value.get_num().get_si();
}

// A stored sum is built as a model's own are, so that no sum can overflow.
Expression read_linear(ProofCursor& cursor, Kind kind, std::size_t slots, Poller& poller) {
  Expression sum = number(0);
  for (std::uint64_t left = cursor.count(); left > 0; --left) {
    poller.count(sum->cost);
    const Expression read = variable(static_cast<Slot>(cursor.index(slots, "slot")));
    sum = sum + number(Rational(read_integer(cursor))) * read;
    if (sum->kind != Kind::linear) throw Rejection("a sum is too large");
  }
  const Integer first = read_integer(cursor);
  if (kind == Kind::linear) return sum + number(Rational(first));
  return within(sum, {first, read_integer(cursor)});
}

Expression read_stored(ProofCursor& cursor, const Expressions& earlier, std::size_t slots,
                       Poller& poller) {
  const auto [kind, fewest, most] = stored_kinds[cursor.index(stored_kinds.size(), "operation")];
  if (kind == Kind::fraction) return number(cursor.rational());
  if (kind == Kind::linear || kind == Kind::constraint) {
    return read_linear(cursor, kind, slots, poller);
  }

  const std::uint64_t count = cursor.count();
  if (count < fewest || count > most) throw Rejection("an operation has the wrong operands");
  Expressions operands;
  for (std::uint64_t i = 0; i < count; ++i) {
    poller.count(1);
    operands.push_back(earlier[cursor.index(earlier.size(), "earlier expression")]);
    const bool needs_condition =
        kind == Kind::all || kind == Kind::any || (kind == Kind::if_then_else && i == 0);
    if (operands.back().is_condition() != needs_condition) {
      throw Rejection("an operation has the wrong operands");
    }
  }
  if (kind == Kind::select && !operands.front()->integral) {
    throw Rejection("an index may be no whole number");
  }
  return Expression({.kind = kind, .operands = std::move(operands)});
}

ProofBytes expression_bytes(const Expressions& expressions) {
  ProofBytes out;
  std::unordered_map<Expression, std::size_t, Expression::Hash> numbers;
  for (const Expression& each : expressions) {
    out.count(std::ranges::find(stored_kinds, each->kind, &StoredKind::kind) -
              stored_kinds.begin());
    if (each->kind == Kind::fraction) {
      out.rational(*each->fraction);
    } else {
      out.count(each->sum.size() + each->operands.size());
    }
    for (const Expression& operand : each->operands) out.count(numbers.at(operand));
    for (const auto& [slot, factor] : each->sum) {
      out.count(slot);
      out.rational(factor);
    }
    if (each->kind == Kind::linear) out.rational(each->offset);
    if (each->kind == Kind::constraint) {
      out.rational(each->range.lower);
      out.rational(each->range.upper);
    }
    numbers.emplace(each, numbers.size());
  }
  return out;
}

}  // namespace

void write_diagram(const StateDiagram& set, ProofSink& proof) {
  proof.write(expressions_record, expression_bytes(set.expressions).bytes);
  if (set.roots.size() > 1) proof.use_format_2();
  ProofBytes out;
  out.count(set.roots.size() > 1 ? union_of_parts : set.is_explicit ? explicit_set : one_part);
  out.count(set.nodes.size() - 2);
  for (const auto& [condition, next] : std::span(set.nodes).subspan(2)) {
    for (const std::uint32_t each : {condition, next[0], next[1]}) out.count(each);
  }
  if (set.roots.size() > 1) out.count(set.roots.size() - 1);
  for (const StateDiagram::NodeId root : set.roots) out.count(root);
  proof.write(set_record, out.bytes);
}

StateDiagram read_diagram(ProofCursor expressions, ProofCursor nodes, std::size_t slots,
                          Context& context) {
  Poller poller(context);
  StateDiagram set;
  while (!expressions.at_end()) {
    context.check();
    Expression read = read_stored(expressions, set.expressions, slots, poller);
    reject_if_too_large(read);
    set.expressions.push_back(std::move(read));
  }
  const auto read_node = [&] {
    return static_cast<StateDiagram::NodeId>(nodes.index(set.nodes.size(), "earlier node"));
  };
  const std::size_t kind = nodes.index(3, "kind of set");
  set.is_explicit = kind == explicit_set;
  for (std::uint64_t left = nodes.count(); left > 0; --left) {
    poller.count(1);
    set.nodes.push_back({read_condition(nodes, set), {read_node(), read_node()}});
  }
  const std::uint64_t further_roots = kind == union_of_parts ? nodes.count() : 0;
  for (set.roots = {read_node()}; set.roots.size() <= further_roots; poller.count(1)) {
    set.roots.push_back(read_node());
  }
  if (!nodes.at_end()) throw Rejection("the set goes on after its root");
  return set;
}

void reject_if_too_large(const Expression& expression) {
  if (expression->depth > deepest_stored || expression->cost > costliest_stored) {
    throw Rejection("an expression is too large");
  }
}

std::uint32_t read_condition(ProofCursor& cursor, const StateDiagram& set) {
  const std::size_t index = cursor.index(set.expressions.size(), "expression");
  if (!set.expressions[index].is_condition()) throw Rejection("a number stands for a condition");
  return static_cast<std::uint32_t>(index);
}

}  // namespace provenn::jani
