#include "bounds/tensor/tensor_query.hpp"

#include <algorithm>
#include <utility>

namespace provenn {

Values values_in(std::span<const Atom> atoms) {
  Values values;
  for (const Atom& atom : atoms) {
    for (const Term& term : atom.terms) values.push_back(term.value);
  }
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

TensorQuery::TensorQuery(const Graph& scalar_graph, std::span<const Atom> goal_atoms,
                         std::span<const Interval> whole_box,
                         std::span<const std::size_t> free_inputs, const RegionShape* input_shape,
                         Context& context)
    : TensorQuery(scalar_graph, goal_atoms, whole_box, free_inputs, input_shape,
                  tensor::TensorGraph(scalar_graph, values_in(goal_atoms), context)) {}

TensorQuery::TensorQuery(const Graph& scalar_graph, std::span<const Atom> goal_atoms,
                         std::span<const Interval> whole_box,
                         std::span<const std::size_t> free_inputs, const RegionShape* input_shape,
                         tensor::TensorGraph tensors)
    : scalars(scalar_graph),
      atoms(goal_atoms),
      inputs(whole_box),
      free(free_inputs),
      shape(input_shape),
      wanted(tensors.wanted()),
      graph(std::move(tensors)) {
  for (const std::size_t input : free) box.push_back(inputs[input]);
  for (const Interval range : box) middle.push_back(range.middle());
  if (const RegionShape::Ball* own = ball()) {
    for (const auto& axis : own->axes) middle[axis.input] = box[axis.input].clamp(axis.centre);
  }
  for (const Atom& atom : atoms) {
    Sum& sum = sums.emplace_back(Sum{{}, round_nearest(atom.constant)});
    for (const auto& [value, coefficient] : atom.terms) {
      const auto element = std::ranges::lower_bound(wanted, value) - wanted.begin();
      sum.terms.push_back({static_cast<std::uint32_t>(element), round_nearest(coefficient)});
    }
  }
}

const RegionShape::Ball* TensorQuery::ball() const {
  if (shape == nullptr) return nullptr;
  const auto plain = std::ranges::find_if(shape->balls, [](const RegionShape::Ball& each) {
    return std::ranges::none_of(each.axes, [](const auto& axis) { return axis.from.has_value(); });
  });
  return plain == shape->balls.end() ? nullptr : &*plain;
}

device::Sparse TensorQuery::placing_of_free() const {
  device::Sparse entries;
  for (device::Index j = 0; j < free.size(); ++j)
    entries.push_back({static_cast<device::Index>(free[j]), j, 1});
  return entries;
}

device::Sparse TensorQuery::summing_of(std::span<const std::uint32_t> some_atoms) const {
  device::Sparse entries;
  for (device::Index k = 0; k < some_atoms.size(); ++k) {
    for (const auto [element, coefficient] : sums[some_atoms[k]].terms)
      entries.push_back({k, element, static_cast<float>(coefficient)});
  }
  return entries;
}

}  // namespace provenn
