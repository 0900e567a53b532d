#include "formats/system/system_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <utility>

#include "formats/fail.hpp"
#include "formats/nnet.hpp"
#include "formats/spelling.hpp"
#include "formats/system/composer.hpp"
#include "formats/system/expression_parser.hpp"
#include "formats/system/property_builder.hpp"
#include "formats/system/read_outputs.hpp"
#include "model/system/ball.hpp"
#include "model/system/first_arguments.hpp"

namespace provenn::systems {
namespace {

// If the clock is only ever compared with constants, the steps after the last of them are alike.
std::optional<std::size_t> clock_limit(const System& system, Id clock) {
  const auto is_relation = [](Op op) { return is_comparison(op) && op != Op::is_index; };
  std::set<Id> readings{clock};
  const auto count_readings = [&](const Ids& ids) {
    return std::ranges::count_if(ids, [&](Id id) { return readings.contains(id); });
  };
  Rational latest;
  for (Id id = 0; id < system.expressions.size(); ++id) {
    const Expression& user = system.expressions[id];
    if (is_relation(user.op) || count_readings(user.operands) == 0) continue;
    if (user.op != Op::sum || user.operands != Ids{clock}) return std::nullopt;
    latest = std::max(latest, Rational(-user.numbers[1] / user.numbers[0]));
    readings.insert(id);
  }
  if (latest > most_steps || count_readings(system.step.next) > 1 ||
      std::ranges::any_of(system.variables, count_readings, &Variable::values)) {
    return std::nullopt;
  }
  return floor_of(latest).get_num().get_ui() + 1;
}

/// Makes the clock of a system that has been read count up, as far as that makes a difference.
void define_clock(System& system, Composer& composer) {
  Id& next = system.step.next[system.clock->slot];
  const auto limit = system.clock->limit = clock_limit(system, next);
  next = composer.sum({next, composer.constant(1)}, {1, 1});
  if (limit) next = composer.combine(Op::minimum, next, composer.constant(*limit));
}

/// A network's file, as a `network` line names it.
struct LoadedAgent {
  Agent agent;
  std::size_t network = 0;  ///< Its number in the system.
  Token place;
  std::string file;
};

class StatementReader {
 public:
  /// `agents` stand in for the files, in the order in which the lines name those. With none, this
  /// is a trial that reads the files.
  StatementReader(const std::filesystem::path& file, const Replacements& replacements,
                  std::vector<Agent> agents, Context& context)
      : folder_(file.parent_path()),
        replacements_(replacements),
        given_(std::move(agents)),
        draft_(context) {
    draft_.is_trial = given_.empty();
  }

  void read(const Source& source) {
    const auto statements = split_statements(source, draft_.context);
    for (const std::vector<Token>& tokens : statements) {
      if (tokens[0].is("der")) draft_.moving_names.insert(tokens[1].text);
      draft_.has_period |= tokens[0].is("period");
    }
    for (const std::vector<Token>& tokens : statements) {
      cursor_ = Cursor(tokens);
      placing_errors(tokens[0], [&] { read_statement(); });
      cursor_->expect(Token::Kind::end, "the end of the statement");
      is_first_ = false;
    }
    FlowBuilder flow(draft_);
    PropertyBuilder builder(draft_, flow);
    for (const auto& named : formulas_) {
      placing_errors(*named.first, [&] {
        draft_.system.properties.push_back(builder.build(*named.first, named.second));
      });
    }
    check_replacements(source.name, "constant", Kind::constant, replacements_.constants);
    check_replacements(source.name, "network", Kind::network, replacements_.networks);
    draft_.system.falsehood = draft_.composer.constant_truth(false);
    if (draft_.system.clock) define_clock(draft_.system, draft_.composer);
  }

  /// The agents, cut down to the outputs that the system reads. Nothing if they are so already.
  std::optional<std::vector<Agent>> narrow_agents() const {
    const std::vector<std::set<std::size_t>> read = read_outputs(draft_.system);
    std::vector<Agent> agents;
    bool has_changed = false;
    for (const auto& [agent, network, place, file] : loaded_) {
      const std::set<std::size_t> parts = read_parts(agent, read[network]);
      for (const std::size_t index : parts) {
        const Agent::Part& part = agent.parts[index];
        if (part.refusal.empty()) continue;
        const std::string remedy =
            fmt::format("; to leave it out, index the call, as in `{}(...)[0]`",
                        draft_.system.signatures[network].name);
        place.fail("{}: the system reads or shows the output `{}`: {}{}", file, part.name,
                   part.refusal, agent.parts.front().refusal.empty() ? remedy : "");
      }
      agents.push_back(agent.parts.empty() ? agent : agent.only(parts));
      has_changed |= agents.back().graph != agent.graph || parts.size() < agent.parts.size();
    }
    return has_changed ? std::optional(std::move(agents)) : std::nullopt;
  }

