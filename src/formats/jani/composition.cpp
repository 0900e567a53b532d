#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "formats/jani/parts.hpp"

namespace provenn::jani {
namespace {

constexpr std::size_t most_outcomes = 2'000'000;

// Lower levels are carried out first. A cell of an array is written only where its index is met.
struct Write {
  Integer level = 0;
  Slot slot = 0;
  Expression where{};
  Expression value{};
};

struct Destination {
  Expression probability = number(1);
  std::vector<Write> writes{};
  std::vector<std::pair<Integer, Expression>> undefined{};  // Each goes with its level.
  std::vector<const Json*> unread{};                        // Assignments to transient variables.
};

Integer level_of(const Json& assignment) {
  const Json* index = assignment.find("index");
  return index != nullptr ? index->integer() : 0;
}

const Json& name_assigned_by(const Json& assignment) {
  const Json* name = &assignment["ref"];
  while (name->op() == "aa") name = &(*name)["exp"];
  return *name;
}

struct Edge {
  const Json* json = nullptr;
  std::string place{};
  std::optional<std::size_t> action{};
  Expression guard{};
  std::vector<Destination> destinations{};
};

Edge together(const Edge& first, const Edge& second, Context& context) {
  Edge both{.json = second.json,
            .place = first.place.empty() ? second.place : first.place + " with " + second.place,
            .guard = all({first.guard, second.guard})};
  for (const Destination& one : first.destinations) {
    for (const Destination& other : second.destinations) {
      context.check();
      Destination& joint = both.destinations.emplace_back(one);
      joint.probability = one.probability * other.probability;
      std::ranges::copy(other.writes, std::back_inserter(joint.writes));
      std::ranges::copy(other.undefined, std::back_inserter(joint.undefined));
    }
  }
  return both;
}

class Composer {
 public:
  Composer(Declarations& declarations, Model& model, Context& context)
      : declarations_(declarations),
        reader_(declarations.reader()),
        model_(model),
        domain_(declarations.domain()),
        context_(context) {}

  void run(const Json& system) {
    for (const Instance& instance : declarations_.instances()) {
      edges_.emplace_back();
      for (const Json* edge : (*instance.automaton)["edges"].elements()) {
        edges_.back().push_back(read_edge(*edge, instance));
      }
    }
    read_passed_values();
    for (const std::vector<Edge>& edges : edges_) {
      for (const Edge& edge : edges) {
        if (!edge.action) add_operator(edge, std::nullopt);
      }
    }
    for (const Json* vector : system.list("syncs")) read_vector(*vector);
    warn_of_unused_edges();
  }

 private:
  Edge read_edge(const Json& json, const Instance& instance) {
    context_.check();
    Edge edge{.json = &json, .place = json.place()};
    if (const Json* action = json.find("action")) edge.action = declarations_.action(*action);
    const Integer source = declarations_.location(instance, json["location"]);
    edge.guard = equal(variable(instance.location), number(source));
    if (const Json* guard = json.find("guard")) {
      edge.guard = all({edge.guard, reader_.condition((*guard)["exp"], instance.scope)});
    }
    for (const Json* each : json["destinations"].elements()) {
      Destination& destination = edge.destinations.emplace_back();
      if (const Json* probability = each->find("probability")) {
        destination.probability = reader_.numeric((*probability)["exp"], instance.scope);
      }
      for (const Json* assignment : each->list("assignments")) {
        const Json& name = name_assigned_by(*assignment);
        const Symbol::Role role = instance.scope.find(name).role;
        if (role == Symbol::Role::constant) name.fail("a constant cannot be assigned to");
        if (role == Symbol::Role::transient) {
          destination.unread.push_back(assignment);
        } else {
          read_assignment(*assignment, instance.scope, destination);
        }
      }
      const Integer target = declarations_.location(instance, (*each)["location"]);
      if (target == source) continue;
      destination.writes.push_back(
          {.level = unbounded, .slot = instance.location, .value = number(target)});
    }
    if (edge.destinations.empty()) json.fail("the edge has no destination");
    return edge;
  }

  // A transient variable is no part of the next state, so an assignment to one matters only if an
  // assignment of a later level reads it. The others carry rewards, and stay unread.
  void read_passed_values() {
    for (bool has_read = !last_transient_read_.empty(); std::exchange(has_read, false);) {
      for (std::size_t i = 0; i < edges_.size(); ++i) {
        for (Edge& edge : edges_[i]) {
          for (Destination& destination : edge.destinations) {
            has_read |= read_passed_values(declarations_.instances()[i].scope, destination);
          }
        }
      }
    }
    for (const Transient& transient : declarations_.transients()) {
      if (!last_transient_read_.contains(transient.symbol)) continue;
      std::ranges::copy(transient.resets, std::back_inserter(resets_));
    }
  }

