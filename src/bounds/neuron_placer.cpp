#include "bounds/neuron_placer.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/parameters.hpp"
#include "base/team.hpp"
#include "bounds/optimised_bounds.hpp"
#include "model/staircases.hpp"

namespace provenn {

bool Neuron::needs_unit(const Function* function) const {
  if (is_staircase(function)) return !level_on(*function, argument.range);
  return function != nullptr || argument.range.straddles_zero() ||
         (is_anchor && argument.range.upper > 0);
}

// Neurons on their way into one block, with the rows of their arguments and bounds on those.
struct NeuronPlacer::NewBlock {
  std::vector<Neuron*> neurons;
  std::vector<Variable> columns;
  std::vector<double> weights;
  std::vector<Row> rows;
  Box bounds;
};

// Neurons with one support form a block, and blocks are joined while that leaves them mostly
// full.
void NeuronPlacer::activate(const Function* function, std::vector<Neuron>& neurons) {
  std::vector<std::vector<Neuron*>> groups;
  std::map<std::pair<const Variable*, std::size_t>, std::size_t> group_of;
  for (Neuron& neuron : neurons) {
    const Form& argument = neuron.argument;
    bounded_ &= argument.is_bounded();
    if (argument.is_constant() || !neuron.needs_unit(function)) continue;
    const auto [entry, added] =
        group_of.try_emplace({argument.support.data(), argument.support.size()}, groups.size());
    if (added) groups.emplace_back();
    groups[entry->second].push_back(&neuron);
  }

  std::vector<NewBlock> blocks(1);
  std::vector<Variable> columns;
  std::size_t filled = 0;
  for (const auto& group : groups) {
    const auto support = group.front()->argument.support;
    std::vector<Variable> joined;
    std::ranges::set_union(columns, support, std::back_inserter(joined));
    filled += group.size() * support.size();
    if ((blocks.back().neurons.size() + group.size()) * joined.size() > filled + filled / 3 + 256) {
      if (!blocks.back().neurons.empty()) blocks.emplace_back();
      joined.assign(support.begin(), support.end());
      filled = group.size() * support.size();
    }
    columns = std::move(joined);
    std::ranges::copy(group, std::back_inserter(blocks.back().neurons));
  }
  if (groups.empty() || !bounded_) return;
  for (NewBlock& block : blocks) write_rows(block);
  enclose(blocks);
  for (NewBlock& block : blocks) add_block(function, block);
}

void NeuronPlacer::note_gate(const Neuron& neuron, const Form& factor, double floor, double width) {
  const std::size_t inputs = skeleton_.inputs();
  if (!neuron.output || factor.support.size() != 1 || factor.support[0] < inputs) return;
  const bool is_plain = *factor.weights == 1 && factor.constant == 0;
  const bool is_inverted = *factor.weights == -1 && factor.constant == 1;
  if (skeleton_.units()[factor.support[0] - inputs].function != &functions::step ||
      !(factor.error < 0.5) || (!is_inverted && !is_plain))
    return;
  skeleton_.add_gated({static_cast<std::uint32_t>(neuron.output->support[0] - inputs),
                       factor.support[0], is_inverted, width, floor});
}

void NeuronPlacer::write_rows(NewBlock& block) {
  std::vector<const Form*> arguments;
  arguments.reserve(block.neurons.size());
  for (const Neuron* neuron : block.neurons) arguments.push_back(&neuron->argument);
  const auto united = algebra_.unite(arguments);
  block.columns.assign(united.begin(), united.end());
  context_.check_room(2 * arguments.size() * united.size() * sizeof(double));

  block.weights.resize(arguments.size() * united.size());
  for (const Form* argument : arguments) {
    double* row = &block.weights[block.rows.size() * united.size()];
    algebra_.scatter(*argument, 1, row);
    block.rows.push_back({block.columns, row, argument->constant,
                          skeleton_.error_for(united, row, argument->constant, argument->error)});
    block.bounds.push_back(argument->range);
  }
}

// No block of a node reads another, so their rows share passes, which small ones could not fill.
void NeuronPlacer::enclose(std::span<NewBlock> blocks) {
  std::vector<Row> rows;
  std::vector<Interval*> bounds;
  for (NewBlock& block : blocks) {
    // A row over inputs alone has its exact range on the box already.
    if (block.columns.back() < skeleton_.inputs() && skeleton_.narrower_shape() == nullptr)
      continue;
    rows.insert(rows.end(), block.rows.begin(), block.rows.end());
    for (Interval& range : block.bounds) bounds.push_back(&range);
  }
  const double work = skeleton_.pass_work() * static_cast<double>(rows.size());
  const std::size_t threads = work < context_.parameters().search_first_turn ? 1 : crowns_.size();
  const std::size_t passes = (rows.size() + Crown::rows_at_once - 1) / Crown::rows_at_once;
  for_each_index(threads, passes, [&](std::size_t pass, std::size_t member) {
    context_.check();
    const std::size_t first = pass * Crown::rows_at_once;
    const std::size_t count = std::min(Crown::rows_at_once, rows.size() - first);
    crowns_[member].enclose(skeleton_, std::span(rows).subspan(first, count));
    for (std::size_t i = 0; i < count; ++i) {
      // The two enclosures are disjoint only if the box misses the shape, and then either will do.
      const Interval tighter = intersect(*bounds[first + i], crowns_[member].enclosure(i));
      if (!tighter.empty()) *bounds[first + i] = tighter;
    }
  });
}

void NeuronPlacer::add_block(const Function* function, NewBlock& block) {
  if (!bounded_) return;
  auto& [neurons, columns, weights, rows, bounds] = block;
  skeleton_.open_block(columns);
  const std::size_t first = skeleton_.units().size();
  std::vector<std::size_t> added = add_units(function, neurons, rows, bounds);
  if (options_.steps == 0 || !bounded_ || added.empty() || columns.back() < skeleton_.inputs() ||
      neurons.front()->is_anchor)
    return;
  const Box sharper = sharpen(first);
  for (std::size_t i = 0; i < added.size(); ++i) {
    const Interval tighter = intersect(bounds[added[i]], sharper[i]);
    if (!tighter.empty()) bounds[added[i]] = tighter;
  }
  skeleton_.remove_units(first);
  add_units(function, neurons, rows, bounds);
}

// Gives a unit to each neuron that needs one, and returns those.
std::vector<std::size_t> NeuronPlacer::add_units(const Function* function,
                                                 const std::vector<Neuron*>& neurons,
                                                 std::span<const Row> rows,
                                                 std::span<const Interval> bounds) {
  std::vector<std::size_t> added;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Interval& range = neurons[i]->argument.range = bounds[i];
    // The checker leans on a neuron's range only if the proof calls the neuron unstable.
    if (neurons[i]->is_anchor && !options_.anchors && range.upper > 0)
      range.lower = std::min(range.lower, -underflow_allowance);
    neurons[i]->output.reset();
    if (!neurons[i]->needs_unit(function)) continue;
    const Form output = algebra_.variable(skeleton_.add_unit(
        {function, range, neurons[i]->origin, rows[i].constant, rows[i].error}, rows[i].weights));
    bounded_ &= output.is_bounded() && std::isfinite(rows[i].error);
    neurons[i]->output = output;
    added.push_back(i);
  }
  return added;
}

// Optimised bounds for the units from `first` on.
Box NeuronPlacer::sharpen(std::size_t first) {
  std::vector<std::size_t> units(skeleton_.units().size() - first);
  std::iota(units.begin(), units.end(), first);
  return optimise_bounds(skeleton_, units, {}, options_.steps, 1, context_);
}

}  // namespace provenn
