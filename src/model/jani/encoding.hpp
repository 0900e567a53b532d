#pragma once

#include <memory>
#include <vector>

#include "base/context.hpp"
#include "model/graph.hpp"
#include "model/jani/evaluation.hpp"

namespace provenn::jani {

/// A network as it was read, and what it sees of a state.
struct Encoding {
  std::shared_ptr<const Graph> network{};
  Expressions features{};  ///< A number for each of the network's inputs.
  /// Where a feature has no value. The model makes it an error to reach such a state.
  Expression undefined = truth(false);

  std::vector<Rational> features_in(StateView state) const;
};

/// A graph whose inputs are slots of the state.
struct EncodedNetwork {
  std::shared_ptr<const Graph> graph{};
  std::vector<Slot> inputs{};
};

/// One graph that has the network's outputs in every state of the domain. It computes the features
/// by a `Circuit`, and also the jumps that the network itself takes on them, as an embedding does.
/// A network without jumps that reads plain variables stays as it is. Throws `InputError` for a
/// feature that cannot be computed.
EncodedNetwork encode(const Encoding& encoding, const Ranges& domain, Context& context);

/// The two extreme corners of the domain and random states, always the same ones. A variable of
/// very many values stays near zero, as in most runs.
std::vector<State> sample_states(const Ranges& domain, std::size_t count);

}  // namespace provenn::jani
