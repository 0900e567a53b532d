#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "model/cone.hpp"
#include "model/evaluate.hpp"
#include "tensor/tensor_graph.hpp"

// How a scalar graph becomes a `TensorGraph`.
namespace provenn::tensor {
namespace {

class TensorBuilder {
 public:
  TensorBuilder(const Graph& graph, TensorGraph::Use use, Context& context)
      : graph_(graph), use_(use), context_(context) {
    context.check_room(graph.value_count() * (sizeof(Place) + 3 * sizeof(Value)));
    resize_large(places_, graph.value_count());
  }

  std::vector<TensorNode> run(const Values& wanted) && {
    place(graph_.inputs(), add({.layout = {graph_.inputs().size(), 1}}));
    auto layer = graph_.layers().begin();
    for (const Node& node : graph_.nodes()) {
      context_.check();
      const bool is_lowered = layer != graph_.layers().end() && node.first >= layer->first;
      // The zero of a layer's padding is a constant like any other.
      if (!is_lowered || node.operation == Operation::constant) visit(node);
      if (is_lowered && node.first + node.size == layer->end) {
        const std::uint32_t operand = tensor_of(layer->operand, layer->linear->operand_layout());
        place(layer->results, add_linear(layer->linear, {operand}), layer->first);
        ++layer;
      }
    }
    gather_of(wanted, {wanted.size(), 1});
    return without_unread();
  }

 private:
  // Where a value is: an element of a node, or else one of the constants.
  struct Place {
    static constexpr std::uint32_t constant = -1;
    std::uint32_t node = constant;
    std::uint32_t element = 0;
  };
  // A layout for the results of an element-wise node, and the result at each element.
  struct Arrangement {
    Layout layout;
    std::vector<std::uint32_t> order;

    Values of(const Values& values) const {
      Values arranged(order.size());
      for (std::size_t i = 0; i < order.size(); ++i) arranged[i] = values[order[i]];
      return arranged;
    }
    Values results_of(const Node& node) const {
      Values names = order;
      for (Value& name : names) name += node.first;
      return names;
    }
  };

  bool is_constant(Value value) const { return places_[value].node == Place::constant; }
  bool are_constant(const Values& values) const {
    return std::ranges::all_of(values, [&](Value value) { return is_constant(value); });
  }
  Interval constant(Value value) const { return constants_[places_[value].element]; }

  std::uint32_t add(TensorNode node) {
    nodes_.push_back(std::move(node));
    return nodes_.size() - 1;
  }
  std::uint32_t add_linear(LinearPointer linear, std::vector<std::uint32_t> operands) {
    const Layout layout = linear->result_layout();
    return add({.linear = std::move(linear), .operands = std::move(operands), .layout = layout});
  }
  // A layer may hand on an earlier value as it is, which then keeps its place.
  void place(const Values& values, std::uint32_t node, Value first_new = 0) {
    for (std::uint32_t i = 0; i < values.size(); ++i) {
      if (values[i] >= first_new) places_[values[i]] = {node, i};
    }
  }

  void visit(const Node& node) {
    if (node.operation == Operation::input) return;
    if (node.operation == Operation::matrix_product) return visit_matrix_product(node);
    if (are_constant(node.left) && are_constant(node.right)) return fold(node);
    switch (node.operation) {
      case Operation::input:
      case Operation::constant:
      case Operation::matrix_product:
        break;
      case Operation::linear: {
        const std::size_t width = node.left.size();
        LinearPointer& dense = dense_layers_[{node.coefficients.get(), width}];
        if (!dense) dense = convolution({node.coefficients}, width, Windows::of_single(1));
        const std::uint32_t result = add_linear(dense, {tensor_of(node.left, {1, width})});
        for (std::uint32_t i = 0; i < node.size; ++i) places_[node.first + i] = {result, i};
        break;
      }
      case Operation::function:
        return visit_nonlinear(node, activation(node.function), node.left, {});
      case Operation::add:
        return visit_sum(node, 1);
      case Operation::subtract:
        return visit_sum(node, -1);
      case Operation::multiply:
        if (are_constant(node.left)) return visit_scaling(node, node.right, node.left);
        if (are_constant(node.right)) return visit_scaling(node, node.left, node.right);
        if (node.left == node.right)
          return visit_nonlinear(node, activation(&functions::square), node.left, {});
        return visit_nonlinear(node, product(), node.left, node.right);
      case Operation::divide:
        if (are_constant(node.right)) return visit_scaling(node, node.left, node.right);
        return visit_nonlinear(node, quotient(), node.left, node.right);
      case Operation::maximum: {
        const auto is_nought = [&](Value v) { return is_constant(v) && constant(v) == Interval{}; };
        if (std::ranges::all_of(node.right, is_nought))
          return visit_nonlinear(node, activation(nullptr), node.left, {});
        return visit_nonlinear(node, maximum(), node.left, node.right);
      }
      case Operation::minimum:
        return visit_nonlinear(node, minimum(), node.left, node.right);
      case Operation::log_add:
        return visit_nonlinear(node, smooth_maximum(), node.left, node.right);
    }
  }

