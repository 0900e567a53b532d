#include "policy/probability/mdp.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace provenn::policy {
namespace {

using Numbers = std::vector<std::uint32_t>;

void poll(Context& context, std::size_t count) {
  if (count % 4096 == 0) context.check();
}

// The least set that has the goal, and each state from which some choice may lead into the set.
// With `by_every_choice`, all of the state's choices must be able to.
std::vector<bool> attractor(const Mdp& mdp, std::vector<bool> goal, bool by_every_choice,
                            Context& context) {
  context.check_room(8 * mdp.branches.size() + 24 * mdp.states());
  std::vector<std::size_t> arrivals_from(mdp.states() + 2);
  for (const Mdp::Branch& branch : mdp.branches) ++arrivals_from[branch.target + 2];
  std::partial_sum(arrivals_from.begin(), arrivals_from.end(), arrivals_from.begin());
  Numbers arrivals(mdp.branches.size());
  Numbers owners(mdp.choices());
  Numbers needed(mdp.states(), 1);
  Numbers found;
  for (std::uint32_t state = 0; state < mdp.states(); ++state) {
    poll(context, state);
    if (goal[state]) found.push_back(state);
    if (by_every_choice) needed[state] = mdp.choices_from[state + 1] - mdp.choices_from[state];
    for (auto choice = mdp.choices_from[state]; choice < mdp.choices_from[state + 1]; ++choice) {
      owners[choice] = state;
      for (const auto& branch : mdp.branches_of(choice)) {
        arrivals[arrivals_from[branch.target + 1]++] = choice;
      }
    }
  }

  std::vector<bool> is_counted(mdp.choices());
  for (std::size_t i = 0; i < found.size(); ++i) {
    poll(context, i);
    for (auto at = arrivals_from[found[i]]; at < arrivals_from[found[i] + 1]; ++at) {
      const std::uint32_t owner = owners[arrivals[at]];
      if (goal[owner] || is_counted[arrivals[at]]) continue;
      is_counted[arrivals[at]] = true;
      if (--needed[owner] > 0) continue;
      goal[owner] = true;
      found.push_back(owner);
    }
  }
  return goal;
}

struct Components {
  Numbers of_state;  // A component leads only to those with a lower number.
  Numbers order;     // The states, by component.
};

// Tarjan's algorithm without recursion, on the choices that are not left out.
Components find_components(const Mdp& mdp, const std::vector<bool>& left_out, Context& context) {
  constexpr std::uint32_t none = -1;
  struct Frame {
    std::uint32_t state;
    std::uint32_t own_index;
    std::size_t choice;
    std::size_t branch;
  };
  Components result{Numbers(mdp.states(), none), {}};
  Numbers lowest(mdp.states(), none);
  Numbers open;
  std::vector<Frame> frames;
  std::uint32_t visited = 0;
  std::uint32_t components = 0;
  const auto enter = [&](std::uint32_t state) {
    poll(context, visited);
    const std::size_t choice = mdp.choices_from[state];
    frames.push_back({state, visited, choice, mdp.branches_from[choice]});
    lowest[state] = visited++;
    open.push_back(state);
  };
  for (std::uint32_t root = 0; root < mdp.states(); ++root) {
    if (lowest[root] == none) enter(root);
    while (!frames.empty()) {
      auto& [state, own_index, choice, branch] = frames.back();
      if (choice == mdp.choices_from[state + 1]) {
        if (lowest[state] == own_index) {
          for (; result.of_state[state] == none; open.pop_back()) {
            result.of_state[open.back()] = components;
            result.order.push_back(open.back());
          }
          ++components;
        }
        frames.pop_back();
      } else if (left_out[choice] || branch == mdp.branches_from[choice + 1]) {
        branch = mdp.branches_from[++choice];
      } else if (const std::uint32_t next = mdp.branches[branch].target; lowest[next] == none) {
        enter(next);
      } else {
        if (result.of_state[next] == none) lowest[state] = std::min(lowest[state], lowest[next]);
        ++branch;
      }
    }
  }
  return result;
}

// Merges the states of each class. Classes 0 and 1 lose all their choices.
Mdp quotient(const Mdp& mdp, const Numbers& classes, const std::vector<bool>& kept,
             Context& context) {
  context.check_room(8 * (mdp.branches.size() + mdp.choices() + 2 * mdp.states()));
  std::uint32_t count = 2;
  for (const std::uint32_t each : classes) count = std::max(count, each + 1);
  Numbers ends(count + 1);
  for (const std::uint32_t each : classes) ++ends[each + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Numbers members(classes.size());
  for (std::uint32_t state = 0; state < classes.size(); ++state) {
    members[ends[classes[state]]++] = state;
  }

  Mdp merged{.weights = mdp.weights};
  merged.end_state(false);
  merged.end_state(true);
  for (std::uint32_t each = 2; each < count; ++each) {
    poll(context, each);
    for (std::size_t at = ends[each - 1]; at < ends[each]; ++at) {
      const std::uint32_t state = members[at];
      for (auto choice = mdp.choices_from[state]; choice < mdp.choices_from[state + 1]; ++choice) {
        if (!kept[choice]) continue;
        for (const auto& [target, weight] : mdp.branches_of(choice)) {
          merged.branches.push_back({classes[target], weight});
        }
        merged.end_choice();
      }
    }
    merged.end_state(false);
  }
  return merged;
}

// A choice that can leave its component is in no end component. What remains once there is no such
// choice are the maximal ones.
Numbers end_components(const Mdp& mdp, std::vector<bool>& leaves, Context& context) {
  while (true) {
    Numbers components = find_components(mdp, leaves, context).of_state;
    bool changed = false;
    for (std::uint32_t state = 0; state < mdp.states(); ++state) {
      poll(context, state);
      for (auto choice = mdp.choices_from[state]; choice < mdp.choices_from[state + 1]; ++choice) {
        for (const Mdp::Branch& branch : mdp.branches_of(choice)) {
          if (leaves[choice] || components[branch.target] == components[state]) continue;
          leaves[choice] = true;
          changed = true;
        }
      }
    }
    if (!changed) return components;
  }
}

}  // namespace

std::uint32_t Mdp::weight_of(const Rational& probability) {
  const auto [entry, is_new] = weight_numbers.try_emplace(probability, weights.size());
  if (is_new) weights.push_back(probability);
  return entry->second;
}

ReducedMdp reduce(const Mdp& mdp, Optimum optimum, Context& context) {
  // For the least value, an end component is a way to stay for ever, so its value is 0 already.
  const bool greatest = optimum == Optimum::greatest;
  const std::vector<bool> is_positive = attractor(mdp, mdp.is_target, !greatest, context);
  std::vector<bool> leaves(mdp.choices(), !greatest);
  Numbers classes = end_components(mdp, leaves, context);
  for (std::uint32_t state = 0; state < mdp.states(); ++state) {
    classes[state] = mdp.is_target[state] ? 1 : is_positive[state] ? classes[state] + 2 : 0;
  }
  const Mdp stopping = quotient(mdp, classes, leaves, context);

  // Every run now ends, so the value is 1 exactly where state 0 can be, or must be, avoided. The
  // numbers that no class took have no choice, and drop out here.
  std::vector<bool> zero(stopping.states());
  zero[0] = true;
  const std::vector<bool> is_below_one = attractor(stopping, std::move(zero), greatest, context);
  const auto [components, order] =
      find_components(stopping, std::vector<bool>(stopping.choices()), context);
  ReducedMdp reduced;
  Numbers numbers(stopping.states(), 1);
  numbers[0] = 0;
  std::uint32_t next = 2;
  std::uint32_t last_component = -1;
  for (const std::uint32_t state : order) {
    if (state == 0 || !is_below_one[state]) continue;
    if (std::exchange(last_component, components[state]) != components[state]) {
      reduced.component_ends.emplace_back();
    }
    numbers[state] = next++;
    reduced.component_ends.back() = next;
  }
  reduced.mdp = quotient(stopping, numbers, std::vector<bool>(stopping.choices(), true), context);
  for (const std::uint32_t each : classes) reduced.state_of.push_back(numbers[each]);
  return reduced;
}

}  // namespace provenn::policy
