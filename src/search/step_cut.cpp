#include "search/step_cut.hpp"

#include <cmath>
#include <utility>

#include "model/staircases.hpp"

namespace provenn {

std::optional<std::array<StepCut, 2>> StepCutter::choose(const Skeleton& skeleton,
                                                         std::span<const double> coefficients) {
  const auto weight = [&](std::size_t unit) {
    return std::abs(coefficients[skeleton.inputs() + unit]);
  };
  std::uint32_t open = 0;
  std::uint32_t costliest = 0;
  bool is_read_by_curve = false;
  for (std::uint32_t index = 0; index < skeleton.units().size(); ++index) {
    const Unit& unit = skeleton.units()[index];
    if (unit.function == nullptr) continue;
    is_read_by_curve |= open > 0 && !is_staircase(unit.function);
    if (unit.function != &functions::step || level_on(functions::step, unit.bounds)) continue;
    if (open++ == 0 || weight(index) > weight(costliest)) costliest = index;
  }
  idle_halvings_ = open < std::exchange(open_steps_, open) ? 0 : idle_halvings_ + 1;
  if (!is_read_by_curve || idle_halvings_ <= skeleton.inputs()) return std::nullopt;
  const auto cut = cut_at_jump(functions::step, skeleton.units()[costliest].bounds, 0);
  if (!cut) return std::nullopt;
  --open_steps_;  // No halving has settled this one, so the others follow at once.
  return std::array{StepCut{costliest, cut->below}, StepCut{costliest, cut->above}};
}

}  // namespace provenn
