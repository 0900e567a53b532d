#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bounds/optimiser.hpp"

namespace provenn {

/// A lower bound on the first of the atoms, from an ascent and its check.
inline double certified_bound(const RelaxedNetwork& network, std::span<const std::uint32_t> atoms,
                              std::size_t steps, float rate, Context& context) {
  SharedAscent shared{network, atoms, network.units.size(), 1, context};
  Optimiser optimiser(shared);
  std::vector<float> pis(atoms.size(), -1);
  pis[0] = 1;
  const Ascent::Lane lane{.pis = pis};
  Box known;
  for (const Unit& unit : network.units) known.push_back(unit.bounds);
  double bound = -infinity;
  optimiser.run({&lane, 1}, {steps, rate}, [&](Ascent& ascent, std::size_t first, std::size_t) {
    // Where float32 overflows, the atom ends up with no weight, and the objective is another.
    if (ascent.pi(0, 0) == 1)
      bound = optimiser.certify(ascent, {&lane, 1}, {&first, 1}).bound(0, network.box, known);
  });
  return bound;
}

}  // namespace provenn
