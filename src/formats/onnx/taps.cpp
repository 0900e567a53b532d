#include "formats/onnx/taps.hpp"

#include <algorithm>
#include <utility>

#include "formats/onnx/layout.hpp"

namespace provenn::onnx {

Taps merged(Taps taps) {
  std::ranges::stable_sort(taps, {}, &Tap::position);
  Taps distinct;
  for (Tap& tap : taps) {
    if (!distinct.empty() && distinct.back().position == tap.position) {
      distinct.back().weight += tap.weight;
    } else {
      distinct.push_back(std::move(tap));
    }
  }
  std::erase_if(distinct, [](const Tap& tap) { return tap.weight == 0; });
  return distinct;
}

Tensor weighted_sums(Builder& builder, const Tensor& x, std::size_t axis,
                     const std::vector<Taps>& sums) {
  Shape shape = x.shape;
  shape[axis] = std::ssize(sums);
  builder.make_room(shape);
  Shape along_axis(x.rank() - axis, 1);
  along_axis.front() = std::ssize(sums);

  std::size_t longest = 0;
  for (const Taps& taps : sums) longest = std::max(longest, taps.size());
  Tensor total = broadcast(scalar(0, x.type), shape);
  for (std::size_t term = 0; term < longest; ++term) {
    Integers positions;
    std::vector<Rational> weights;
    for (const Taps& taps : sums) {
      // A sum that has run out of taps reads its last one again, with the weight zero.
      positions.push_back(taps.empty() ? 0 : taps[std::min(term, taps.size() - 1)].position);
      weights.push_back(term < taps.size() ? taps[term].weight : Rational(0));
    }
    const Tensor factors = constant(along_axis, std::move(weights), x.type);
    total = builder.add(total, builder.multiply(take(x, axis, positions), factors));
  }
  return total;
}

}  // namespace provenn::onnx
