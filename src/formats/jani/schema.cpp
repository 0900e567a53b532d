#include "formats/jani/schema.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "formats/spelling.hpp"

namespace provenn::jani {
namespace {

struct Key {
  std::string_view name;
  Part part = Part::plain;
  std::string_view unsupported{};  // If its meaning is not implemented, that meaning in words.
};

using Keys = std::vector<Key>;
using KeysByName = std::map<std::string_view, Keys>;
using Words = std::vector<std::string_view>;

Key refused(std::string_view name, std::string_view meaning) {
  return {name, Part::anything, meaning};
}

// The keys that start with `x-` are those with which Momba signs its files.
const Keys& keys_of(Part part) {
  using enum Part;
  static const std::map<Part, Keys> table{
      {model,
       {{"jani-version"},
        {"name"},
        {"metadata", anything},
        {"type"},
        {"features", feature},
        {"actions", action},
        {"constants", constant},
        {"variables", variable},
        {"functions", function},
        {"restrict-initial", wrapped_expression},
        {"properties", property},
        {"automata", automaton},
        {"system", system},
        refused("datatypes", "a datatype"),
        refused("plugins", "code outside the model"),
        {"x-generator"},
        {"x-momba-release"},
        {"x-momba-metadata", anything},
        {"x-momba-anonymous"}}},
      {property_file,
       {{"jani-version"},
        {"name"},
        {"metadata", anything},
        {"features", feature},
        {"properties", property},
        refused("labels", "a label for a part of a property")}},
      {interface,
       {{"file"},
        {"input", input},
        {"elements"},
        {"output"},
        {"filter"},
        {"torch-file"},
        {"metadata", anything}}},
      {objective,
       {{"op"},
        {"goal", states},
        {"goal-potential", expression},
        {"goal-reward", expression},
        {"step-reward", expression},
        {"accumulate"}}},
      {action, {{"name"}}},
      {constant, {{"name"}, {"type", type}, {"value", expression}}},
      {variable, {{"name"}, {"type", type}, {"transient"}, {"initial-value", expression}}},
      {function, {{"name"}, {"type", type}, {"parameters", parameter}, {"body", expression}}},
      {parameter, {{"name"}, {"type", type}}},
      {wrapped_expression, {{"exp", expression}}},
      {automaton,
       {{"name"},
        {"variables", variable},
        {"functions", function},
        {"restrict-initial", wrapped_expression},
        {"locations", location},
        {"initial-locations"},
        {"edges", edge},
        {"x-momba-anonymous"}}},
      {location,
       {{"name"},
        {"transient-values", transient_value},
        refused("time-progress", "time progress"),
        {"x-momba-anonymous"}}},
      {transient_value, {{"ref", expression}, {"value", expression}}},
      {edge,
       {{"location"},
        {"action"},
        {"guard", wrapped_expression},
        {"destinations", destination},
        refused("rate", "a rate"),
        refused("priority", "a priority")}},
      {destination,
       {{"location"}, {"probability", wrapped_expression}, {"assignments", assignment}}},
      {assignment,
       {{"ref", expression},
        {"value", expression},
        {"index"},
        refused("lower-bound", "an assignment of any value in a range"),
        refused("upper-bound", "an assignment of any value in a range")}},
      {system, {{"elements", element}, {"syncs", sync}}},
      {element, {{"automaton"}, refused("input-enable", "input-enabling")}},
      {sync, {{"synchronise"}, {"result"}}},
      {property, {{"name"}, {"expression", anything}}},
      {interval,
       {{"lower", expression}, {"lower-exclusive"}, {"upper", expression}, {"upper-exclusive"}}},
      {reward_bound, {{"exp", expression}, {"accumulate"}, {"bounds", interval}}},
      {reward_instant, {{"exp", expression}, {"accumulate"}, {"instant", expression}}},
      {state, {{"variables", state_value}, {"locations", state_location}}},
      {state_value, {{"var"}, {"value", expression}}},
      {state_location, {{"automaton"}, {"index"}, {"location"}}},
      {input,
       {{"name"},
        {"automaton", input_owner},
        {"index"},
        {"one-hot", input},
        {"values", expression}}},
      {input_owner, {{"name"}, {"index"}}}};
  return table.at(part);
}

const KeysByName& keys_by_kind_of_type() {
  using enum Part;
  static const KeysByName table{
      {"bounded",
       {{"kind"}, {"base", type}, {"lower-bound", expression}, {"upper-bound", expression}}},
      {"array", {{"kind"}, {"base", type}}},
      {"option", {{"kind"}, {"base", type}}},
      {"datatype", {{"kind"}, {"ref"}}}};
  return table;
}

// Some of these operators are not implemented. The readers refuse them wherever an answer depends
// on their value, so a reward that is not asked for may use `log`.
KeysByName list_operators() {
  using enum Part;
  KeysByName table;
  const auto add = [&](const Words& names, Keys keys) {
    keys.push_back({"op"});
    for (const std::string_view name : names) table.emplace(name, keys);
  };
  const Key exp{"exp", expression};
  const Key left{"left", expression};
  const Key right{"right", expression};
  const Key steps{"step-bounds", interval};
  const Key time{"time-bounds", interval};
  const Key rewards{"reward-bounds", reward_bound};

  add({"∨", "∧", "⇒", "=", "≠", "<", "≤", ">", "≥"}, {left, right});
  add({"+", "-", "*", "/", "%", "pow", "log", "min", "max"}, {left, right});
  add({"¬", "floor", "ceil", "abs", "sgn", "trc"}, {exp});
  add({"sin", "cos", "tan", "cot", "sec", "csc"}, {exp});
  add({"asin", "acos", "atan", "acot", "asec", "acsc"}, {exp});
  add({"sinh", "cosh", "tanh", "coth", "sech", "csch"}, {exp});
  add({"asinh", "acosh", "atanh", "acoth", "asech", "acsch"}, {exp});
  add({"ite"}, {{"if", expression}, {"then", expression}, {"else", expression}});
  add({"aa"}, {exp, {"index", expression}});
  add({"av"}, {{"elements", expression}});
  add({"ac"}, {{"var"}, {"length", expression}, exp});
  add({"call"}, {{"function"}, {"args", expression}});
  add({"nondet"}, {{"var"}, exp});
  add({"der"}, {{"var"}});

  add({"filter"}, {{"fun"}, {"values", expression}, {"states", expression}});
  add({"initial", "deadlock", "timelock"}, {});
  add({"Pmin", "Pmax", "∀", "∃"}, {exp});
  add({"U", "W", "R"}, {left, right, steps, time, rewards});
  add({"F", "G"}, {exp, steps, time, rewards});
  add({"Smin", "Smax"}, {exp, {"accumulate"}});
  add({"Emin", "Emax"}, {exp,
                         {"accumulate"},
                         {"reach", expression},
                         {"step-instant", expression},
                         {"time-instant", expression},
                         {"reward-instants", reward_instant}});

  // These are PlaJA's.
  add({"PA"}, {{"start", states},
               {"reach", states},
               {"objective", objective},
               {"predicates", states},
               {"file"}});
  add({"state-condition"}, {exp, {"locations", state_location}});
  add({"states-values"}, {{"values", state}});
  add({"let"}, {{"variables", variable}, {"expression", expression}});
  return table;
}

[[noreturn]] void refuse_unknown(const Json& place, std::string_view what, std::string_view word,
                                 const Words& known) {
  constexpr std::size_t most_listed = 20;
  std::string hint = suggestion(word, known);
  if (hint.empty() && known.size() <= most_listed) {
    Words listed = known;
    std::erase_if(listed, [](std::string_view each) { return each.starts_with("x-"); });
    hint = fmt::format("; expected one of `{}`", fmt::join(listed, "`, `"));
  }
  place.fail("unknown {} `{}`{}", what, word, hint);
}

void require_one_of(const Json& word, std::string_view what, const Words& known) {
  if (std::ranges::count(known, word.string()) == 0) refuse_unknown(word, what, word.text, known);
}

// For an object whose other keys depend on the value of one key, its tag. If the tag is missing, it
// may be the key that is misspelt.
const Keys& keys_by_tag(const Json& object, std::string_view tag, std::string_view what,
                        const KeysByName& table) {
  if (object.find(tag) == nullptr) {
    for (const Json* member : object.children) {
      const auto has_key = [&](const auto& entry) {
        return std::ranges::count(entry.second, member->key, &Key::name) > 0;
      };
      if (std::ranges::any_of(table, has_key)) continue;
      const std::string hint = suggestion(member->key, {tag});
      if (!hint.empty()) object.fail("unknown key `{}`{}", member->key, hint);
    }
  }
  const Json& name = object[tag];
  if (const auto found = table.find(name.string()); found != table.end()) return found->second;
  Words known;
  for (const auto& [each, keys] : table) known.push_back(each);
  refuse_unknown(name, what, name.text, known);
}

const Keys& keys_of(const Json& object, Part part) {
  static const KeysByName operators = list_operators();
  static const Keys reference{{"file"}};
  static const Keys irrational{{"constant"}};
  static const Keys sample{{"distribution"}, {"args", Part::expression}};

  if (part == Part::type) return keys_by_tag(object, "kind", "type", keys_by_kind_of_type());
  const auto is_like_file = [](const Json* member) {
    return !suggestion(member->key, {"file"}).empty();
  };
  const bool may_refer = part == Part::states || part == Part::objective;
  if (may_refer && object.find("op") == nullptr &&
      std::ranges::any_of(object.children, is_like_file)) {
    return reference;
  }
  if (part == Part::input && object.find("op") != nullptr) part = Part::expression;
  if (part != Part::expression && part != Part::states) return keys_of(part);
  if (object.find("op") == nullptr) {
    if (object.find("constant") != nullptr) return irrational;
    if (object.find("distribution") != nullptr) return sample;
  }
  return keys_by_tag(object, "op", "operator", operators);
}

// A model may declare a feature that is not implemented. What uses the feature is refused.
void check_word(const Json& json, Part part) {
  if (part == Part::type) {
    require_one_of(json, "type", {"bool", "int", "real", "clock", "continuous"});
  } else if (part == Part::feature) {
    require_one_of(json, "feature",
                   {"arrays", "cvar-properties", "datatypes", "derived-operators",
                    "edge-priorities", "functions", "hyperbolic-functions", "named-expressions",
                    "nondet-selection", "quantile-properties", "state-exit-rewards",
                    "tradeoff-properties", "trigonometric-functions"});
  }
}

// The part that a member of an object stands for. Any object may have a comment.
Part part_of(const Json& member, const Keys& keys) {
  if (member.key == "comment") return Part::anything;
  const auto key = std::ranges::find(keys, member.key, &Key::name);
  if (key == keys.end()) {
    Words known;
    for (const Key& each : keys) known.push_back(each.name);
    known.emplace_back("comment");
    refuse_unknown(*member.parent, "key", member.key, known);
  }
  const bool says_nothing = member.type == Json::Type::null ||
                            (member.type == Json::Type::array && member.children.empty());
  if (!key->unsupported.empty() && !says_nothing) member.unsupported(key->unsupported);
  return key->part;
}

}  // namespace

// Chains of operators may be of any depth, so this does not recurse.
void check_schema(const Json& json, Part part, Context& context) {
  std::vector<std::pair<const Json*, Part>> pending{{&json, part}};
  for (std::size_t count = 1; !pending.empty(); ++count) {
    if (count % 4096 == 0) context.check();
    const auto [value, its_part] = pending.back();
    pending.pop_back();
    if (its_part == Part::anything || value->type == Json::Type::null) continue;
    if (value->type == Json::Type::array) {
      for (const Json* each : std::views::reverse(value->children)) {
        pending.emplace_back(each, its_part);
      }
    } else if (value->type != Json::Type::object) {
      check_word(*value, its_part);
    } else if (its_part == Part::plain || its_part == Part::feature) {
      value->fail("expected no object here");
    } else {
      const Keys& keys = keys_of(*value, its_part);
      for (const Json* member : std::views::reverse(value->children)) {
        pending.emplace_back(member, part_of(*member, keys));
      }
    }
  }
}

}  // namespace provenn::jani