  bool read_passed_values(const Scope& scope, Destination& destination) {
    context_.check();
    const std::size_t before = destination.unread.size();
    for (const Json* assignment : std::exchange(destination.unread, {})) {
      const Symbol* symbol = &scope.find(name_assigned_by(*assignment));
      const auto read = last_transient_read_.find(symbol);
      if (read == last_transient_read_.end() || read->second <= level_of(*assignment)) {
        destination.unread.push_back(assignment);
        continue;
      }
      if (std::ranges::find(declarations_.transients(), symbol, &Transient::symbol)
              ->resets.empty()) {
        assignment->unsupported("passing a value in a transient variable of the type `real`");
      }
      read_assignment(*assignment, scope, destination);
    }
    return destination.unread.size() < before;
  }

  void read_assignment(const Json& json, const Scope& scope, Destination& destination) {
    const Integer level = level_of(json);
    std::vector<const Json*> accesses;
    for (const Json* at = &json["ref"]; at->op() == "aa"; at = &(*at)["exp"]) {
      accesses.push_back(at);
    }
    const Symbol& symbol = scope.find(name_assigned_by(json));
    const bool is_transient = symbol.role == Symbol::Role::transient;

    reader_.set_moment(Moment::transition);
    std::vector<std::pair<Expression, const Meaning*>> targets{
        {truth(true), is_transient ? &symbol.in_transition : &symbol.meaning}};
    for (; !accesses.empty(); accesses.pop_back()) {
      const Expression at = reader_.integral((*accesses.back())["index"], scope);
      Expressions outside{undefined(at)};
      for (const auto& [where, array] : std::exchange(targets, {})) {
        if (!array->is_array()) accesses.back()->fail("expected an array");
        outside.push_back(all({where, !within(at, {0, std::ssize(array->cells) - 1})}));
        for (Integer i = 0; i < std::ssize(array->cells); ++i) {
          context_.check();
          const Expression there = all({where, equal(at, number(i))});
          if (!there.is_false()) targets.emplace_back(there, &array->cells[i]);
        }
      }
      destination.undefined.emplace_back(level, any(std::move(outside)));
    }

    const Meaning assigned = reader_.read(json["value"], scope);
    for (const auto& [where, target] : targets) {
      for (const auto& [cell, value] : pair_up(*target, assigned, json)) {
        context_.check();
        const Expression whole = floor(as_number(value));
        destination.writes.push_back({level, slot_of(cell), where, whole});
        const Expression fractional = value->integral ? truth(false) : less(whole, value);
        destination.undefined.emplace_back(level, any({undefined(value), fractional}));
      }
    }
    for (const Symbol* read : reader_.take_transients_read()) {
      Integer& last = last_transient_read_.try_emplace(read, level).first->second;
      last = std::max(last, level);
    }
    reader_.set_moment(Moment::state);
  }

  void read_vector(const Json& vector) {
    const auto names = vector["synchronise"].elements();
    if (names.size() != edges_.size()) {
      vector.fail("the vector has {} entries, but the system has {} automata", names.size(),
                  edges_.size());
    }
    std::vector<Edge> joint{{.destinations = {Destination{}}}};
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (names[i]->type == Json::Type::null) continue;
      const std::size_t action = declarations_.action(*names[i]);
      synchronised_.emplace(i, action);
      std::size_t outcomes = outcomes_;
      for (const Edge& before : std::exchange(joint, {})) {
        context_.check();
        for (const Edge& edge : edges_[i]) {
          if (edge.action != action || edge.guard.is_false()) continue;
          outcomes += before.destinations.size() * edge.destinations.size();
          if (outcomes > most_outcomes) vector.unsupported("a product of over two million edges");
          joint.push_back(together(before, edge, context_));
        }
      }
    }
    std::optional<std::size_t> result;
    if (const Json* name = vector.find("result")) result = declarations_.action(*name);
    for (const Edge& edge : joint) {
      if (edge.json == nullptr) vector.fail("the vector names no action");
      add_operator(edge, result);
    }
  }

