#include <algorithm>
#include <cctype>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"

// Einstein summation, as one matrix product after another from left to right.
namespace provenn::onnx {
namespace {

/// Names an axis: a letter by its code, and those of an ellipsis by -1, -2, ... from its last one.
using Subscripts = std::vector<int>;

bool names(const Subscripts& subscripts, int subscript) {
  return std::ranges::find(subscripts, subscript) != subscripts.end();
}

template <typename Test>
Subscripts those_of(Subscripts subscripts, const Test& keeps) {
  std::erase_if(subscripts, [&](int subscript) { return !keeps(subscript); });
  return subscripts;
}

Subscripts operator+(Subscripts first, const Subscripts& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

constexpr std::string_view ellipsis = "...";

Subscripts parse_subscripts(std::string_view text, int unnamed_axes) {
  const std::size_t dots = text.find(ellipsis);
  Subscripts subscripts;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i == dots) {
      for (int axis = -unnamed_axes; axis < 0; ++axis) subscripts.push_back(axis);
      i += ellipsis.size() - 1;
    } else if (std::isalpha(static_cast<unsigned char>(text[i])) != 0) {
      subscripts.push_back(text[i]);
    } else {
      fail("its `equation` is malformed");
    }
  }
  return subscripts;
}

struct Factor {
  Tensor tensor;
  Subscripts subscripts;

  std::size_t axis_of(int subscript) const {
    return std::ranges::find(subscripts, subscript) - subscripts.begin();
  }
  Shape extents_of(const Subscripts& some) const {
    Shape shape;
    for (const int subscript : some) shape.push_back(tensor.shape[axis_of(subscript)]);
    return shape;
  }
  Tensor in_order(const Subscripts& all) const {
    std::vector<std::size_t> order;
    for (const int subscript : all) order.push_back(axis_of(subscript));
    return transpose(tensor, order);
  }
};

/// Takes the diagonal of any two axes that have the same subscript.
Factor without_repeats(Factor factor) {
  for (std::size_t axis = factor.subscripts.size(); axis-- > 0;) {
    const std::size_t twin = factor.axis_of(factor.subscripts[axis]);
    if (twin == axis) continue;
    Shape shape = factor.tensor.shape;
    if (shape[twin] != shape[axis]) fail("the shape {} has no diagonal", describe(shape));
    const std::int64_t extent = shape[axis];
    const std::int64_t between = extent_of(shape, twin + 1, axis);
    Integers diagonal = progression(0, extent * between);
    for (std::int64_t& at : diagonal) at = at * extent + at / between;
    const Tensor merged =
        reshape(factor.tensor, {extent_of(shape, 0, twin), extent * between * extent,
                                extent_of(shape, axis + 1, shape.size())});
    shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
    factor.subscripts.erase(factor.subscripts.begin() + static_cast<std::ptrdiff_t>(axis));
    factor.tensor = reshape(take(merged, 1, diagonal), shape);
  }
  return factor;
}

Factor summed_down_to(Builder& builder, const Factor& factor, const Subscripts& needed) {
  std::vector<std::size_t> axes;
  for (const int subscript : factor.subscripts) {
    if (!names(needed, subscript)) axes.push_back(factor.axis_of(subscript));
  }
  if (axes.empty()) return factor;
  const Subscripts kept =
      those_of(factor.subscripts, [&](int each) { return names(needed, each); });
  return {reshape(builder.reduce(Operation::add, factor.tensor, axes), factor.extents_of(kept)),
          kept};
}

Factor contract(const Call& call, const Factor& first, const Factor& second,
                const Subscripts& needed) {
  const Factor left = summed_down_to(call.builder, first, needed + second.subscripts);
  const Factor right = summed_down_to(call.builder, second, needed + first.subscripts);
  const auto in_right = [&](int each) { return names(right.subscripts, each); };
  const auto is_needed = [&](int each) { return names(needed, each); };
  const Subscripts shared = those_of(left.subscripts, in_right);
  const Subscripts batch = those_of(shared, is_needed);
  const Subscripts inner = those_of(shared, std::not_fn(is_needed));
  const Subscripts rows = those_of(left.subscripts, std::not_fn(in_right));
  const Subscripts columns =
      those_of(right.subscripts, [&](int each) { return !names(shared, each); });

  const auto matrices = [&](const Factor& factor, const Subscripts& down,
                            const Subscripts& across) {
    Shape shape{element_count(factor.extents_of(down)), element_count(factor.extents_of(across))};
    if (!batch.empty()) shape.insert(shape.begin(), element_count(factor.extents_of(batch)));
    return reshape(factor.in_order(batch + down + across), shape);
  };
  const Tensor product = lower_as(call, inner.empty() ? "Mul" : "MatMul",
                                  {matrices(left, rows, inner), matrices(right, inner, columns)});
  Shape shape = left.extents_of(batch + rows);
  std::ranges::copy(right.extents_of(columns), std::back_inserter(shape));
  return {reshape(product, shape), batch + rows + columns};
}

/// The operands with their subscripts, each broadcast to the extents that the others give these.
std::vector<Factor> read_factors(const Call& call, std::string_view terms) {
  if (std::cmp_not_equal(std::ranges::count(terms, ',') + 1, call.inputs.size())) {
    fail("its `equation` does not have a term for each of {} inputs", call.inputs.size());
  }
  std::vector<Factor> factors;
  std::map<int, Shape> extents;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(terms.size(), term.size() + 1));
    const Tensor& x = call.input(i);
    const auto unnamed = std::ssize(x.shape) - std::ssize(parse_subscripts(term, 0));
    const Subscripts subscripts = parse_subscripts(term, static_cast<int>(unnamed));
    if (subscripts.size() != x.rank()) {
      fail("the term `{}` does not fit the shape {}", term, describe(x.shape));
    }
    const Factor& factor = factors.emplace_back(without_repeats({x, subscripts}));
    for (const int each : factor.subscripts) {
      extents[each] = common_shape(extents[each], factor.extents_of({each}));
    }
  }
  for (Factor& factor : factors) {
    Shape shape;
    for (const int each : factor.subscripts) shape.push_back(extents[each].front());
    call.builder.make_room(shape);
    factor.tensor = broadcast(factor.tensor, shape);
  }
  return factors;
}

