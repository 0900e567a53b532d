#include "formats/integer_inputs.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace provenn {

void restrict_to_integers(const std::vector<std::optional<Interval>>& integers, bool around_point,
                          Question& question) {
  constexpr double wide = 0x1p30;
  if (std::ranges::none_of(integers, &std::optional<Interval>::has_value)) return;
  Query& query = question.query;
  const std::vector<Interval> box = input_box(question);
  query.is_integer.resize(query.graph->inputs().size());
  std::vector<Formula> parts;
  parts.push_back(std::move(query.violation));
  for (std::size_t i = 0; i < integers.size(); ++i) {
    const std::optional<Interval>& range = integers[i];
    if (!range) continue;
    const Value input = question.inputs[i];
    query.is_integer[input] = true;
    for (const int side : {-1, 1}) {
      const double limit = side < 0 ? -range->lower : range->upper;
      const double given = side < 0 ? -box[i].lower : box[i].upper;
      if (given > limit && (limit < wide || around_point || std::isfinite(given)))
        parts.push_back(Formula::of({{{input, side}}, -limit}));
    }
  }
  query.violation = Formula::all(std::move(parts));
}

}  // namespace provenn
