#include "bounds/condense.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/parameters.hpp"
#include "base/team.hpp"
#include "bounds/crown.hpp"
#include "bounds/float32_noise.hpp"
#include "bounds/form.hpp"
#include "bounds/optimised_bounds.hpp"
#include "model/evaluate.hpp"
#include "model/lattice.hpp"
#include "model/log_add.hpp"
#include "model/staircases.hpp"

namespace provenn {
namespace {

// A neuron on its way into the skeleton. A ReLU that proves stable gets no variable.
struct Neuron {
  Form argument;
  Value origin = 0;
  std::optional<Form> output{};
  bool is_anchor = false;

  bool needs_unit(const Function* function) const {
    if (is_staircase(function)) return !level_on(*function, argument.range);
    return function != nullptr || argument.range.straddles_zero() ||
           (is_anchor && argument.range.upper > 0);
  }
};

// Neurons on their way into one block, with the rows of their arguments and bounds on those.
struct NewBlock {
  std::vector<Neuron*> neurons;
  std::vector<Variable> columns;
  std::vector<double> weights;
  std::vector<Row> rows;
  Box bounds;
};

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
        lattices_(graph),
        crowns_(options.threads),
        forms_(graph.value_count()) {
    result_.ranges.resize(graph.value_count());
    result_.differences.resize(graph.value_count());
  }

  std::optional<Condensed> run(std::span<const Interval> box, std::span<const std::size_t> free,
                               std::span<const Atom> atoms, const Ball* ball) {
    Box free_box;
    for (const std::size_t input : free) free_box.push_back(box[input]);
    result_.skeleton.reset(free_box, terms_, ball);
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
      if (noise_ == nullptr) apply_limits(node);
      if (noise_ != nullptr && !noise_->widen(node, forms_)) return std::nullopt;
      if (may_need_anchors(node.operation)) add_anchors(node);
      for (Value value = node.first; value < node.first + node.size; ++value) {
        bounded_ &= forms_[value].is_bounded();
        result_.ranges[value] = forms_[value].range;
      }
      if (!bounded_ || result_.skeleton.units().size() > options_.most_units) return std::nullopt;
      for (const Values* operands : {&node.left, &node.right}) {
        for (const Value operand : *operands) {
          if (--uses[operand] == 0) forms_[operand] = {};
        }
      }
    }
    add_atoms(atoms);
    if (!bounded_) return std::nullopt;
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

