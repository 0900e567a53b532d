#include "bounds/condense.hpp"

#include <algorithm>
#include <cmath>

#include "bounds/curve_rules.hpp"
#include "bounds/float32_noise.hpp"
#include "bounds/form.hpp"
#include "bounds/neuron_placer.hpp"
#include "bounds/twin_bounds.hpp"
#include "model/evaluate.hpp"

namespace provenn {
namespace {

// A product is two squares, and a quotient has a reciprocal too.
std::size_t most_units_of(const Node& node) {
  switch (node.operation) {
    case Operation::input:
    case Operation::constant:
    case Operation::linear:
    case Operation::add:
    case Operation::subtract:
      return 0;
    case Operation::function:
    case Operation::maximum:
    case Operation::minimum:
    case Operation::log_add:
      return 1;
    case Operation::matrix_product:
      return std::size_t{3} * node.depth;
    case Operation::multiply:
    case Operation::divide:
      break;
  }
  return 3;
}

std::size_t most_units(const Graph& graph) {
  std::size_t units = 0;
  for (const Node& node : graph.nodes()) units += node.size * most_units_of(node);
  return units;
}

// Room for an anchor at every value would inflate γ on a large network that needs none.
std::size_t most_anchors(const Graph& graph, bool in_float32) {
  if (in_float32) return graph.value_count();
  return std::min(graph.value_count(), graph.nodes().size() + 256);
}

class Condenser {
 public:
  Condenser(const Graph& graph, std::size_t terms, CondenseOptions options, Context& context,
            Float32Noise* noise = nullptr)
      : graph_(graph),
        context_(context),
        terms_(terms),
        options_(options),
        noise_(noise),
        spare_anchors_(options.anchors ? most_anchors(graph, noise != nullptr) : 0),
        algebra_(result_.skeleton, terms, context),
        forms_(graph.value_count()),
        placer_(result_.skeleton, algebra_, options, context),
        curves_(graph, forms_, algebra_, placer_, context) {
    result_.ranges.resize(graph.value_count());
    result_.differences.resize(graph.value_count());
  }

  std::optional<Condensed> run(std::span<const Interval> box, std::span<const std::size_t> free,
                               std::span<const Atom> atoms, const RegionShape* shape) {
    Box free_box;
    for (const std::size_t input : free) free_box.push_back(box[input]);
    result_.skeleton.reset(free_box, terms_, shape);
    for (std::size_t i = 0; i < box.size(); ++i) {
      forms_[graph_.inputs()[i]] = FormAlgebra::constant(box[i]);
    }
    for (std::size_t i = 0; i < free.size(); ++i) {
      forms_[graph_.inputs()[free[i]]] = algebra_.variable(i);
    }

    std::vector<std::uint32_t> uses = count_uses(atoms);
    const Node* tail = unread_tail(atoms);
    for (const Node& node : graph_.nodes()) {
      context_.check();
      if (&node == tail && enclose_rest(node.first)) break;
      visit(node);
      pair_units(node);
      if (node.operation == Operation::linear) keep_signs(node);
      if (noise_ == nullptr) apply_limits(node);
      if (noise_ != nullptr && !noise_->widen(node, forms_)) return std::nullopt;
      if (may_need_anchors(node.operation)) add_anchors(node);
      for (Value value = node.first; value < node.first + node.size; ++value) {
        placer_.require_bound(forms_[value].is_bounded());
        result_.ranges[value] = forms_[value].range;
      }
      if (!placer_.is_bounded() || placer_.is_overfull()) return std::nullopt;
      for (const Values* operands : {&node.left, &node.right}) {
        for (const Value operand : *operands) {
          if (--uses[operand] == 0) forms_[operand] = {};
        }
      }
    }
    add_atoms(atoms);
    if (!placer_.is_bounded()) return std::nullopt;
    return std::move(result_);
  }

 private:
  std::vector<std::uint32_t> count_uses(std::span<const Atom> atoms) const {
    std::vector<std::uint32_t> uses(graph_.value_count());
    for (const Node& node : graph_.nodes()) {
      for (const Value operand : node.left) ++uses[operand];
      for (const Value operand : node.right) ++uses[operand];
    }
    for (const Atom& atom : atoms) {
      for (const Term& term : atom.terms) ++uses[term.value];
    }
    return uses;
  }

