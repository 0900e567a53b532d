#include "model/system/named_set.hpp"

#include <cassert>

namespace provenn::systems {

void NamedSet::write(ProofBytes& bytes) const {
  bytes.count(step);
  bytes.count(assumed);
  for (const std::optional<Rational>& number : fixed) {
    bytes.count(number ? 1 : 0);
    if (number) bytes.rational(*number);
  }
  bytes.count(slabs.size());
  for (const auto& [normal, range] : slabs) {
    assert(normal.size() == fixed.size());
    for (const double weight : normal) bytes.real(weight);
    bytes.interval(range);
  }
}

NamedSet NamedSet::read(ProofCursor& cursor, std::size_t slots, Context& context) {
  constexpr std::size_t most_steps = 1'000'001;
  NamedSet set{.step = cursor.index(most_steps, "step"),
               .assumed = cursor.index(most_steps, "number of steps")};
  while (set.fixed.size() < slots) {
    context.check();
    const bool is_fixed = cursor.index(2, "kind of slot") == 1;
    set.fixed.push_back(is_fixed ? std::optional(cursor.rational()) : std::nullopt);
  }
  for (std::uint64_t count = cursor.count(); count > 0; --count) {
    context.check();
    auto& [normal, range] = set.slabs.emplace_back();
    while (normal.size() < slots) normal.push_back(cursor.finite());
    range = cursor.interval();
    if (range.lower == infinity || range.upper == -infinity) {
      throw Rejection("a range is infinite on the wrong side");
    }
  }
  return set;
}

}  // namespace provenn::systems
