#include "merging/first_abstraction.hpp"

#include <algorithm>

#include "base/parameters.hpp"

namespace provenn {
namespace {

std::vector<MergedNetwork::Pair> next_pairs(const MergedNetwork& network, Context& context) {
  return network.best_pairs(1 + network.neurons() / context.parameters().merging_neurons_per_pair,
                            context);
}

// Elboher et al.: merge until one of a fixed set of points violates the merged network.
void abstract_by_indicators(MergedNetwork& network, PgdTest& test, Context& context) {
  const std::vector<Point> indicators = test.uniform_samples();
  for (auto pairs = next_pairs(network, context); !pairs.empty();
       pairs = next_pairs(network, context)) {
    for (const MergedNetwork::Pair& pair : pairs) {
      if (test.violation_among(network, indicators)) return;
      network.merge(pair);
    }
  }
}

// CLEVEREST's Algorithm 3: the points are those of an attack on each network along the way, and
// the first merge that admits a violation is undone. Only the latest attacks' points are kept,
// since all of them would make the cost grow with the square of the merges.
void abstract_by_attacks(MergedNetwork& network, PgdTest& test, Context& context) {
  const std::size_t attacks_kept = context.parameters().merging_attacks_kept;
  PgdTest::Outcome attack = test.run(network);
  if (attack.violation) return;
  std::vector<Point> samples = attack.samples;
  for (auto pairs = next_pairs(network, context); !pairs.empty();
       pairs = next_pairs(network, context)) {
    for (const MergedNetwork::Pair& pair : pairs) {
      MergedNetwork coarser = network;
      coarser.merge(pair);
      if (test.violation_among(coarser, samples)) return;
      attack = test.run(coarser);
      if (attack.violation) return;
      samples.insert(samples.begin(), attack.samples.begin(), attack.samples.end());
      samples.resize(std::min(samples.size(), attacks_kept * attack.samples.size()));
      network = std::move(coarser);
    }
  }
}

}  // namespace

void abstract(MergedNetwork& network, PgdTest& test, Context& context) {
  const std::string& wanted = context.options().merging.abstraction;
  if (wanted == "saturation") {
    network.saturate();
  } else if (wanted == "indicator") {
    abstract_by_indicators(network, test, context);
  } else {
    abstract_by_attacks(network, test, context);
  }
}

}  // namespace provenn