  // The first of the last nodes that no atom reads, if they have a curve, as a softmax after the
  // logits does. A proof and the analysis of float32 speak of every node.
  const Node* unread_tail(std::span<const Atom> atoms) const {
    if (atoms.empty() || !options_.anchors || noise_ != nullptr) return nullptr;
    Value last = 0;
    for (const Atom& atom : atoms) {
      for (const Term& term : atom.terms) last = std::max(last, term.value);
    }
    const auto tail = std::ranges::upper_bound(graph_.nodes(), last, {}, &Node::first);
    return std::ranges::any_of(tail, graph_.nodes().end(), &Node::function) ? &*tail : nullptr;
  }

  // Those need no units if intervals show that they are defined. Returns whether they do.
  bool enclose_rest(Value first) {
    std::vector<Interval> ranges(result_.ranges.begin(), result_.ranges.begin() + first);
    evaluate_rest(graph_, ranges);
    if (!std::ranges::all_of(ranges, &Interval::finite)) return false;
    result_.ranges = std::move(ranges);
    std::fill(result_.differences.begin() + first, result_.differences.end(), Interval::whole());
    return true;
  }

  void visit(const Node& node) {
    const std::span<Form> results(&forms_[node.first], node.size);
    switch (node.operation) {
      case Operation::input:
        break;
      case Operation::constant:
        for (std::size_t i = 0; i < node.size; ++i) {
          results[i] = FormAlgebra::constant(node.coefficients->enclosure(i));
        }
        break;
      case Operation::linear: {
        std::vector<const Form*> operands;
        for (const Value operand : node.left) operands.push_back(&forms_[operand]);
        algebra_.multiply(node.coefficients->nearest(), operands, results);
        break;
      }
      case Operation::function:
        curves_.visit_function(node);
        break;
      case Operation::add:
      case Operation::subtract:
        for (std::size_t i = 0; i < node.size; ++i) {
          const Form& left = forms_[node.left[i]];
          const Form& right = forms_[node.right[i]];
          results[i] = node.operation == Operation::add ? algebra_.add(left, right)
                                                        : algebra_.subtract(left, right);
        }
        break;
      case Operation::multiply:
        curves_.visit_product(node);
        break;
      case Operation::divide:
        if (is_known_by_limits_alone(node)) {
          std::ranges::fill(results, FormAlgebra::constant(node.limits));
          break;
        }
        curves_.visit_quotient(node);
        break;
      case Operation::maximum:
      case Operation::minimum:
        visit_extreme(node);
        break;
      case Operation::log_add:
        curves_.visit_log_add(node);
        break;
      case Operation::matrix_product:
        curves_.visit_matrix_product(node);
        break;
    }
  }

  // Makes twins of the units of a node and of the one before it, if the graph says that they are.
  void pair_units(const Node& node) {
    const auto nodes = std::ranges::lower_bound(graph_.twins, node.first, {}, &TwinNodes::second);
    if (nodes == graph_.twins.end() || nodes->second != node.first || is_staircase(node.function) ||
        !placer_.is_bounded())
      return;
    const std::vector<Unit>& units = result_.skeleton.units();
    std::vector<Twin> twins(node.size, {.difference = Interval::whole()});
    std::vector<int> members(node.size);
    for (std::size_t unit = units.size(); unit-- > 0 && units[unit].origin >= nodes->first;) {
      const bool is_second = units[unit].origin >= node.first;
      const Value i = units[unit].origin - (is_second ? node.first : nodes->first);
      (is_second ? twins[i].second : twins[i].first) = unit;
      ++members[i];
    }
    std::vector<Twin> whole;
    for (Value i = 0; i < node.size; ++i) {
      if (members[i] == 2) whole.push_back(twins[i]);
    }
    twin_bounds_.add(result_.skeleton, whole, context_.parameters());
  }

