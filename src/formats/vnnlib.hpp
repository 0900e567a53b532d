#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/network_cache.hpp"
#include "model/query.hpp"
#include "provenn/provenn.hpp"

namespace provenn {

/// The networks by the names that the specification declares. A lone one may have the empty name.
using NamedNetworks = std::map<std::string, NetworkCache*>;

/// A query, and where in its graph the specification's variables are.
struct Question {
  Query query{};
  /// Inputs that are asserted to be equal are one input of the graph, and appear here twice.
  Values inputs{};
  Values hidden{};
  Values outputs{};
  std::vector<DeclaredTensor> tensors{};  ///< VNN-LIB 1 declares none.
  /// How many of the graph's values float32 inference computes; 0 in a question over the reals.
  Value rounded = 0;

  /// How many of them are the networks' own. The later ones are terms of the specification.
  Value of_networks = 0;
  /// The one type that all the networks compute in; empty if there is none.
  std::string own_type{};
};

/// How a specification is to be read.
struct Reading {
  /// The option of `verify`. A radius or a range leaves it empty, and is about the reals.
  std::string_view arithmetic{};
  /// Keep all that it says of the inputs alone, and nothing that it says of other variables.
  bool inputs_alone = false;
  /// A radius's point. It shows the units of a .nnet file, in place of the input region.
  std::span<const double> point{};
  /// If there is a box, the text has only further assertions, and every variable counts as
  /// declared.
  const InputBox* box = nullptr;
};

/// Reads VNN-LIB 1 or 2, and the networks that it speaks of. `source` names it in messages.
/// What cannot be analysed in the arithmetic that is asked for is refused.
Question read_vnnlib(std::string_view text, const std::string& source,
                     const NamedNetworks& networks, Context& context, const Reading& reading = {});

/// For each declared input, a range that holds all that the formula allows.
std::vector<Interval> input_box(const Question& question);

/// The question on a network with no specification, around a point. Its formula only keeps
/// integer inputs within their types.
Question read_network_at(NetworkCache& network, std::span<const double> point, Context& context);

}  // namespace provenn