  System finish() && {
    resolve_units();
    return std::move(draft_.system);
  }

 private:
  using Kind = Declaration::Kind;

  template <typename Read>
  void placing_errors(const Token& first, const Read& read) {
    draft_.operations.place = &first;
    try {
      read();
    } catch (const Unplaced& error) {
      draft_.operations.place->fail(error.what());
    }
  }

  // Both readings of a .nnet file have the same inputs and outputs, so one can replace the other.
  void resolve_units() {
    if (open_units_.empty()) return;
    std::set<std::size_t> open;
    for (const auto& [network, reading] : open_units_) open.insert(network);
    constexpr std::size_t steps = 32;
    const std::vector<Arguments> arguments = first_arguments(draft_.system, open, steps);
    for (const auto& [network, units] : open_units_) {
      std::vector<std::vector<Interval>> regions;
      regions.reserve(steps);
      for (const Arguments& step : arguments) regions.push_back(step[network]);
      if (regions.front().empty() ||
          !choose_units(units.reading, regions, units.file, draft_.context))
        continue;
      draft_.system.networks[network] = units.reading.network->graph;
    }
  }

  ExpressionParser parser(Scope scope) { return {draft_, *cursor_, scope, folder_}; }

  void read_statement() {
    const Token& word = cursor_->take();
    if (word.is("const")) {
      read_constant();
    } else if (word.is("network")) {
      read_networks();
    } else if (word.is("state")) {
      read_state();
    } else if (word.is("start") || word.is("assume")) {
      read_assumption(word.is("start"));
    } else if (word.is("choose") || word.is("let")) {
      read_value(word.is("choose"));
    } else if (word.is("next") || (word.is("der") && draft_.version > 1)) {
      read_update(word);
    } else if (word.is("period") && draft_.version > 1) {
      read_period(word);
    } else if (word.is("define") && draft_.version > 1) {
      read_definition();
    } else if (word.is("property")) {
      read_property();
    } else if (word.is("version") && is_first_) {
      const Token& version = cursor_->expect(Token::Kind::number, "a number");
      if (!version.is("1") && !version.is("2"))
        version.fail("this program reads only versions 1 and 2 of the language");
      draft_.version = version.is("2") ? 2 : 1;
    } else {
      std::vector<std::string_view> words{"const",  "network", "state", "start",   "choose",
                                          "assume", "let",     "next",  "property"};
      if (draft_.version > 1) words.insert(words.end(), {"period", "der", "define"});
      const std::string hint = draft_.version_hint(word.text);
      word.fail("a statement begins with one of {}{}", fmt::join(words, ", "),
                hint.empty() ? suggestion(word.text, words) : hint);
    }
  }

  const Token& free_name() {
    const Token& name = cursor_->expect(Token::Kind::name, "a name");
    if (draft_.is_reserved(name.text)) name.fail("`{}` is a reserved word", name.text);
    return name;
  }

  const Token& new_name() {
    const Token& name = free_name();
    if (const auto found = draft_.names.find(name.text); found != draft_.names.end()) {
      name.fail("`{}` is already declared, on line {}", name.text, found->second.line);
    }
    return name;
  }

  void declare(const Token& name, Declaration declaration) {
    declaration.line = name.line;
    draft_.names.emplace(name.text, std::move(declaration));
  }

  // Moves the faults of the expressions just read to a list.
  void keep_faults(Checks& checks) {
    Checks found = std::exchange(draft_.operations.checks, {});
    if (&checks == &draft_.system.start.checks) return draft_.require_defined(found);
    for (Check& check : found) {
      check.variables = draft_.system.variables.size();
      checks.push_back(std::move(check));
    }
  }

  void read_constant() {
    const Token& name = new_name();
    cursor_->expect("=");
    const auto replacement = replacements_.constants.find(std::string(name.text));
    Array value;
    if (replacement == replacements_.constants.end()) {
      value = parser(Scope::constants).expression();
    } else {
      while (cursor_->peek().kind != Token::Kind::end) cursor_->take();
      const Source source{fmt::format("--const {}", name.text), replacement->second};
      const auto statements = split_statements(source, draft_.context);
      if (statements.size() != 1) fail("{}: give one value, on one line", source.name);
      Cursor cursor(statements[0]);
      placing_errors(cursor.peek(), [&] {
        value = ExpressionParser(draft_, cursor, Scope::constants, folder_).expression();
      });
      draft_.operations.place = &name;
      cursor.expect(Token::Kind::end, "the end of the value");
    }
    keep_faults(draft_.system.start.checks);
    declare(name, {.kind = Kind::constant, .value = std::move(value)});
  }

