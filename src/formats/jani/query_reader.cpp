#include <fmt/core.h>

#include <algorithm>

#include "formats/jani/parts.hpp"

namespace provenn::jani {
namespace {

using FormulaKind = StateFormula::Kind;
using Fold = StateFormula::Fold;

constexpr std::size_t deepest_property = 200;
constexpr std::size_t largest_property = 10'000;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_path_operator(std::string_view op) { return is_one_of(op, {"U", "W", "R", "F", "G"}); }

// Whether it is more than an expression of the model. Chains may be of any depth, so this does not
// recurse.
bool has_property_operator(const Json& json) {
  for (std::vector<const Json*> pending{&json}; !pending.empty();) {
    const Json& next = *pending.back();
    pending.pop_back();
    const std::string_view op = next.op();
    if (is_path_operator(op) ||
        is_one_of(op, {"filter", "Pmin", "Pmax", "Emin", "Emax", "Smin", "Smax", "∀", "∃",
                       "initial", "deadlock", "timelock"})) {
      return true;
    }
    for (const Json* each : next.children) {
      if (each->key != "comment") pending.push_back(each);
    }
  }
  return false;
}

std::size_t count_parts(const StateFormula& formula) {
  std::size_t count = 1;
  for (const StateFormula& each : formula.operands) count += count_parts(each);
  return count;
}

StateFormula plain_formula(Expression expression) { return {.expression = std::move(expression)}; }

StateFormula negated(StateFormula condition) {
  if (condition.kind == FormulaKind::plain) return plain_formula(!condition.expression);
  if (condition.kind == FormulaKind::negation) return std::move(condition.operands[0]);
  if (condition.kind != FormulaKind::comparison) return {FormulaKind::negation, {condition}};
  const auto [below, equal, above] = condition.signs;
  condition.signs = {!below, !equal, !above};
  return condition;
}

StateFormula joined(FormulaKind kind, const StateFormula& left, const StateFormula& right) {
  if (left.kind != FormulaKind::plain || right.kind != FormulaKind::plain)
    return {kind, {left, right}};
  Expressions both{left.expression, right.expression};
  return plain_formula(kind == FormulaKind::conjunction ? all(both) : any(both));
}

std::string full_place(const Json& json) {
  return fmt::format("{}: {}", json.file(), json.place());
}

class QueryReader {
 public:
  QueryReader(Declarations& declarations, Model& model, Context& context)
      : declarations_(declarations),
        reader_(declarations.reader()),
        scope_(declarations.property_scope()),
        model_(model),
        context_(context) {}

  // A property that is no filter is asked of each initial state.
  PctlQuery read_query(const Json& json) {
    query_.place = full_place(json);
    StateFormula formula = json.op() == "filter" ? read_filter(json, true) : read(json);
    if (json.op() != "filter") {
      const Fold fold = formula.is_condition() ? Fold::all : Fold::values;
      formula = {.kind = FormulaKind::filter, .operands = {std::move(formula)}, .fold = fold};
    }
    query_.formula = std::move(formula);
    return std::move(query_);
  }

 private:
  StateFormula read(const Json& json) {
    context_.check();
    if (!has_property_operator(json)) return read_plain(json);
    if (++depth_ > deepest_property)
      json.fail("the property is nested more than {} deep", deepest_property);
    StateFormula formula = read_operation(json);
    --depth_;
    // An equivalence and `W` repeat their operands, so nesting them doubles the size each time.
    if (count_parts(formula) > largest_property) json.fail("the property is too large");
    return formula;
  }

  StateFormula condition(const Json& json) {
    StateFormula formula = read(json);
    if (!formula.is_condition()) json.fail("expected a Boolean");
    return formula;
  }

  StateFormula numeric(const Json& json) {
    StateFormula formula = read(json);
    if (formula.is_condition()) json.fail("expected a number");
    return formula;
  }

  StateFormula read_plain(const Json& json) {
    const Meaning meaning = reader_.read(json, scope_);
    if (meaning.is_array()) json.fail("expected a number or a Boolean");
    return plain_formula(defined(meaning.scalar, json));
  }

  // A state in which a part of a property has no meaning must not be reached.
  Expression defined(Expression expression, const Json& json) {
    checked_undefined(expression, json);
    model_.require_defined(expression, fmt::format("{} of {}", json.place(), json.file()));
    return expression;
  }

