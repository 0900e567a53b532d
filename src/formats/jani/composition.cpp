#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "formats/jani/assignment_reader.hpp"
#include "formats/jani/parts.hpp"

namespace provenn::jani {
namespace {

class Composer {
 public:
  Composer(Declarations& declarations, Model& model, Context& context)
      : declarations_(declarations),
        reader_(declarations.reader()),
        assignments_(declarations, Moment::transition, context),
        model_(model),
        context_(context) {}

  void run(const Json& system) {
    const std::size_t automata = declarations_.instances().size();
    for (std::size_t i = 0; i < automata; ++i) {
      for (const Json* edge : (*declarations_.instances()[i].automaton)["edges"].elements()) {
        read_edge(*edge, i);
      }
    }
    assignments_.read_passed_values(
        declarations_.unread_assignments(),
        [&](std::uint32_t at) -> Stages& { return model_.destinations[at].stages; });
    model_.resets = assignments_.resets();

    for (std::size_t i = 0; i < automata; ++i) add_sync(std::nullopt, {{i, std::nullopt}});
    for (const Json* vector : system.list("syncs")) read_vector(*vector);
    warn_of_unused_edges();
  }

 private:
  // An element of the system, and the action of some of its edges.
  using Label = std::pair<std::size_t, std::optional<std::size_t>>;

  struct Group {
    std::vector<std::uint32_t> edges;  // Those whose guard is `false` are left out.
    std::vector<const Json*> places;
    bool is_named = false;
    bool is_prepared = false;
  };

  void read_edge(const Json& json, std::size_t automaton) {
    context_.check();
    const Instance& instance = declarations_.instances()[automaton];
    Label label{automaton, std::nullopt};
    if (const Json* action = json.find("action")) label.second = declarations_.action(*action);
    const Integer source = declarations_.location(instance, json["location"]);
    Edge edge{.place = json.place(),
              .guard = equal(variable(instance.location), number(source)),
              .enabled = truth(false),
              .first = static_cast<std::uint32_t>(model_.destinations.size())};
    if (const Json* guard = json.find("guard")) {
      edge.guard = all({edge.guard, reader_.condition((*guard)["exp"], instance.scope)});
    }
    for (const Json* each : json["destinations"].elements()) {
      read_destination(*each, instance, source);
    }
    edge.end = static_cast<std::uint32_t>(model_.destinations.size());
    if (edge.first == edge.end) json.fail("the edge has no destination");

    const auto [entry, is_new] = groups_.try_emplace(label);
    if (is_new) labels_.push_back(label);
    if (!edge.guard.is_false()) {
      entry->second.edges.push_back(static_cast<std::uint32_t>(model_.edges.size()));
      entry->second.places.push_back(&json);
    }
    model_.edges.push_back(std::move(edge));
  }

  void read_destination(const Json& json, const Instance& instance, Integer source) {
    const auto index = static_cast<std::uint32_t>(model_.destinations.size());
    Destination destination{.edge = static_cast<std::uint32_t>(model_.edges.size())};
    if (const Json* probability = json.find("probability")) {
      destination.probability = reader_.numeric((*probability)["exp"], instance.scope);
      checked_undefined(destination.probability, *probability);
    }
    for (const Json* assignment : json.list("assignments")) {
      const Json& name = name_assigned_by(*assignment);
      const Symbol::Role role = instance.scope.find(name).role;
      if (role == Symbol::Role::constant) name.fail("a constant cannot be assigned to");
      if (role == Symbol::Role::transient) {
        declarations_.unread_assignments().push_back({index, assignment, &instance.scope});
      } else {
        assignments_.read(*assignment, instance.scope, destination.stages);
      }
    }
    // No assignment reads a location, so the new one may be written at any level.
    if (const Integer target = declarations_.location(instance, json["location"]);
        target != source) {
      Stages& stages = destination.stages;
      Stage& stage = stages.empty() ? stages.emplace_back() : stages.back();
      stage.writes.push_back({.slot = instance.location, .value = number(target)});
    }
    model_.destinations.push_back(std::move(destination));
  }

  void read_vector(const Json& vector) {
    context_.check();
    const auto names = vector["synchronise"].elements();
    if (names.size() != declarations_.instances().size()) {
      vector.fail("the vector has {} entries, but the system has {} automata", names.size(),
                  declarations_.instances().size());
    }
    std::vector<Label> labels;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (names[i]->type == Json::Type::null) continue;
      labels.emplace_back(i, declarations_.action(*names[i]));
    }
    std::optional<std::size_t> result;
    if (const Json* name = vector.find("result")) result = declarations_.action(*name);
    if (labels.empty()) vector.fail("the vector names no action");
    add_sync(result, labels);
  }

  void add_sync(std::optional<std::size_t> action, const std::vector<Label>& labels) {
    Sync sync{.action = action};
    for (const Label& label : labels) {
      groups_[label].is_named = true;
      sync.edges.push_back(groups_[label].edges);
    }
    if (std::ranges::any_of(sync.edges, [](const auto& edges) { return edges.empty(); })) return;
    const auto may_fire = [&](std::uint32_t edge) {
      return !model_.edges[edge].enabled.is_false();
    };
    bool sync_may_fire = true;
    for (const Label& label : labels) {
      prepare(groups_[label]);
      sync_may_fire &= std::ranges::any_of(groups_[label].edges, may_fire);
    }
    for (const Label& label : labels) {
      const Group& group = groups_[label];
      for (std::size_t i = 0; sync_may_fire && i < group.edges.size(); ++i) {
        if (may_fire(group.edges[i])) require_a_way(model_.edges[group.edges[i]], *group.places[i]);
      }
    }
    model_.syncs.push_back(std::move(sync));
  }

  // Only edges that some vector can fire are prepared. The others are never enabled.
  void prepare(Group& group) {
    if (std::exchange(group.is_prepared, true)) return;
    for (std::size_t i = 0; i < group.edges.size(); ++i) {
      context_.check();
      Edge& edge = model_.edges[group.edges[i]];
      const Ranges& domain = declarations_.domain();
      const Expression meaningless = checked_undefined(edge.guard, *group.places[i]);
      edge.undefined = simplify(meaningless, domain);
      edge.enabled = simplify(all({!model_.ill_formed, !meaningless, edge.guard}), domain);
    }
  }

  void require_a_way(const Edge& edge, const Json& place) const {
    for (std::uint32_t i = edge.first; i < edge.end; ++i) {
      if (model_.destinations[i].probability.constant() != Rational(0)) return;
    }
    place.fail("every destination has the probability 0");
  }

  void warn_of_unused_edges() const {
    for (const auto& [automaton, action] : labels_) {
      if (!action || groups_.at({automaton, action}).is_named) continue;
      context_.check();
      context_.warn(fmt::format(
          "{}: no sync vector names the action `{}` of `{}`, so its edges never fire",
          model_.source, model_.actions[*action], declarations_.instances()[automaton].name));
    }
  }

  Declarations& declarations_;
  ExpressionReader& reader_;
  AssignmentReader assignments_;
  Model& model_;
  Context& context_;
  std::map<Label, Group> groups_;
  std::vector<Label> labels_;  // Those that some edge has, in the order of the file.
};

}  // namespace

void compose(const Json& system, Declarations& declarations, Model& model, Context& context) {
  Composer(declarations, model, context).run(system);
}

}  // namespace provenn::jani