  std::vector<Form> gather(const Values& values) const {
    std::vector<Form> forms;
    forms.reserve(values.size());
    for (const Value value : values) forms.push_back(forms_[value]);
    return forms;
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
        std::ranges::move(apply_smooth(*node.function, gather(node.left), node), results.begin());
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
        visit_product(node, gather(node.right));
        break;
      case Operation::divide:
        if (is_known_by_limits_alone(node)) {
          std::ranges::fill(results, FormAlgebra::constant(node.limits));
          break;
        }
        visit_product(node, apply_smooth(functions::reciprocal, gather(node.right), node));
        break;
      case Operation::maximum:
      case Operation::minimum:
        visit_extreme(node);
        break;
      case Operation::log_add:
        visit_log_add(node);
        break;
      case Operation::matrix_product:
        visit_matrix_product(node);
        break;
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

  // log_add(a, b) = b + softplus(a - b) either way round. The operand that is likely to be the
  // greater is b, so that the rounding of a mask such as -1e38 is left behind with it.
  void visit_log_add(const Node& node) {
    std::vector<Form> leaders;
    std::vector<Form> gaps;
    for (Value i = 0; i < node.size; ++i) {
      const Form& left = forms_[node.left[i]];
      const Form& right = forms_[node.right[i]];
      const bool left_leads = left.range.middle() > right.range.middle();
      leaders.push_back(left_leads ? left : right);
      Form gap = algebra_.subtract(left_leads ? right : left, leaders.back());
      const bool is_decided = gap.is_bounded() && gap.range.upper < -decisive_lead;
      gaps.push_back(is_decided ? FormAlgebra::constant(gap.range) : std::move(gap));
    }
    gaps = apply_smooth(*node.function, std::move(gaps), node);
    for (Value i = 0; i < node.size; ++i) {
      Form& result = forms_[node.first + i] = algebra_.add(leaders[i], gaps[i]);
      result.range =
          intersect(result.range, log_add(forms_[node.left[i]].range, forms_[node.right[i]].range));
    }
  }

  // The terms at each depth are an element-wise product, which borrows the node's values.
  void visit_matrix_product(const Node& node) {
    const std::span<Form> results(&forms_[node.first], node.size);
    std::vector<Form> sums(node.size);
    for (std::size_t k = 0; k < node.depth && bounded_; ++k) {
      context_.check();
      if (result_.skeleton.units().size() > options_.most_units) return;
      Node terms{.operation = Operation::multiply, .first = node.first, .size = node.size};
      for (std::size_t i = 0; i < node.size; ++i) {
        terms.left.push_back(node.left_row(i)[k]);
        terms.right.push_back(node.right_row(i)[k]);
      }
      visit_product(terms, gather(terms.right));
      for (std::size_t i = 0; i < node.size; ++i) sums[i] = algebra_.add(sums[i], results[i]);
    }
    std::ranges::move(sums, results.begin());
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
    activate(nullptr, anchors);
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
    activate(nullptr, neurons);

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

  std::vector<Form> apply_smooth(const Function& function, std::vector<Form> forms,
                                 const Node& node) {
    std::vector<Neuron> neurons;
    neurons.reserve(forms.size());
    for (Value i = 0; i < forms.size(); ++i) neurons.push_back({forms[i], node.first + i});
    activate(&function, neurons);
    for (std::size_t i = 0; i < forms.size(); ++i) {
      const auto& output = neurons[i].output;
      const Interval range = neurons[i].argument.range;
      forms[i] = output ? *output : FormAlgebra::constant(function.enclose(range));
    }
    return forms;
  }

  // A product with a factor c that is either a or b is piecewise linear. With t = (c - a) / (b -
  // a), which is 0 or 1, and the other factor d in [l, l + w], c · d = a · d + (b - a) · t · d and
  // t · d = l · t + relu(d - l - w + w · t). Returns the products that are of this kind.
  std::vector<std::optional<Form>> visit_choices(const Node& node) {
    std::vector<std::optional<Form>> products(node.size);
    std::vector<Neuron> neurons;
    std::vector<Interval> distances;  // b - a
    for (Value i = 0; i < node.size && node.operation == Operation::multiply; ++i) {
      for (const auto [c, other] :
           {std::array{node.left[i], node.right[i]}, std::array{node.right[i], node.left[i]}}) {
        const Form& d = forms_[other];
        if (products[i] || forms_[c].is_constant() || d.is_constant() || !d.range.finite())
          continue;
        const auto values = lattices_.two_values(c, forms_[c].range);
        if (!values) continue;
        const auto& [a, b] = *values;
        const Form t =
            algebra_.scale(algebra_.subtract(forms_[c], FormAlgebra::constant(Interval::around(a))),
                           Interval::around(1 / (b - a)));
        const Interval l = Interval::point(d.range.lower);
        const Interval w = Interval::point((d.range - l).upper);
        const Form shifted = algebra_.subtract(d, FormAlgebra::constant(l + w));
        neurons.push_back({algebra_.add(shifted, algebra_.scale(t, w)), node.first + i});
        distances.push_back(Interval::around(b - a));
        products[i] = algebra_.add(algebra_.scale(d, Interval::around(a)),
                                   algebra_.scale(t, l * distances.back()));
      }
    }
    activate(nullptr, neurons);
    for (std::size_t k = 0; k < neurons.size(); ++k) {
      const auto& [argument, origin, output, is_anchor] = neurons[k];
      const Form linear = argument.range.lower >= 0
                              ? argument
                              : FormAlgebra::constant(max(argument.range, Interval{}));
      std::optional<Form>& product = products[origin - node.first];
      if (product)
        product = algebra_.add(*product, algebra_.scale(output.value_or(linear), distances[k]));
    }
    return products;
  }

  // a · b = ((a + s·b)² - (a - s·b)²) / 4s, where the power of two s makes both equally wide.
  // Unlike McCormick's planes, this sees what a and b have in common.
  void visit_product(const Node& node, const std::vector<Form>& rights) {
    std::vector<Form> plus(node.size);
    std::vector<Form> minus(node.size);
    std::vector<double> scales(node.size, 0);
    const std::vector<std::optional<Form>> choices = visit_choices(node);
    for (Value i = 0; i < node.size; ++i) {
      const Form& left = forms_[node.left[i]];
      const Form& right = rights[i];
      if (left.is_constant() || right.is_constant() || choices[i]) continue;
      if (node.operation == Operation::multiply && node.left[i] == node.right[i]) {
        plus[i] = left;
        continue;
      }
      const double ratio = left.range.width() / right.range.width();
      scales[i] = ratio > 1e-30 && ratio < 1e30 ? std::ldexp(1.0, std::ilogb(ratio * 1.4)) : 1;
      const Form scaled = algebra_.scale(right, Interval::point(scales[i]));
      plus[i] = algebra_.add(left, scaled);
      minus[i] = algebra_.subtract(left, scaled);
    }
    plus = apply_smooth(functions::square, std::move(plus), node);
    minus = apply_smooth(functions::square, std::move(minus), node);

    for (Value i = 0; i < node.size; ++i) {
      const Form& left = forms_[node.left[i]];
      const Form& right = rights[i];
      Form& result = forms_[node.first + i];
      if (const auto& choice = choices[i]) {
        result = *choice;
      } else if (right.is_constant()) {
        result = algebra_.scale(left, right.range);
      } else if (left.is_constant()) {
        result = algebra_.scale(right, left.range);
      } else if (scales[i] == 0) {
        result = plus[i];
      } else {
        result =
            algebra_.scale(algebra_.subtract(plus[i], minus[i]), Interval::point(0.25 / scales[i]));
      }
      result.range = intersect(result.range, left.range * right.range);
      bounded_ &= right.is_bounded();
    }
  }

  // Bounds the arguments, and gives a variable to each neuron that is not linear on the box.
  // Neurons with one support form a block, and blocks are joined while that leaves them mostly
  // full.
  void activate(const Function* function, std::vector<Neuron>& neurons) {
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
      if ((blocks.back().neurons.size() + group.size()) * joined.size() >
          filled + filled / 3 + 256) {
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

  void write_rows(NewBlock& block) {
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
      block.rows.push_back(
          {block.columns, row, argument->constant,
           result_.skeleton.error_for(united, row, argument->constant, argument->error)});
      block.bounds.push_back(argument->range);
    }
  }

  // No block of a node reads another, so their rows share passes, which small ones could not fill.
  void enclose(std::span<NewBlock> blocks) {
    const Skeleton& skeleton = result_.skeleton;
    std::vector<Row> rows;
    std::vector<Interval*> bounds;
    for (NewBlock& block : blocks) {
      // A row over inputs alone has its exact range on the box already.
      if (block.columns.back() < skeleton.inputs() && skeleton.ball() == nullptr) continue;
      rows.insert(rows.end(), block.rows.begin(), block.rows.end());
      for (Interval& range : block.bounds) bounds.push_back(&range);
    }
    const double work = skeleton.pass_work() * static_cast<double>(rows.size());
    const std::size_t threads = work < context_.parameters().search_first_turn ? 1 : crowns_.size();
    const std::size_t passes = (rows.size() + Crown::rows_at_once - 1) / Crown::rows_at_once;
    for_each_index(threads, passes, [&](std::size_t pass, std::size_t member) {
      context_.check();
      const std::size_t first = pass * Crown::rows_at_once;
      const std::size_t count = std::min(Crown::rows_at_once, rows.size() - first);
      crowns_[member].enclose(skeleton, std::span(rows).subspan(first, count));
      for (std::size_t i = 0; i < count; ++i) {
        // The two enclosures are disjoint only if the box misses the ball, and then either will do.
        const Interval tighter = intersect(*bounds[first + i], crowns_[member].enclosure(i));
        if (!tighter.empty()) *bounds[first + i] = tighter;
      }
    });
  }

  void add_block(const Function* function, NewBlock& block) {
    if (!bounded_) return;
    Skeleton& skeleton = result_.skeleton;
    auto& [neurons, columns, weights, rows, bounds] = block;
    skeleton.open_block(columns);
    const std::size_t first = skeleton.units().size();
    std::vector<std::size_t> added = add_units(function, neurons, rows, bounds);
    if (options_.steps == 0 || !bounded_ || added.empty() || columns.back() < skeleton.inputs() ||
        neurons.front()->is_anchor)
      return;
    const Box sharper = sharpen(first);
    for (std::size_t i = 0; i < added.size(); ++i) {
      const Interval tighter = intersect(bounds[added[i]], sharper[i]);
      if (!tighter.empty()) bounds[added[i]] = tighter;
    }
    skeleton.remove_units(first);
    add_units(function, neurons, rows, bounds);
  }

  // Gives a unit to each neuron that needs one, and returns those.
  std::vector<std::size_t> add_units(const Function* function, const std::vector<Neuron*>& neurons,
                                     std::span<const Row> rows, std::span<const Interval> bounds) {
    std::vector<std::size_t> added;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      Interval& range = neurons[i]->argument.range = bounds[i];
      // The checker leans on a neuron's range only if the proof calls the neuron unstable.
      if (neurons[i]->is_anchor && !options_.anchors && range.upper > 0)
        range.lower = std::min(range.lower, -underflow_allowance);
      neurons[i]->output.reset();
      if (!neurons[i]->needs_unit(function)) continue;
      const Form output = algebra_.variable(result_.skeleton.add_unit(
          {function, range, neurons[i]->origin, rows[i].constant, rows[i].error}, rows[i].weights));
      bounded_ &= output.is_bounded() && std::isfinite(rows[i].error);
      neurons[i]->output = output;
      added.push_back(i);
    }
    return added;
  }

  // Optimised bounds for the units from `first` on.
  Box sharpen(std::size_t first) {
    std::vector<std::size_t> units(result_.skeleton.units().size() - first);
    std::iota(units.begin(), units.end(), first);
    return optimise_bounds(result_.skeleton, units, {}, options_.steps, 1, context_);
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
      bounded_ &= std::isfinite(error);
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
  Lattices lattices_;
  std::vector<Crown> crowns_;  // One for each thread.
  std::vector<Form> forms_;
  bool bounded_ = true;
};

}  // namespace

std::optional<Condensed> condense(const Graph& graph, std::span<const Interval> box,
                                  std::span<const std::size_t> free, std::span<const Atom> atoms,
                                  Context& context, const Ball* ball, CondenseOptions options) {
  context.check_room(graph.value_count() * (sizeof(Form) + 2 * sizeof(Interval)));
  const std::size_t terms =
      free.size() + most_units(graph) + most_anchors(graph, false) + atoms.size();
  return Condenser(graph, terms, options, context).run(box, free, atoms, ball);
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
