#include "bounds/optimised_bounds.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include "base/parameters.hpp"
#include "base/team.hpp"
#include "bounds/optimiser.hpp"

namespace provenn {

// On the processor each thread optimises a few lanes and checks them. A GPU is fastest with all the
// lanes at once, so there one thread feeds it, and the threads share only the checks.
Box optimise_bounds(const Skeleton& skeleton, std::span<const std::size_t> units,
                    std::span<const std::uint32_t> assumed, std::size_t steps, std::size_t threads,
                    Context& context, const CheckedBounds& on_checked) {
  constexpr std::size_t at_once = RelaxedNetwork::lanes;
  Box found(units.size());
  if (units.empty()) return found;
  Box known;
  for (const Unit& unit : skeleton.units()) known.push_back(unit.bounds);
  const std::vector<float> pis(assumed.size(), context.parameters().tighten_first_pi);
  std::vector<Ascent::Lane> lanes;
  for (const std::size_t unit : units) {
    for (const float sign : {1.0F, -1.0F})
      lanes.push_back({.pis = pis, .unit = static_cast<std::uint32_t>(unit), .sign = sign});
  }

  const double coming = skeleton.pass_work() * static_cast<double>(steps * lanes.size()) /
                        static_cast<double>(threads);
  const bool on_gpu = device::Gpu::of(context).takes(skeleton.pass_work(), coming);
  const auto network = relax_skeleton(skeleton);
  SharedAscent shared{*network, assumed, assumed.empty() ? units.back() + 1 : known.size(),
                      on_gpu ? 1 : threads, context};
  std::deque<Optimiser> optimisers;
  while (optimisers.size() < threads) optimisers.emplace_back(shared);

  const auto certify = [&](const Ascent& ascent, std::span<const Ascent::Lane> own,
                           std::size_t first, std::size_t member) {
    context.check();
    std::vector<std::size_t> chosen(std::min(at_once, own.size() - first));
    std::iota(chosen.begin(), chosen.end(), first);
    const Lagrangian& check = optimisers[member].certify(ascent, own, chosen);
    for (std::size_t k = 0; k < chosen.size(); k += 2) {
      const std::size_t index = (&own[first + k] - lanes.data()) / 2;
      found[index] = {check.bound(k, skeleton.box(), known),
                      -check.bound(k + 1, skeleton.box(), known)};
      if (on_checked) on_checked(units[index], found[index], check, k, member);
    }
  };
  const std::size_t share = on_gpu ? lanes.size() : at_once;
  const auto optimise = [&](std::size_t batch, std::size_t feeder) {
    const auto rest = std::span(lanes).subspan(batch * share);
    const auto some = rest.first(std::min(share, rest.size()));
    const auto read = [&](Ascent& ascent, std::size_t first, std::size_t count) {
      for_each_index(on_gpu ? threads : 1, device::parts_of(count, at_once),
                     [&](std::size_t part, std::size_t member) {
                       certify(ascent, some.subspan(first, count), part * at_once, feeder + member);
                     });
    };
    optimisers[feeder].run(some, {.steps = steps, .rate = 0.5F}, read);
  };
  for_each_index(threads, device::parts_of(lanes.size(), share), optimise);
  return found;
}

}  // namespace provenn