  void visit_matrix_product(const Node& node) {
    MatrixProduct product{node.left.size() / node.depth, node.right.size() / node.depth, node.depth,
                          true};
    for (std::size_t i = 0; i < product.rows && product.is_mean; ++i)
      product.is_mean = is_distribution(node.left_row(i * product.columns));
    Values names(node.size);
    std::iota(names.begin(), names.end(), node.first);
    place(names, add({.product = product,
                      .operands = {tensor_of(node.left, product.left_layout()),
                                   tensor_of(node.right, product.right_layout())},
                      .layout = product.result_layout(),
                      .names = names,
                      .left = node.left,
                      .right = node.right}));
  }

  // Whether the values are all the shares of one softmax, in order, with or without zeros between.
  bool is_distribution(std::span<const Value> values) const {
    Values shares(values.begin(), values.end());
    std::erase_if(shares, [&](Value v) { return is_constant(v) && constant(v) == Interval{}; });
    if (shares.empty()) return false;
    if (shares.size() == 1)
      return is_constant(shares[0]) && constant(shares[0]) == Interval::point(1);
    const Node& softmax = node_of(graph_, shares.front());
    return softmax.shares == shares.size() &&
           (shares.front() - softmax.first) % softmax.shares == 0 &&
           std::ranges::adjacent_find(shares, [](Value a, Value b) { return b != a + 1; }) ==
               shares.end();
  }

  Interval limits_of(const Values& values) const {
    const Node* node = &node_of(graph_, values.front());
    Interval limits = node->limits;
    for (auto value = values.begin(); value != values.end() && limits != Interval::whole();
         ++value) {
      if (*value - node->first >= node->size) node = &node_of(graph_, *value);
      limits = hull(limits, node->limits);
    }
    return limits;
  }

  void fold(const Node& node) {
    std::vector<Interval> left(node.left.size());
    std::ranges::transform(node.left, left.begin(), [&](Value value) { return constant(value); });
    for (std::size_t i = 0; i < node.size; ++i) {
      places_[node.first + i] = {Place::constant, static_cast<std::uint32_t>(constants_.size())};
      constants_.push_back(
          enclose_result(node, i, left, node.right.empty() ? Interval{} : constant(node.right[i])));
    }
  }

  // Each result keeps the channel of its operand, if that gives all channels equally many. The
  // levels of a max pool thus keep the channels of their image, though they read scattered pixels.
  Arrangement arrange(const Values& left, const Values& right) const {
    const auto guide = [&](std::size_t i) {
      return places_[is_constant(left[i]) && !right.empty() ? right[i] : left[i]];
    };
    const std::uint32_t size = left.size();
    const std::uint32_t channels =
        guide(0).node == Place::constant ? 1 : nodes_[guide(0).node].layout.channels;
    Arrangement arrangement{{size / channels, channels}, std::vector<std::uint32_t>(size)};
    std::vector<std::uint32_t> filled(channels);
    bool fits = size % channels == 0;
    for (std::uint32_t i = 0; i < size && fits; ++i) {
      const std::uint32_t channel = guide(i).element % channels;
      const std::size_t element = std::size_t{filled[channel]++} * channels + channel;
      fits = element < size;
      if (fits) arrangement.order[element] = i;
    }
    if (!fits) {
      arrangement.layout = {size, 1};
      std::iota(arrangement.order.begin(), arrangement.order.end(), 0);
    }
    return arrangement;
  }

  void visit_nonlinear(const Node& node, NonlinearPointer nonlinear, const Values& left,
                       const Values& right) {
    const Arrangement arrangement = arrange(left, right);
    TensorNode added{.nonlinear = std::move(nonlinear),
                     .layout = arrangement.layout,
                     .names = arrangement.results_of(node),
                     .left = arrangement.of(left),
                     .limits = node.limits,
                     .left_limits = limits_of(left)};
    added.operands.push_back(tensor_of(added.left, added.layout));
    if (!right.empty()) {
      added.right = arrangement.of(right);
      added.operands.push_back(tensor_of(added.right, added.layout));
    }
    const std::uint32_t result = add(std::move(added));
    place(nodes_[result].names, result);
  }

  void visit_sum(const Node& node, int sign) {
    if (are_constant(node.left)) return visit_scaling(node, node.right, node.left);
    if (are_constant(node.right)) return visit_scaling(node, node.left, node.right);
    const Arrangement arrangement = arrange(node.left, node.right);
    const Layout layout = arrangement.layout;
    place(arrangement.results_of(node),
          add_linear(sum(layout, sign), {tensor_of(arrangement.of(node.left), layout),
                                         tensor_of(arrangement.of(node.right), layout)}));
  }

