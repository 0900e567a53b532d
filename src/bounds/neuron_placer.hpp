#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bounds/condense.hpp"
#include "bounds/crown.hpp"
#include "bounds/form.hpp"

namespace provenn {

/// A neuron on its way into the skeleton. A ReLU that proves stable gets no variable.
struct Neuron {
  Form argument;
  Value origin = 0;
  std::optional<Form> output{};
  bool is_anchor = false;

  bool needs_unit(const Function* function) const;
};

/// The part of `condense` that bounds neurons, and places them in the blocks of the skeleton.
class NeuronPlacer {
 public:
  NeuronPlacer(Skeleton& skeleton, FormAlgebra& algebra, CondenseOptions options, Context& context)
      : skeleton_(skeleton),
        algebra_(algebra),
        options_(options),
        context_(context),
        crowns_(options.threads) {}

  /// Bounds the arguments, and gives a variable to each neuron that is not linear on the box. A
  /// null function is a ReLU.
  void activate(const Function* function, std::vector<Neuron>& neurons);
  /// Notes that a neuron's output is a product, if its factor of 0 or 1 is a single step.
  void note_gate(const Neuron& neuron, const Form& factor, double floor, double width);

  /// Once something has had no bound, nothing more is placed and the skeleton is of no use.
  void require_bound(bool has_bound) { bounded_ &= has_bound; }
  bool is_bounded() const { return bounded_; }
  bool is_overfull() const { return skeleton_.units().size() > options_.most_units; }

 private:
  struct NewBlock;

  void write_rows(NewBlock& block);
  void enclose(std::span<NewBlock> blocks);
  void add_block(const Function* function, NewBlock& block);
  std::vector<std::size_t> add_units(const Function* function, const std::vector<Neuron*>& neurons,
                                     std::span<const Row> rows, std::span<const Interval> bounds);
  Box sharpen(std::size_t first);

  Skeleton& skeleton_;
  FormAlgebra& algebra_;
  CondenseOptions options_;
  Context& context_;
  std::vector<Crown> crowns_;  ///< One for each thread.
  bool bounded_ = true;
};

}  // namespace provenn
