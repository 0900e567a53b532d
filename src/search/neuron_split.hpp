#pragma once

#include <memory>

#include "bounds/relaxed_network.hpp"
#include "search/search.hpp"

namespace provenn {

/// Branch and bound on the units of a large network, on a skeleton or on tensors. Nodes are bounded
/// in batches by an `Ascent` (Wang et al. 2021). A ReLU splits at zero and a smooth unit in
/// the middle. The unit is chosen by trying the few that cost the bound most (filtered smart
/// branching: De Palma et al. 2021).
std::unique_ptr<Search> neuron_split(const Problem& problem, const Case& start,
                                     std::shared_ptr<const RelaxedNetwork> network);

}  // namespace provenn