  void read_networks() {
    const Token& name = new_name();
    cursor_->expect("=");
    Declaration list{.kind = Kind::network,
                     .network = draft_.system.networks.size(),
                     .is_list = cursor_->accept("[")};
    const auto replacement = replacements_.networks.find(std::string(name.text));
    const bool is_replaced = replacement != replacements_.networks.end();
    if (is_replaced && list.is_list) name.fail("--network replaces a single network, not a list");
    do {
      const Token& file = cursor_->expect(Token::Kind::string, "a file's name in double quotes");
      try {
        draft_.system.files.push_back(is_replaced ? replacement->second
                                                  : file_named(file, folder_).string());
        list.agents.push_back(
            draft_.is_trial
                ? read_agent(draft_.system.files.back(), replacements_.nnet_scaling, draft_.context)
                : given_[loaded_.size()]);
      } catch (const InputError& error) {
        if (is_replaced) throw;
        file.fail(error.what());
      }
      const Agent& agent = list.agents.back();
      if (list.is_list && !agent.memory.empty())
        file.fail("a network that remembers cannot be in a list");
      if (agent.inputs() != list.agents[0].inputs() ||
          agent.numbers().size() != list.agents[0].numbers().size()) {
        file.fail("this network has other numbers of inputs or outputs than the first of its list");
      }
      if (agent.physical)
        open_units_[draft_.system.networks.size()] = {*agent.physical, draft_.system.files.back()};
      loaded_.push_back({agent, draft_.system.networks.size(), file, draft_.system.files.back()});
      draft_.system.networks.push_back(agent.graph);
      draft_.system.signatures.push_back({std::string(name.text), agent.inputs()});
      draft_.system.remembers[std::string(name.text)] = !agent.memory.empty();
    } while (list.is_list && cursor_->accept(",") && !cursor_->peek().is("]"));
    if (list.is_list) cursor_->expect("]");
    declare(name, std::move(list));
  }

  Id add_pick(Op op, Id lower, Id upper, Stage& stage, Variable& variable) {
    const Id pick =
        draft_.composer.add({.op = op, .operands = {lower, upper}, .index = stage.picks.size()});
    stage.picks.push_back(pick);
    variable.picks.push_back(pick);
    return pick;
  }

  // Where there is no whole number in a range, the pick is the one below it.
  Id is_empty(Op op, Id lower, Id upper, Id pick) {
    Composer& composer = draft_.composer;
    if (op == Op::real_choice) return composer.less(upper, lower, true);
    if (const Rational* end = composer.literal(lower)) {
      return composer.less(upper, composer.constant(ceiling_of(*end)), true);
    }
    const Rational* end = composer.literal(upper);
    return composer.less(end != nullptr ? composer.constant(floor_of(*end)) : pick, lower, true);
  }

  Array read_range(Scope scope, Stage& stage, Variable& variable) {
    Composer& composer = draft_.composer;
    Operations& operations = draft_.operations;
    const Token& first = cursor_->peek();
    if (cursor_->accept("{")) {
      const std::vector<Array> members = parser(scope).list("}");
      if (members.empty()) first.fail("this set is empty");
      for (const Array& member : members) variable.members.push_back(member.elements);
      operations.place = &first;
      const Id last = composer.constant(members.size() - 1);
      return operations.select(
          add_pick(Op::integer_choice, composer.constant(0), last, stage, variable), members);
    }
    const Op op = cursor_->accept("integers") ? Op::integer_choice : Op::real_choice;
    Array lower = parser(scope).expression();
    const Token& points = cursor_->expect("..");
    Array upper = parser(scope).expression();
    operations.place = &points;
    Operations::match(lower, upper, "a range");
    for (std::size_t i = 0; i < lower.elements.size(); ++i) {
      const Id pick = add_pick(op, lower.elements[i], upper.elements[i], stage, variable);
      operations.add_fault(is_empty(op, lower.elements[i], upper.elements[i], pick),
                           "this range is empty");
      lower.elements[i] = pick;
    }
    return lower;
  }