  // A sum, product or quotient with constants. A scaling of a scaling reads that one's operand.
  void visit_scaling(const Node& node, const Values& variables, const Values& constants) {
    const Arrangement arrangement = arrange(variables, {});
    const Layout layout = arrangement.layout;
    std::uint32_t operand = tensor_of(arrangement.of(variables), layout);
    Scaling inner{{Interval::point(1)}, {0}};
    if (const auto known = scalings_.find(operand); known != scalings_.end()) {
      inner = known->second;
      operand = nodes_[operand].operands[0];
    }
    const Values numbers = arrangement.of(constants);
    const std::size_t period = std::max(period_of(numbers, layout), inner.factors.size());
    const bool is_second = &variables == &node.right;
    Scaling scaling;
    for (std::size_t i = 0; i < period; ++i) {
      const Interval number = constant(numbers[i]);
      const Interval factor = inner.factors[i % inner.factors.size()];
      const Interval offset = Interval::point(inner.offsets[i % inner.offsets.size()]);
      if (node.operation == Operation::multiply || node.operation == Operation::divide) {
        scaling.factors.push_back(apply(node.operation, factor, number));
      } else {
        scaling.factors.push_back(node.operation == Operation::subtract && is_second ? -factor
                                                                                     : factor);
      }
      scaling.offsets.push_back((is_second ? apply(node.operation, number, offset)
                                           : apply(node.operation, offset, number))
                                    .middle());
    }
    place(arrangement.results_of(node), add_scaling(operand, std::move(scaling)));
  }

  std::uint32_t add_scaling(std::uint32_t operand, Scaling scaling) {
    const auto is_one = [](Interval factor) { return factor == Interval::point(1); };
    if (use_ == TensorGraph::Use::for_changes && std::ranges::all_of(scaling.factors, is_one))
      return operand;
    const std::uint32_t result = add_linear(affine(nodes_[operand].layout, scaling), {operand});
    scalings_[result] = std::move(scaling);
    return result;
  }

  // The number of channels if the constants are the same at every position, and else of elements.
  std::size_t period_of(const Values& constants, Layout layout) const {
    for (std::size_t i = layout.channels; i < constants.size(); ++i) {
      if (constant(constants[i]) != constant(constants[i - layout.channels])) return layout.size();
    }
    return layout.channels;
  }

  // The node that has the given values in the given layout, which is made if there is none.
  std::uint32_t tensor_of(const Values& values, Layout layout) {
    const std::uint32_t node = places_[values.front()].node;
    bool is_whole = node != Place::constant && nodes_[node].layout == layout;
    for (std::size_t i = 0; i < values.size() && is_whole; ++i) {
      is_whole = places_[values[i]].node == node && places_[values[i]].element == i;
    }
    return is_whole ? node : gather_of(values, layout);
  }

  std::uint32_t gather_of(const Values& values, Layout layout) {
    std::vector<std::uint32_t> operands;
    std::map<std::uint32_t, std::uint32_t> operand_of;
    std::vector<Pick> picks(values.size());
    std::vector<double> offsets;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Place place = places_[values[i]];
      if (place.node != Place::constant) {
        const auto [entry, is_new] = operand_of.try_emplace(place.node, operands.size());
        if (is_new) operands.push_back(place.node);
        picks[i] = {entry->second, place.element};
      } else if (constant(values[i]) != Interval{}) {
        offsets.resize(values.size());
        offsets[i] = constant(values[i]).middle();
      }
    }
    const std::uint32_t gathered =
        add_linear(gather(layout, std::move(picks)), std::move(operands));
    if (offsets.empty()) return gathered;
    return add_scaling(gathered,
                       {std::vector(values.size(), Interval::point(1)), std::move(offsets)});
  }

  // A nonlinear node stays though nothing reads it, since it may be undefined.
  std::vector<TensorNode> without_unread() {
    std::vector<bool> is_read(nodes_.size());
    is_read.front() = is_read.back() = true;
    for (std::size_t index = nodes_.size(); index-- > 0;) {
      if (nodes_[index].nonlinear) is_read[index] = true;
      if (!is_read[index]) continue;
      for (const std::uint32_t operand : nodes_[index].operands) is_read[operand] = true;
    }
    std::vector<TensorNode> kept;
    std::vector<std::uint32_t> moved(nodes_.size());
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      if (!is_read[index]) continue;
      moved[index] = kept.size();
      for (std::uint32_t& operand : nodes_[index].operands) {
        operand = moved[operand];
        kept[operand].last_reader = moved[index];
      }
      kept.push_back(std::move(nodes_[index]));
    }
    return kept;
  }

  const Graph& graph_;
  TensorGraph::Use use_;
  Context& context_;
  std::vector<Place> places_;
  std::vector<Interval> constants_;
  std::map<std::uint32_t, Scaling> scalings_;  // Of the affine nodes.
  // The steps of a recurrence share one operator, and so its working copies of the weights.
  std::map<std::pair<const Coefficients*, std::size_t>, LinearPointer> dense_layers_;
  std::vector<TensorNode> nodes_;
};

}  // namespace

TensorGraph::TensorGraph(const Graph& graph, const Values& wanted, Context& context, Use use)
    : wanted_(wanted), nodes_(TensorBuilder(graph, use, context).run(wanted)) {}

}  // namespace provenn::tensor