  StateFormula read_operation(const Json& json) {
    static const std::map<std::string_view, FormulaKind> arithmetic{
        {"+", FormulaKind::sum},       {"-", FormulaKind::difference},
        {"*", FormulaKind::product},   {"/", FormulaKind::quotient},
        {"min", FormulaKind::minimum}, {"max", FormulaKind::maximum}};
    const std::string_view op = json.op();
    if (op == "initial") return plain_formula(model_.initial);
    if (op == "deadlock") return {FormulaKind::deadlock};
    if (op == "filter") return read_filter(json, false);
    if (op == "Emin" || op == "Emax") return read_expectation(json);
    if (is_one_of(op, {"Pmin", "Pmax", "∀", "∃"})) return read_quantifier(json);
    if (is_one_of(op, {"<", "≤", "=", "≠", "≥", ">"})) return read_comparison(json);
    if (op == "¬") return negated(condition(json["exp"]));
    if (is_one_of(op, {"∧", "∨", "⇒"})) {
      const StateFormula left = condition(json["left"]);
      return joined(op == "∧" ? FormulaKind::conjunction : FormulaKind::disjunction,
                    op == "⇒" ? negated(left) : left, condition(json["right"]));
    }
    if (arithmetic.contains(op))
      return {arithmetic.at(op), {numeric(json["left"]), numeric(json["right"])}};
    if (is_path_operator(op)) {
      json.unsupported(fmt::format("`{}` anywhere but directly in `Pmin`, `Pmax`, `∀` or `∃`", op));
    }
    if (op.empty()) json.fail("expected an expression");
    if (is_one_of(op, {"Smin", "Smax", "timelock"}))
      json.unsupported(fmt::format("the operator `{}` in a property", op));
    json.unsupported(
        fmt::format("the operator `{}` around a probability, an expectation or a path", op));
  }

  // A constant is put on the right.
  StateFormula read_comparison(const Json& json) {
    const std::string_view op = json.op();
    StateFormula left = is_one_of(op, {"=", "≠"}) ? read(json["left"]) : numeric(json["left"]);
    if (left.is_condition()) {
      const StateFormula right = condition(json["right"]);
      const StateFormula same =
          joined(FormulaKind::disjunction, joined(FormulaKind::conjunction, left, right),
                 joined(FormulaKind::conjunction, negated(left), negated(right)));
      return op == "=" ? same : negated(same);
    }
    StateFormula comparison{
        .kind = FormulaKind::comparison,
        .operands = {std::move(left), numeric(json["right"])},
        .signs = {is_one_of(op, {"<", "≤", "≠"}), is_one_of(op, {"≤", "=", "≥"}),
                  is_one_of(op, {">", "≥", "≠"})}};
    if (comparison[0].constant()) {
      std::swap(comparison.operands[0], comparison.operands[1]);
      std::swap(comparison.signs.below, comparison.signs.above);
    }
    return comparison;
  }

  StateFormula read_filter(const Json& json, bool is_outermost) {
    static const std::map<std::string_view, Fold> folds{
        {"values", Fold::values}, {"min", Fold::least},   {"max", Fold::greatest},
        {"sum", Fold::sum},       {"avg", Fold::average}, {"count", Fold::count},
        {"∀", Fold::all},         {"∃", Fold::any}};
    const Json& function = json["fun"];
    if (!folds.contains(function.string())) {
      function.unsupported(fmt::format("the filter `{}`", function.text));
    }
    StateFormula filter{.kind = FormulaKind::filter, .fold = folds.at(function.text)};
    if (filter.fold == Fold::values) {
      if (!is_outermost) function.unsupported("the filter `values` within a property");
      filter.operands.push_back(read(json["values"]));
      if (filter[0].is_condition()) filter.fold = Fold::all;
    } else {
      const bool of_conditions = filter.is_condition() || filter.fold == Fold::count;
      filter.operands.push_back(of_conditions ? condition(json["values"])
                                              : numeric(json["values"]));
    }
    if (json["states"].op() != "initial") filter.operands.push_back(condition(json["states"]));
    return filter;
  }

  // Every run has a property exactly if none has its negation.
  StateFormula read_quantifier(const Json& json) {
    const std::string_view op = json.op();
    StateFormula formula = read_path(json["exp"]);
    formula.kind = op.starts_with('P') ? FormulaKind::probability : FormulaKind::exists;
    formula.optimum = op == "Pmin" ? Optimum::least : Optimum::greatest;
    if (op != "∀") return formula;
    formula.is_negated = !formula.is_negated;
    return negated(std::move(formula));
  }

  // Each path formula is an until, or the negation of one.
  StateFormula read_path(const Json& outermost) {
    const Json* inner = &outermost;
    bool is_negated = false;
    for (; inner->op() == "¬"; inner = &(*inner)["exp"]) is_negated = !is_negated;
    const Json& json = *inner;
    const std::string_view op = json.op();
    StateFormula path{.is_negated = is_negated != is_one_of(op, {"G", "W", "R"})};
    if (!is_path_operator(op)) {
      path.operands = {plain_formula(truth(false)), condition(json)};
      return path;
    }
    read_bounds(json, path);
    if (op == "F" || op == "G") {
      const StateFormula operand = condition(json["exp"]);
      path.operands = {plain_formula(truth(true)), op == "F" ? operand : negated(operand)};
      return path;
    }
    const StateFormula left = condition(json["left"]);
    const StateFormula right = condition(json["right"]);
    if (op == "U") path.operands = {left, right};
    if (op == "R") path.operands = {negated(left), negated(right)};
    if (op == "W") {
      const auto has_lower = [](const RewardBound& bound) {
        return bound.window.lower.has_value();
      };
      if (path.steps.lower > 0 || std::ranges::any_of(path.bounds, has_lower)) {
        json.unsupported("a lower bound on `W`");
      }
      path.operands = {negated(right), negated(joined(FormulaKind::disjunction, right, left))};
    }
    return path;
  }