  void show(const Token& name, Variable variable, const Array& value) {
    variable.name = name.text;
    variable.is_truth = value.is_truth;
    variable.is_vector = !value.shape.empty();
    variable.values = value.elements;
    draft_.system.variables.push_back(std::move(variable));
  }

  Id as_slot(const Array& array, std::size_t i) {
    return array.is_truth ? draft_.composer.indicator(array.elements[i]) : array.elements[i];
  }

  void read_state() {
    const Token& name = new_name();
    Variable variable;
    Declaration state{.kind = Kind::state, .slot = draft_.system.slots.size()};
    if (cursor_->accept("in")) {
      state.start = read_range(Scope::constants, draft_.system.start, variable);
    } else {
      if (!cursor_->accept("=")) cursor_->fail("`=` or `in`");
      state.start = parser(Scope::constants).expression();
    }
    keep_faults(draft_.system.start.checks);
    if (state.start.is_truth && draft_.moving_names.contains(name.text))
      name.fail("`{}` is a truth value, so it cannot have a `der`", name.text);
    state.value = state.start;
    for (std::size_t i = 0; i < state.start.elements.size(); ++i) {
      const std::string place = state.start.shape.empty() ? "" : fmt::format("[{}]", i);
      const Id slot =
          draft_.add_slot(fmt::format("{}{}", name.text, place), as_slot(state.start, i));
      state.value.elements[i] = state.start.is_truth
                                    ? draft_.composer.less(draft_.composer.constant(0), slot, true)
                                    : slot;
    }
    show(name, std::move(variable), state.value);
    declare(name, std::move(state));
  }

  Id read_truth(Scope scope, std::string_view user, Checks& checks) {
    const Token& first = cursor_->peek();
    const Array condition = parser(scope).expression();
    draft_.operations.place = &first;
    keep_faults(checks);
    return condition.as_truth(user);
  }

  void read_assumption(bool of_start) {
    Checks& checks = of_start ? draft_.system.start.checks : draft_.system.step.checks;
    const Id truth = of_start ? read_truth(Scope::start, "`start`", checks)
                              : read_truth(Scope::step, "`assume`", checks);
    if (draft_.composer.is(truth, true)) return;
    checks.push_back({.kind = Check::Kind::assumption, .condition = truth});
  }

  void read_value(bool is_choice) {
    const Token& name = new_name();
    cursor_->expect(is_choice ? "in" : "=");
    Variable variable{.role = is_choice ? Variable::Role::choice : Variable::Role::let};
    Array value = is_choice ? read_range(Scope::step, draft_.system.step, variable)
                            : parser(Scope::let).expression();
    keep_faults(draft_.system.step.checks);
    show(name, std::move(variable), value);
    declare(name, {.kind = is_choice ? Kind::choice : Kind::let, .value = std::move(value)});
  }

  void read_update(const Token& word) {
    const bool is_rate = word.is("der");
    if (is_rate && !draft_.has_period)
      word.fail("a file with `der` needs a `period`, such as `period 0.1`");
    const Token& name = cursor_->expect(Token::Kind::name, "a state's name");
    Declaration& state = parser(Scope::step).look_up(name);
    if (state.kind != Kind::state) name.fail("`{}` is not a state", name.text);
    if (std::exchange(state.is_updated, true)) {
      name.fail("`{}` already has a `next`{}", name.text,
                draft_.moving_names.contains(name.text) ? " or a `der`" : "");
    }
    cursor_->expect("=");
    const Array value = parser(is_rate ? Scope::flow : Scope::step).expression();
    if (!value.is_like(state.value)) {
      name.fail("`{}` is {}, but its {} is {}", name.text, state.value.type(),
                is_rate ? "derivative" : "next value", value.type());
    }
    keep_faults(is_rate ? draft_.rate_checks : draft_.system.step.late_checks);
    for (std::size_t i = 0; i < value.elements.size(); ++i) {
      const std::size_t slot = state.slot + i;
      (is_rate ? draft_.rates[slot] : draft_.system.step.next[slot]) = as_slot(value, i);
    }
  }

  void read_period(const Token& word) {
    if (draft_.period) word.fail("the file already has a `period`");
    const Token& first = cursor_->peek();
    draft_.period = parser(Scope::constants).bound("`period`");
    Ball length;
    try {
      length = constant_value(draft_.system, *draft_.period, draft_.context);
    } catch (const Undecidable&) {
      first.fail("this period has no value");
    }
    if (length.enclosure().lower <= 1e-100 || length.enclosure().upper >= 1e100)
      first.fail("a period must be positive, between 1e-100 and 1e100");
    draft_.system.period = {length.centre, length.enclosure()};
  }

