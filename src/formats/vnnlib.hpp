#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/network_cache.hpp"
#include "model/query.hpp"
#include "provenn/result.hpp"

namespace provenn {

/// By the name that the specification declares. A lone network may have the empty name.
using NamedNetworks = std::map<std::string, NetworkCache*>;

/// A query, and where in its graph the specification's variables are.
struct Question {
  Query query{};
  /// Inputs that are asserted to be equal are one input of the graph, and appear here twice.
  Values inputs{};
  Values hidden{};
  Values outputs{};
  std::vector<DeclaredTensor> tensors{};  ///< Empty for VNN-LIB 1.
  /// How many of the graph's values float32 inference computes; 0 in a question over the reals.
  Value rounded = 0;
};

/// Reads VNN-LIB 1 or 2, and the networks that it speaks of. `source` names it in messages.
/// `arithmetic` is as in `Options`, and what cannot be analysed in float32 is refused.
Question read_vnnlib(std::string_view text, const std::string& source,
                     const NamedNetworks& networks, Context& context,
                     std::string_view arithmetic = "real");

}  // namespace provenn
