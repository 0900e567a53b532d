#include "model/jani/transitions.hpp"

#include <algorithm>

#include "model/jani/stepper.hpp"

namespace provenn::jani {

std::vector<Transition> transitions(const Model& model, StateView state, Context& context,
                                    const ActionFilter& is_wanted,
                                    const std::function<bool(const Successor&)>& suffices) {
  Poller poller(context);
  Stepper stepper(model, context);
  std::vector<Transition> found;
  const auto goes_on = [&] { return !suffices || !suffices(found.back().successors.back()); };
  for (const Sync& sync : model.syncs) {
    if (auto joint = find_undefined_guard(model, sync, state, poller)) {
      for (std::uint32_t& each : *joint) each = model.edges[each].first;
      found.push_back(
          {.place = model.place(*joint), .successors = {{.error = undefined_in_words}}});
      if (!goes_on()) break;
    }
    if (is_wanted && !is_wanted(sync.action)) continue;

    std::vector<std::vector<std::uint32_t>> enabled = sync.edges;
    for (std::vector<std::uint32_t>& edges : enabled) {
      std::erase_if(edges, [&](std::uint32_t edge) {
        poller.count(model.edges[edge].enabled->cost);
        return !holds(model.edges[edge].enabled, state);
      });
    }
    if (std::ranges::any_of(enabled, [](const auto& edges) { return edges.empty(); })) continue;
    const std::vector<Indices> lists(enabled.begin(), enabled.end());
    const auto note = [&](Destinations joint, std::uint32_t position) {
      if (position == 0) found.push_back({sync.action, model.place(joint)});
      Successor next{model.probability(joint, state), State(state.size())};
      if (!stepper.apply(joint, state, next.state.data()))
        next.error = stepper.describe_error(joint);
      found.back().successors.push_back(std::move(next));
      return goes_on();
    };
    if (!stepper.for_each_outcome(lists, state, note)) break;
  }
  return found;
}

}  // namespace provenn::jani
