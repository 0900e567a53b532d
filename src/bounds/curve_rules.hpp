#pragma once

#include <optional>
#include <vector>

#include "bounds/neuron_placer.hpp"
#include "model/lattice.hpp"

namespace provenn {

/// The part of `condense` that writes functions, products and `log_add` in neurons of one argument.
/// Each visit sets the forms of a node's results from those of its operands.
class CurveRules {
 public:
  CurveRules(const Graph& graph, std::vector<Form>& forms, FormAlgebra& algebra,
             NeuronPlacer& placer, Context& context)
      : forms_(forms), algebra_(algebra), placer_(placer), context_(context), lattices_(graph) {}

  void visit_function(const Node& node);
  void visit_product(const Node& node);
  void visit_quotient(const Node& node);
  void visit_log_add(const Node& node);
  void visit_matrix_product(const Node& node);

 private:
  std::vector<Form> gather(const Values& values) const;
  std::vector<Form> apply_smooth(const Function& function, std::vector<Form> forms,
                                 const Node& node);
  std::vector<std::optional<Form>> multiply_choices(const Node& node);
  void multiply(const Node& node, const std::vector<Form>& rights);

  std::vector<Form>& forms_;  ///< One for each value of the graph.
  FormAlgebra& algebra_;
  NeuronPlacer& placer_;
  Context& context_;
  Lattices lattices_;
};

}  // namespace provenn
