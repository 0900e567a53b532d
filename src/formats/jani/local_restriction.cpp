#include "formats/jani/local_restriction.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "model/jani/region.hpp"

namespace provenn::jani {
namespace {

// Halves regions of states until the conditions are decided on them.
class RestrictionSearch {
 public:
  RestrictionSearch(const Json& place, Context& context) : place_(place), context_(context) {}

  // A box that fixes the slots, has a state of `whole`, and has none that meets `local`.
  std::optional<Ranges> find_excluded(const StateRegion& whole, const Expression& local,
                                      std::span<const Slot> slots) {
    for (std::vector<StateRegion> open{whole}; !open.empty();) {
      const StateRegion region = take_last(open);
      const auto is_free = [&](Slot slot) { return !region.box[slot].is_point(); };
      if (const auto slot = std::ranges::find_if(slots, is_free); slot != slots.end()) {
        if (truth_on(local, region.box) != Truth::yes) add_halves(region, *slot, open);
        continue;
      }
      StateRegion restricted(region.box, context_);
      if (restricted.assume(local) && has_state(restricted)) continue;
      if (has_state(region)) return region.box;
    }
    return std::nullopt;
  }

 private:
  // The box does not decide a region's fact, so each fact reads a slot that is still free.
  bool has_state(const StateRegion& whole) {
    for (std::vector<StateRegion> open{whole}; !open.empty();) {
      const StateRegion region = take_last(open);
      if (region.facts.empty()) return true;
      add_halves(region, *free_slot(region.facts.front(), region.box), open);
    }
    return false;
  }

  StateRegion take_last(std::vector<StateRegion>& open) {
    constexpr std::size_t most_regions = 1'000'000;
    context_.check();
    if (++regions_ > most_regions) {
      place_.unsupported("an automaton's restriction that reads so many initial global values");
    }
    StateRegion last = std::move(open.back());
    open.pop_back();
    return last;
  }

  static void add_halves(const StateRegion& region, Slot slot, std::vector<StateRegion>& open) {
    const Integer middle = std::midpoint(region.box[slot].lower, region.box[slot].upper);
    for (const Range range : {Range{.lower = middle + 1}, Range{.upper = middle}}) {
      StateRegion half = region;
      if (half.assume(within(variable(slot), range))) open.push_back(std::move(half));
    }
  }

  const Json& place_;
  Context& context_;
  std::size_t regions_ = 0;
};

}  // namespace

void require_local_effect(const Expression& local, const Expression& global, Slot global_slots,
                          const Model& model, const Json& place, Context& context) {
  std::vector<bool> is_read(model.variables.size());
  mark_slots(local, is_read);
  std::vector<Slot> slots;
  for (Slot slot = 0; slot < global_slots; ++slot) {
    if (is_read[slot]) slots.push_back(slot);
  }
  if (slots.empty()) return;
  StateRegion initial(model.domain(), context);
  if (!initial.assume(global)) return;
  const auto excluded = RestrictionSearch(place, context).find_excluded(initial, local, slots);
  if (!excluded) return;

  std::vector<std::string> values;
  values.reserve(slots.size());
  for (const Slot slot : slots) {
    values.push_back(fmt::format("{}={}", model.variables[slot].name, (*excluded)[slot].lower));
  }
  place.fail(
      "an automaton cannot restrict global variables, but no values of its own meet this where {}; "
      "restrict those in the model's `restrict-initial`",
      fmt::join(values, ", "));
}

}  // namespace provenn::jani
