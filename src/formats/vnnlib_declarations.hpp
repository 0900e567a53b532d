#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/s_expression.hpp"
#include "formats/vnnlib.hpp"
#include "model/formula.hpp"

namespace provenn {

/// What a specification declares, checked against its networks. The two versions of VNN-LIB differ
/// in this alone.
struct Declarations {
  struct Variable {
    std::string name;
    DeclaredTensor::Role role;
    std::size_t network;
    Value value;  ///< In that network's own graph.
    /// Set for an input that must be an integer, to the range of its type.
    std::optional<Interval> integers{};
  };

  struct Network {
    std::shared_ptr<const NetworkFile> file;
    std::string source;
  };

  std::vector<Network> networks{};
  /// In the order of a counterexample. Every input of every network is among them, once.
  std::vector<Variable> variables{};
  /// The place in `variables` of the one that a word names. Fails if there is none.
  std::function<std::size_t(const Expression&)> find{};
  std::vector<DeclaredTensor> tensors{};
};

Declarations declare_vnnlib1(const Document& document, const NamedNetworks& networks,
                             Context& context);
/// Declares every input and output of one network, by the names of VNN-LIB 1. `inputs` gives a size
/// to a symbolic axis, unless it is 0.
Declarations declare_all(const Document& document, const NamedNetworks& networks,
                         std::size_t inputs, Context& context);
Declarations declare_vnnlib2(const Document& document, const NamedNetworks& networks,
                             Context& context);

/// Gives the value that a word names, or fails. It gives nothing for a variable to be left out.
using Lookup = std::function<std::optional<Value>(const Expression&)>;

/// Appends a formula for each assertion, in either version. If some terms are no exact sums,
/// `graph` becomes a copy that also computes them.
///
/// A comparison with a variable that is left out counts as met, also under a negation. So the
/// formula holds wherever the condition can, whatever those variables are.
///
/// With `in_float32`, the variables have that type. Constants are then rounded to it, and each
/// operation becomes a node of the graph, which inference rounds as it does the network's.
void read_assertions(const Document& document, Lookup lookup, bool in_float32,
                     std::shared_ptr<const Graph>& graph, std::vector<Formula>& assertions,
                     Context& context);

}  // namespace provenn
