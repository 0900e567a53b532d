#include <algorithm>
#include <cmath>

#include "base/parameters.hpp"
#include "base/team.hpp"
#include "bounds/tensor/least_changes.hpp"
#include "bounds/tensor/methods.hpp"

// CROWN (Zhang et al. 2018) on tensors. The lanes of a sweep take neurons that lie side by side, so
// that they share their patches.
namespace provenn {
namespace {

constexpr std::size_t lanes_at_once = 16;

using Sweep = BackwardSweep<double>;

// Replaces each unit by whichever of its lines is the worse for the objective, and returns the sums
// of their offsets.
Sweep::Lanes replace_units(const TensorBounds& bounds, Sweep& sweep) {
  Sweep::Lanes sums{};
  sweep.for_all_units([&](std::size_t unit, const double* lambdas, auto lanes) {
    const TensorBounds::Site& site = bounds.sites()[unit];
    const auto [lower, upper] = site.lines;
    Sweep::Lanes multipliers;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const double above = std::min(lambdas[lane], 0.0);
      const double below = lambdas[lane] - above;
      multipliers[lane] = below * lower.slope + above * upper.slope;
      sums[lane] += below * lower.offset + above * upper.offset;
    }
    sweep.add_argument(site.node, site.element, multipliers.data(), lanes);
  });
  return sums;
}

// One sweep for each thread.
class BackSubstitution {
 public:
  explicit BackSubstitution(const TensorBounds& bounds) : bounds_(bounds) {
    for (std::size_t member = 0; member < bounds.threads(); ++member) sweeps_.emplace_back(bounds);
  }

  // Lower bounds on the changes of `count` objectives. `add(sweep, index, factors)` adds one.
  std::vector<double> run(std::size_t top, std::size_t count, const auto& add) {
    std::vector<double> least(count);
    const std::size_t batches = (count + lanes_at_once - 1) / lanes_at_once;
    for_each_index(sweeps_.size(), batches, [&](std::size_t batch, std::size_t member) {
      const std::size_t first = batch * lanes_at_once;
      const std::size_t used = std::min(lanes_at_once, count - first);
      Sweep& sweep = sweeps_[member];
      sweep.start(used <= 2 ? used : (used + 7) / 8 * 8, top);
      for (std::size_t lane = 0; lane < used; ++lane) {
        Sweep::Lanes factors{};
        factors[lane] = 1;
        add(sweep, first + lane, factors);
      }
      std::copy_n(least_changes(bounds_, sweep, replace_units(bounds_, sweep)).begin(), used,
                  &least[first]);
    });
    return least;
  }

 private:
  const TensorBounds& bounds_;
  std::vector<Sweep> sweeps_;
};

// The linear nodes whose elements become the factors of products.
std::vector<bool> find_factors(const tensor::TensorGraph& graph) {
  const auto rearranges = [&](std::size_t node) {
    return graph[node].linear && graph[node].operands.size() == 1 &&
           graph[node].linear->operand_layout() == tensor::Layout{};
  };
  std::vector<bool> is_factor(graph.nodes().size());
  for (const tensor::TensorNode& node : graph.nodes()) {
    if (!node.product && (!node.nonlinear || node.nonlinear->neuron())) continue;
    for (std::size_t operand : node.operands) {
      while (rearranges(operand)) operand = graph[operand].operands[0];
      is_factor[operand] = graph[operand].linear != nullptr;
    }
  }
  return is_factor;
}

// Whether a neuron's argument is a sum of distinct inputs, whose intervals on a box are exact.
bool reads_inputs_once(const tensor::TensorGraph& graph, std::size_t node) {
  std::size_t spreading = 0;
  while (node != 0 && graph[node].operands.size() == 1) {
    node = graph[node].operands[0];
    if (node != 0 && !graph[node].linear) return false;
    if (node != 0 && graph[node].linear->fan_out() > 1) ++spreading;
  }
  return node == 0 && spreading <= 1;
}

// A product's remainder is the product of its factors' widths, so both ends of each count.
void bound_factors(TensorBounds& bounds, std::size_t node, BackSubstitution& substitution) {
  std::vector<Interval>& changes = bounds[node].changes;
  std::vector<std::uint32_t> elements;
  for (std::uint32_t i = 0; i < changes.size(); ++i) {
    if (!(changes[i].magnitude() <= largest_magnitude)) return;
    if (changes[i] != Interval{}) elements.push_back(i);
  }
  const std::vector<double> least = substitution.run(
      node, 2 * elements.size(), [&](Sweep& sweep, std::size_t i, Sweep::Lanes& factors) {
        for (double& factor : factors) factor *= i % 2 == 0 ? 1 : -1;
        sweep.add_element(node, elements[i / 2], factors.data());
      });
  for (std::size_t i = 0; i < elements.size(); ++i)
    changes[elements[i]] = intersect(changes[elements[i]], {least[2 * i], -least[2 * i + 1]});
  bounds.context().count("tensor_back_substitutions", least.size());
}

}  // namespace

