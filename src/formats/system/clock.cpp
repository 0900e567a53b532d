#include "formats/system/clock.hpp"

#include <algorithm>
#include <set>

#include "model/system/ball.hpp"

namespace provenn::systems {
namespace {

// If the clock is only ever compared with constants, the steps after the last of them are alike.
std::optional<std::size_t> clock_limit(const System& system, Id clock) {
  const auto is_comparison = [](Op op) {
    return op == Op::negative || op == Op::nonpositive || op == Op::zero;
  };
  std::set<Id> readings{clock};
  const auto count_readings = [&](const Ids& ids) {
    return std::ranges::count_if(ids, [&](Id id) { return readings.contains(id); });
  };
  Rational latest;
  for (Id id = 0; id < system.expressions.size(); ++id) {
    const Expression& user = system.expressions[id];
    if (is_comparison(user.op) || count_readings(user.operands) == 0) continue;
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

}  // namespace

void define_clock(System& system, Composer& composer) {
  Id& next = system.step.next[system.clock->slot];
  const auto limit = system.clock->limit = clock_limit(system, next);
  next = composer.sum({next, composer.constant(1)}, {1, 1});
  if (limit) next = composer.combine(Op::minimum, next, composer.constant(*limit));
}

}  // namespace provenn::systems
