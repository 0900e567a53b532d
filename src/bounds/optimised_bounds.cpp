#include "bounds/optimised_bounds.hpp"

#include <array>

namespace provenn {

void OptimisedBounds::enclose(const RelaxedNetwork& network, std::span<const std::size_t> units,
                              std::span<const Interval> known, std::size_t steps,
                              std::span<Interval> found, Context& context) {
  const std::size_t used = 2 * units.size();
  const auto products = network.products();
  ascent_.start(*products, used, {}, units.back() + 1);
  std::array<std::size_t, AlphaBetaCrown::lanes> lanes{};
  for (std::size_t lane = 0; lane < used; ++lane) {
    lanes[lane] = lane;
    ascent_.set_objective(lane, units[lane / 2], lane % 2 == 0 ? 1 : -1);
  }
  ascent_.run({.steps = steps, .rate = 0.5F}, context);
  ascent_.propose(std::span(lanes).first(used), check_);
  const auto box = network.box;
  for (std::size_t i = 0; i < units.size(); ++i) {
    found[i] = {check_.bound(2 * i, box, known), -check_.bound(2 * i + 1, box, known)};
  }
}

}  // namespace provenn