  static void refuse_time(const Json& json, std::string_view key, std::string_view instead) {
    if (const Json* found = json.find(key)) {
      found->fail("JANI allows `{}` only in timed models; write `{}`", key, instead);
    }
  }

  void read_bounds(const Json& json, StateFormula& path) {
    refuse_time(json, "time-bounds", "step-bounds");
    if (const Json* steps = json.find("step-bounds")) {
      const Window window = read_window(*steps);
      if (window.lower) {
        path.steps.lower = std::max<Integer>(
            0, reader_.small_constant((*steps)["lower"], scope_) + (window.excludes_lower ? 1 : 0));
      }
      if (window.upper) {
        path.steps.upper =
            reader_.small_constant((*steps)["upper"], scope_) - (window.excludes_upper ? 1 : 0);
      }
    }
    for (const Json* each : json.list("reward-bounds")) {
      path.bounds.push_back(
          {read_reward(*each, (*each)["accumulate"]), read_window((*each)["bounds"])});
    }
  }

  Window read_window(const Json& json) {
    Window window;
    const auto read_end = [&](const std::string& key, std::optional<Rational>& end,
                              bool& excludes) {
      const Json* exclusive = json.find(key + "-exclusive");
      excludes = exclusive != nullptr && exclusive->boolean();
      if (const Json* value = json.find(key)) end = reader_.constant(*value, scope_);
      if (excludes && !end) exclusive->fail("there is no `{}` to exclude", key);
    };
    read_end("lower", window.lower, window.excludes_lower);
    read_end("upper", window.upper, window.excludes_upper);
    if (!window.lower && !window.upper) json.fail("expected `lower` or `upper`");
    return window;
  }

  std::size_t add_reward(const Json& owner, bool on_exit, bool on_step) {
    const Json& value = owner["exp"];
    Reward reward{.name = value.text, .place = full_place(value)};
    if (on_exit) reward.on_exit = defined(reader_.numeric(value, scope_), value);
    if (on_step) {
      reward.on_step = read_step_reward(value, declarations_, model_, context_);
      std::vector<bool> is_read(model_.domain_in_step().size());
      mark_slots(reward.on_step->value, is_read);
      is_read.resize(model_.variables.size());
      if (std::ranges::count(is_read, true) > 0) {
        context_.warn(reward.place +
                      ": this reads state variables before each step, as Storm does; JANI's text "
                      "has them read after it");
      }
    }
    reward.may_be_negative = may_lose(reward, model_, context_);
    query_.rewards.push_back(std::move(reward));
    return query_.rewards.size() - 1;
  }

  std::size_t read_reward(const Json& owner, const Json& moments) {
    std::map<std::string, bool> has{{"steps", false}, {"exit", false}, {"time", false}};
    for (const Json* each : moments.elements()) {
      if (!has.contains(each->string())) each->fail("expected `steps`, `exit` or `time`");
      has[each->text] = true;
    }
    if (moments.children.empty()) moments.fail("expected `steps`, `exit` or `time`");
    if (!has["steps"] && !has["exit"]) {
      reader_.numeric(owner["exp"], scope_);
      context_.warn(full_place(moments) +
                    ": no time passes in this model, so the reward is 0; `exit` or `steps` would "
                    "count it at each step");
    }
    return add_reward(owner, has["exit"], has["steps"]);
  }

  StateFormula read_expectation(const Json& json) {
    refuse_time(json, "time-instant", "step-instant");
    StateFormula formula{.kind = FormulaKind::expectation,
                         .optimum = json.op() == "Emin" ? Optimum::least : Optimum::greatest,
                         .is_instant = json.list("accumulate").empty()};
    formula.reward =
        formula.is_instant ? add_reward(json, true, false) : read_reward(json, json["accumulate"]);
    if (const Json* reach = json.find("reach")) formula.operands.push_back(condition(*reach));
    if (const Json* instant = json.find("step-instant")) {
      formula.steps.upper = reader_.small_constant(*instant, scope_);
      if (formula.steps.upper < 0) instant->fail("expected no negative number");
    }
    for (const Json* each : json.list("reward-instants")) {
      const Window window{.upper = reader_.constant((*each)["instant"], scope_)};
      formula.bounds.push_back({read_reward(*each, (*each)["accumulate"]), window});
    }
    if (!formula.operands.empty() && formula.is_bounded())
      json.fail("expected `reach` or an instant, but not both");
    if (formula.is_instant && !formula.bounds.empty())
      json.unsupported("`reward-instants` without `accumulate`");
    if (formula.is_instant && formula.operands.empty() && !formula.is_bounded()) {
      json.fail("expected `accumulate`, `reach` or `step-instant`");
    }
    return formula;
  }

  Declarations& declarations_;
  ExpressionReader& reader_;
  const Scope& scope_;
  Model& model_;
  Context& context_;
  PctlQuery query_;
  std::size_t depth_ = 0;
};

}  // namespace

PctlQuery read_query(const Json& expression, Declarations& declarations, Model& model,
                     Context& context) {
  return QueryReader(declarations, model, context).read_query(expression);
}

}  // namespace provenn::jani