  void add_operator(const Edge& edge, std::optional<std::size_t> action) {
    context_.check();
    const Expression meaningless = checked_undefined(edge.guard, *edge.json);
    model_.require_defined(edge.guard, edge.place);
    const Expression enabled = all({!model_.ill_formed, !meaningless, edge.guard});
    Operator added{.action = action, .guard = simplify(enabled, domain_), .place = edge.place};
    if (added.guard.is_false()) return;
    for (const Destination& destination : edge.destinations) {
      Outcome outcome = carry_out(destination, *edge.json);
      if (!outcome.possible.is_false()) added.outcomes.push_back(std::move(outcome));
    }
    if (added.outcomes.empty()) edge.json->fail("every destination has the probability 0");
    // Where the probabilities depend on the state and all are 0, taking the edge is an error.
    Expressions impossible;
    for (const Outcome& outcome : added.outcomes) impossible.push_back(!outcome.possible);
    if (const Expression none = simplify(all(std::move(impossible)), domain_); !none.is_false()) {
      Outcome& first = added.outcomes.front();
      first.possible = any({first.possible, none});
      first.undefined = any({first.undefined, none});
    }
    outcomes_ += added.outcomes.size();
    model_.operators.push_back(std::move(added));
  }

  // Each level reads what the levels before it wrote, so those are substituted into it. Before the
  // first, the transient variables are reset to their initial values.
  Outcome carry_out(const Destination& destination, const Json& place) const {
    context_.check();
    const Expression& probability = destination.probability;
    Outcome outcome{.probability = probability,
                    .possible = any({undefined(probability), !equal(probability, number(0))})};
    Expressions causes{undefined(probability), less(probability, number(0))};
    std::set<Integer> levels;
    for (const Write& write : destination.writes) levels.insert(write.level);
    for (const auto& [level, where] : destination.undefined) levels.insert(level);

    std::vector<Assignment>& done = outcome.assignments = resets_;
    for (const Integer level : levels) {
      const std::vector<Assignment> before = done;
      for (const auto& [its_level, where] : destination.undefined) {
        context_.check();
        if (its_level == level) causes.push_back(substitute(where, before));
      }
      std::map<Slot, Expression> written;
      for (const Write& write : destination.writes) {
        if (write.level != level) continue;
        context_.check();
        const Expression where = substitute(write.where, before);
        const Expression value = substitute(write.value, before);
        auto target = std::ranges::find(done, write.slot, &Assignment::slot);
        if (target == done.end()) target = done.insert(target, {write.slot, variable(write.slot)});
        Expression& already = written.try_emplace(write.slot, truth(false)).first->second;
        if (!already.is_false()) {
          causes.push_back(all({already, where, !equal(value, target->value)}));
        }
        already = any({already, where});
        target->value = if_then_else(where, value, target->value);
        check_size(target->value, place);
      }
      // What a later level overwrites must have been within its bounds too.
      for (const auto& [slot, value] : before) {
        if (written.contains(slot)) causes.push_back(!within(value, domain_[slot]));
      }
    }
    // The transient variables end with the transition, so their bounds are checked here.
    const auto transients = std::span(done).first(resets_.size());
    for (const auto& [slot, value] : transients) causes.push_back(!within(value, domain_[slot]));
    done.erase(done.begin(), done.begin() + std::ssize(transients));

    const Expression meaningless = any(std::move(causes));
    check_cost(meaningless, place);
    outcome.undefined = simplify(meaningless, domain_);
    return outcome;
  }

  void warn_of_unused_edges() const {
    for (std::size_t i = 0; i < edges_.size(); ++i) {
      for (const Edge& edge : edges_[i]) {
        if (!edge.action || synchronised_.contains({i, *edge.action})) continue;
        context_.check();
        context_.warn(fmt::format(
            "{}: no sync vector names the action `{}` of `{}`, so its edges "
            "never fire",
            model_.source, model_.actions[*edge.action], declarations_.instances()[i].name));
      }
    }
  }

  Declarations& declarations_;
  ExpressionReader& reader_;
  Model& model_;
  const Ranges& domain_;
  Context& context_;
  std::vector<std::vector<Edge>> edges_;  // Each instance has its own.
  std::set<std::pair<std::size_t, std::size_t>> synchronised_;
  std::size_t outcomes_ = 0;
  std::map<const Symbol*, Integer> last_transient_read_;  // The last level that reads each.
  std::vector<Assignment> resets_;  // These reset the transient variables that are read.
};

}  // namespace

void compose(const Json& system, Declarations& declarations, Model& model, Context& context) {
  Composer(declarations, model, context).run(system);
}

}  // namespace provenn::jani