  // A sum of terms of one sign has that sign, which rounding would hide. That settles a claim such
  // as that a slope is never negative. The checker of proofs has no such rule.
  void keep_signs(const Node& node) {
    if (!options_.anchors || noise_ != nullptr) return;
    const std::size_t width = node.left.size();
    for (std::size_t i = 0; i < node.size; ++i) {
      Interval& range = forms_[node.first + i].range;
      if (!range.straddles_zero() || std::min(-range.lower, range.upper) > 1e-9 * range.width())
        continue;
      Interval sum;
      for (std::size_t j = 0; j < width; ++j)
        sum = hull(sum, node.coefficients->enclosure(i * width + j) * forms_[node.left[j]].range);
      if (sum.lower >= 0) range.lower = 0;
      if (sum.upper <= 0) range.upper = 0;
    }
  }

  // A quotient is defined if its divisor is positive. If that comes next to zero, as a dynamic
  // scale of quantization may, the units of its reciprocal would be nothing but rounding.
  bool is_known_by_limits_alone(const Node& node) const {
    constexpr double vanishing_share = 1e-12;
    return noise_ == nullptr && node.limits.finite() &&
           std::ranges::all_of(node.right, [&](Value divisor) {
             const Interval range = forms_[divisor].range;
             return range.lower > 0 && range.lower < vanishing_share * range.upper;
           });
  }

  // A value that may be undefined has a form without a bound, which its range does not mend.
  void apply_limits(const Node& node) {
    if (node.limits == Interval::whole()) return;
    for (Form& form : std::span(forms_).subspan(node.first, node.size)) {
      form.range = {node.limits.clamp(form.range.lower), node.limits.clamp(form.range.upper)};
      if (form.is_bounded() && form.error > node.limits.width())
        form = FormAlgebra::constant(form.range);
    }
  }

  bool may_need_anchors(Operation operation) const {
    if (operation == Operation::multiply || operation == Operation::divide)
      return noise_ != nullptr;
    return operation == Operation::linear || operation == Operation::add ||
           operation == Operation::subtract || operation == Operation::matrix_product;
  }

  // A row needs a column, though its weight be zero.
  Form with_column(Form form) {
    if (!form.is_constant()) return form;
    return algebra_.add(form, algebra_.subtract(algebra_.variable(0), algebra_.variable(0)));
  }

  // Makes an anchor of each value that rounding dominates: a value that is at least `floor` equals
  // floor + relu(value - floor). The values of the layer that are nearly so go with them, or their
  // errors would dominate the next layer too.
  void add_anchors(const Node& node) {
    const auto is_imprecise = [](const Form& form) {
      return is_dominated_by_rounding(form.error, form.size);
    };
    if (result_.skeleton.variables() == 0 ||
        std::none_of(&forms_[node.first], &forms_[node.first] + node.size, is_imprecise))
      return;
    const auto floor = [&](Value value) {
      return FormAlgebra::constant(Interval::point(forms_[value].range.lower));
    };
    std::vector<Neuron> anchors;
    for (Value value = node.first; value < node.first + node.size; ++value) {
      const Form& form = forms_[value];
      if (!is_dominated_by_rounding(1e4 * form.error, form.size) || !form.is_bounded() ||
          !form.range.finite() || spare_anchors_ == 0 ||
          (noise_ != nullptr && !noise_->wants_anchor(value))) {
        continue;
      }
      --spare_anchors_;
      Form excess = with_column(algebra_.subtract(form, floor(value)));
      excess.range.lower = std::max(excess.range.lower, 0.0);
      anchors.push_back({.argument = std::move(excess), .origin = value, .is_anchor = true});
    }
    if (anchors.empty()) return;
    placer_.activate(nullptr, anchors);
    for (const Neuron& anchor : anchors) {
      if (!anchor.output) continue;
      Form anchored = algebra_.add(*anchor.output, floor(anchor.origin));
      if (noise_ != nullptr)
        anchored.range = intersect(anchored.range, forms_[anchor.origin].range);
      forms_[anchor.origin] = std::move(anchored);
    }
  }

  // Where no anchor can be added, the graph's own ReLUs that are on serve as anchors.
  static void keep_as_anchors(std::vector<Neuron>& neurons) {
    const auto is_imprecise = [](const Neuron& neuron, double factor = 1) {
      return is_dominated_by_rounding(factor * neuron.argument.error, neuron.argument.size);
    };
    if (std::ranges::none_of(neurons, is_imprecise)) return;
    for (Neuron& neuron : neurons) neuron.is_anchor = is_imprecise(neuron, 1e4);
  }