  // The names of a body are checked here, so that it sees only what is declared above it.
  void read_definition() {
    const Token& name = new_name();
    Definition definition{.is_function = cursor_->accept("(")};
    std::vector<std::string_view>& parameters = definition.parameters;
    while (definition.is_function && !cursor_->accept(")")) {
      const Token& parameter = free_name();
      if (std::ranges::count(parameters, parameter.text) > 0)
        parameter.fail("`{}` is already a parameter", parameter.text);
      parameters.push_back(parameter.text);
      if (!cursor_->peek().is(")") && !cursor_->accept(",")) cursor_->fail("`,` or `)`");
    }
    cursor_->expect("=");
    if (cursor_->peek().kind == Token::Kind::end) cursor_->fail("a value");
    definition.body = cursor_;
    while (cursor_->peek().kind != Token::Kind::end) {
      const Token& token = cursor_->take();
      definition.has_temporal |= ExpressionParser::opens_temporal(token) || token.is("until");
      if (token.kind != Token::Kind::name || draft_.is_reserved(token.text) ||
          std::ranges::count(parameters, token.text) > 0) {
        continue;
      }
      if (token.is(name.text)) token.fail("a `define` cannot use itself");
      definition.has_temporal |= parser(Scope::step).look_up(token).definition.has_temporal;
    }
    if (!definition.is_function) parser(Scope::step).try_out(definition);
    declare(name, {.kind = Kind::definition, .definition = std::move(definition)});
  }

  void read_property() {
    const Token& name = new_name();
    cursor_->expect(":");
    formulas_.emplace_back(&name, parser(Scope::step).property());
    declare(name, {.kind = Kind::property});
  }

  void check_replacements(const std::string& source, std::string_view what, Kind kind,
                          const std::map<std::string, std::string>& replacements) const {
    std::vector<std::string_view> names;
    for (const auto& [name, declaration] : draft_.names) {
      if (declaration.kind == kind) names.emplace_back(name);
    }
    for (const auto& [name, text] : replacements) {
      if (std::ranges::count(names, name) > 0) continue;
      fail("{}: there is no {} `{}` to replace{}", source, what, name, suggestion(name, names));
    }
  }

  std::filesystem::path folder_;
  const Replacements& replacements_;
  std::vector<Agent> given_;
  std::vector<LoadedAgent> loaded_;
  Draft draft_;
  struct OpenUnits {
    PhysicalReading reading;
    std::string file;
  };
  std::map<std::size_t, OpenUnits> open_units_;               // By the network's number.
  std::vector<std::pair<const Token*, Condition>> formulas_;  // With the properties' names.
  std::optional<Cursor> cursor_;
  bool is_first_ = true;
};

}  // namespace

System read_system(std::string text, const std::filesystem::path& file,
                   const Replacements& replacements, Context& context) {
  const Source source{file.string(), std::move(text)};
  try {
    StatementReader trial(file, replacements, {}, context);
    trial.read(source);
    std::optional<std::vector<Agent>> agents = trial.narrow_agents();
    if (!agents) return std::move(trial).finish();
    // The calls and the checks of their domains are made anew, for the smaller graphs.
    StatementReader reader(file, replacements, std::move(*agents), context);
    reader.read(source);
    return std::move(reader).finish();
  } catch (const Unplaced& error) {
    fail("{}: {}", source.name, error.what());
  }
}

std::vector<std::string> list_properties(std::string text, const std::filesystem::path& file,
                                         Context& context) {
  const Source source{file.string(), std::move(text)};
  std::vector<std::string> names;
  for (const std::vector<Token>& tokens : split_statements(source, context)) {
    if (tokens[0].is("property")) names.emplace_back(tokens[1].text);
  }
  return names;
}

const Property& select_property(System& system, const std::string& name,
                                const std::filesystem::path& file) {
  std::vector<std::string_view> names;
  for (const Property& property : system.properties) {
    names.emplace_back(property.name);
    if (property.name != name && (!name.empty() || system.properties.size() > 1)) continue;
    for (const auto& [slot, next] : property.monitor) system.step.next[slot] = next;
    return property;
  }
  if (names.empty()) {
    fail("{}: it has no property, such as `property safe: always x <= 1`", file.string());
  }
  fail("{}: {}; it has {}{}", file.string(),
       name.empty() ? "name one of its properties" : fmt::format("there is no property `{}`", name),
       fmt::join(names, ", "), name.empty() ? "" : suggestion(name, names));
}

}  // namespace provenn::systems