/// Without an arrow, the result has the ellipsis, and then the letters that occur once, in order.
Subscripts result_subscripts(std::string_view equation, Subscripts all) {
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  const Subscripts unnamed = those_of(all, [](int each) { return each < 0; });
  const std::size_t arrow = equation.find("->");
  if (arrow == std::string_view::npos) {
    const Subscripts once = those_of(
        all, [&](int each) { return each > 0 && std::ranges::count(equation, each) == 1; });
    if (!once.empty() && once.front() < 'a' && once.back() >= 'a') {
      fail<Unsupported>("runtimes disagree on the order of capitals; write the result after `->`");
    }
    return unnamed + once;
  }
  Subscripts result =
      parse_subscripts(equation.substr(arrow + 2), static_cast<int>(unnamed.size()));
  const auto is_wrong = [&](int each) {
    return !names(all, each) || std::ranges::count(result, each) != 1;
  };
  if (std::ranges::any_of(result + unnamed, is_wrong)) {
    fail("the result in its `equation` does not fit the terms");
  }
  return result;
}

Tensors lower_einsum(const Call& call) {
  std::string equation = call.attribute<std::string>("equation");
  std::erase(equation, ' ');
  const std::vector<Factor> factors =
      read_factors(call, std::string_view(equation).substr(0, equation.find("->")));
  const auto subscripts_from = [&](std::size_t first) {
    Subscripts all;
    for (std::size_t i = first; i < factors.size(); ++i)
      all = std::move(all) + factors[i].subscripts;
    return all;
  };
  const Subscripts result = result_subscripts(equation, subscripts_from(0));
  Factor product = factors.front();
  for (std::size_t i = 1; i < factors.size(); ++i) {
    product = contract(call, product, factors[i], result + subscripts_from(i + 1));
  }
  return {summed_down_to(call.builder, product, result).in_order(result)};
}

}  // namespace

Operators einsum_operators() { return {{"Einsum", lower_einsum, any_number, "equation"}}; }

}  // namespace provenn::onnx
