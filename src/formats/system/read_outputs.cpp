#include "formats/system/read_outputs.hpp"

namespace provenn::systems {

std::vector<std::set<std::size_t>> read_outputs(const System& system) {
  std::vector<bool> is_read(system.expressions.size());
  const auto read = [&](const Ids& ids) {
    for (const Id id : ids) is_read[id] = true;
  };
  const auto read_checks = [&](const Checks& checks) {
    for (const Check& check : checks) is_read[check.condition] = true;
  };
  for (const Stage* stage : {&system.start, &system.step}) {
    read(stage->picks);
    read(stage->next);
    read_checks(stage->checks);
    read_checks(stage->late_checks);
  }
  for (const Variable& variable : system.variables) {
    read(variable.values);
    for (const Ids& member : variable.members) read(member);
  }
  for (const Property& property : system.properties) {
    for (const Property::Update& update : property.monitor) read({update.next});
    for (const Condition* condition : property.conditions()) {
      read({condition->truth});
      read_checks(condition->checks);
    }
  }

  std::vector<std::set<std::size_t>> outputs(system.networks.size());
  for (std::size_t id = is_read.size(); id-- > 0;) {
    if (!is_read[id]) continue;
    const Expression& expression = system.expressions[id];
    read(expression.operands);
    if (expression.op != Op::output) continue;
    outputs[system.expressions[expression.operands.front()].index].insert(expression.index);
  }
  return outputs;
}

std::set<std::size_t> read_parts(const Agent& agent, const std::set<std::size_t>& outputs) {
  std::set<std::size_t> parts;
  std::size_t place = 0;
  for (std::size_t part = 0; part < agent.parts.size(); ++part) {
    for (const auto& [kind, first, count] : agent.parts[part].numbers) {
      const bool is_read = kind == Agent::Number::Kind::absent
                               ? outputs.contains(agent.outputs() + place)
                               : outputs.lower_bound(first) != outputs.lower_bound(first + count);
      if (is_read) parts.insert(part);
      ++place;
    }
  }
  return parts;
}

}  // namespace provenn::systems