// Only the end of a ReLU's range that is nearer to zero can show it to be stable, so that end goes
// first, and for most neurons the other is never needed. It is bounded too if it has grown so loose
// that the error of later layers would suffer.
bool tighten_backwards(TensorBounds& bounds, std::size_t settled, TighterBounds tighter) {
  BackSubstitution substitution(bounds);
  const double loosest = bounds.context().parameters().tensor_loosest_end;
  bool was_beaten = false;
  const auto bound_ends = [&](std::size_t node, std::span<const std::uint32_t> elements,
                              bool nearer) {
    const auto is_lower = [&](std::size_t i) {
      return (bounds.argument(node, elements[i]).centre.lower > 0) == nearer;
    };
    const std::vector<double> least = substitution.run(
        node - 1, elements.size(), [&](Sweep& sweep, std::size_t i, Sweep::Lanes& factors) {
          for (double& factor : factors) factor *= is_lower(i) ? 1 : -1;
          sweep.add_argument(node, elements[i], factors.data());
        });
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const Interval change{least[i], infinity};
      bounds.narrow_argument(node, elements[i], is_lower(i) ? change : -change);
      Interval& known = bounds.change_of_argument(node, elements[i]);
      const bool is_tighter =
          (is_lower(i) ? known : -known).lower > least[i] + 1e-6 * known.width();
      if (!is_tighter || !bounds.is_unstable(node, elements[i])) continue;
      was_beaten = true;
      if (tighter == TighterBounds::forgotten && std::abs(least[i]) <= largest_magnitude)
        (is_lower(i) ? known.lower : known.upper) = is_lower(i) ? least[i] : -least[i];
    }
    bounds.context().count("tensor_back_substitutions", elements.size());
  };
  const std::vector<bool> is_factor = find_factors(bounds.graph());
  bounds.propagate({.tighten = [&](std::size_t node) {
    if (is_factor[node] && node > settled && bounds.is_bounded())
      bound_factors(bounds, node, substitution);
    if (!bounds.graph()[node].nonlinear || !bounds.is_bounded()) return;
    if (bounds.query().ball() == nullptr && reads_inputs_once(bounds.graph(), node)) return;
    std::vector<std::uint32_t> elements = bounds.unstable_in(node);
    if (elements.empty() ||
        (node <= settled && bounds.graph()[node].nonlinear->neuron()->function != nullptr))
      return;
    bound_ends(node, elements, true);
    std::erase_if(elements, [&](std::uint32_t element) {
      const tensor::Operand z = bounds.argument(node, element);
      if (bounds.is_unstable(node, element)) return false;
      const bool is_off = bounds.graph()[node].operands.size() == 1 && z.centre.lower <= 0;
      return is_off || z.change.width() <= loosest * z.centre.magnitude();
    });
    bound_ends(node, elements, false);
  }});
  return was_beaten;
}

std::vector<double> bound_atoms(const TensorBounds& bounds, std::span<const std::uint32_t> atoms) {
  std::vector<double> least = BackSubstitution(bounds).run(
      bounds.graph().last(), atoms.size(), [&](Sweep& sweep, std::size_t i, Sweep::Lanes& factors) {
        sweep.add_atom(atoms[i], factors.data());
      });
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    least[i] = (bounds.atom_at_centre(atoms[i]) + Interval{least[i], infinity}).lower;
  }
  return least;
}

std::vector<Interval> enclose_atoms(const TensorBounds& bounds) {
  const std::size_t count = bounds.query().atoms.size();
  const std::vector<double> least = BackSubstitution(bounds).run(
      bounds.graph().last(), 2 * count, [&](Sweep& sweep, std::size_t i, Sweep::Lanes& factors) {
        for (double& factor : factors) factor *= i % 2 == 0 ? 1 : -1;
        sweep.add_atom(i / 2, factors.data());
      });
  std::vector<Interval> enclosures;
  for (std::size_t i = 0; i < count; ++i) {
    const Interval change{least[2 * i], -least[2 * i + 1]};
    enclosures.push_back(intersect(bounds.atom_at_centre(i) + change, bounds.atom_range(i)));
  }
  return enclosures;
}

}  // namespace provenn