  // max(a, b) = b + relu(a - b), and min(a, b) = a - relu(a - b).
  void visit_extreme(const Node& node) {
    std::vector<Neuron> neurons;
    neurons.reserve(node.size);
    for (Value i = 0; i < node.size; ++i) {
      Form argument = algebra_.subtract(forms_[node.left[i]], forms_[node.right[i]]);
      const bool is_anchor = noise_ != nullptr && noise_->is_rectified(node.left[i]) &&
                             result_.skeleton.variables() > 0 &&
                             is_dominated_by_rounding(argument.error, argument.size);
      if (is_anchor) argument = with_column(std::move(argument));
      neurons.push_back({std::move(argument), node.first + i, {}, is_anchor});
    }
    if (spare_anchors_ == 0 && noise_ == nullptr) keep_as_anchors(neurons);
    placer_.activate(nullptr, neurons);

    const bool maximum = node.operation == Operation::maximum;
    for (Value i = 0; i < node.size; ++i) {
      const Form& left = forms_[node.left[i]];
      const Form& right = forms_[node.right[i]];
      const Interval difference = neurons[i].argument.range;
      const Interval range = apply(node.operation, intersect(left.range, right.range + difference),
                                   intersect(right.range, left.range - difference));
      Form& result = forms_[node.first + i];
      if (const auto& excess = neurons[i].output) {
        result = maximum ? algebra_.add(right, *excess) : algebra_.subtract(left, *excess);
      } else if (difference.straddles_zero()) {
        result = FormAlgebra::constant(range);
      } else {
        result = (difference.upper <= 0) == maximum ? right : left;
      }
      result.range = intersect(result.range, range);
      result_.differences[node.first + i] = difference;
    }
  }

  void add_atoms(std::span<const Atom> atoms) {
    Skeleton& skeleton = result_.skeleton;
    context_.check_room(atoms.size() * skeleton.variables() * sizeof(double));
    skeleton.open_atoms(atoms.size());
    for (std::size_t index = 0; index < atoms.size(); ++index) {
      context_.check();
      Form sum = FormAlgebra::constant(Interval::around(atoms[index].constant));
      for (const auto& [value, coefficient] : atoms[index].terms) {
        sum = algebra_.add(sum, algebra_.scale(forms_[value], Interval::around(coefficient)));
      }
      std::vector<double> row(skeleton.variables());
      for (std::size_t j = 0; j < sum.support.size(); ++j) {
        row[sum.support[j]] = sum.weights.get()[j];
      }
      const double error =
          skeleton.error_for(skeleton.all_columns(), row.data(), sum.constant, sum.error);
      placer_.require_bound(std::isfinite(error));
      skeleton.set_atom(index, row.data(), sum.constant, error);
    }
  }

  const Graph& graph_;
  Context& context_;
  std::size_t terms_;
  CondenseOptions options_;
  Float32Noise* noise_;
  std::size_t spare_anchors_;
  Condensed result_;
  FormAlgebra algebra_;
  std::vector<Form> forms_;
  NeuronPlacer placer_;
  CurveRules curves_;
  TwinBounds twin_bounds_;
};

}  // namespace

std::optional<Condensed> condense(const Graph& graph, std::span<const Interval> box,
                                  std::span<const std::size_t> free, std::span<const Atom> atoms,
                                  Context& context, const RegionShape* shape,
                                  CondenseOptions options) {
  context.check_room(graph.value_count() * (sizeof(Form) + 2 * sizeof(Interval)));
  const std::size_t terms =
      free.size() + most_units(graph) + most_anchors(graph, false) + atoms.size();
  return Condenser(graph, terms, options, context).run(box, free, atoms, shape);
}

std::optional<Condensed> condense_in_float32(const Graph& graph, Value rounded,
                                             std::span<const Interval> box,
                                             std::span<const std::size_t> free,
                                             std::span<const Atom> atoms, Context& context) {
  context.check_room(graph.value_count() * (2 * sizeof(Form) + 2 * sizeof(Interval)));
  const std::size_t terms =
      free.size() + most_units(graph) + most_anchors(graph, true) + atoms.size();
  Float32Noise noise(graph, rounded, atoms);
  return Condenser(graph, terms, {}, context, &noise).run(box, free, atoms, nullptr);
}

}  // namespace provenn
