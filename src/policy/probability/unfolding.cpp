#include "policy/probability/unfolding.hpp"

#include <map>
#include <unordered_map>

#include "base/budget.hpp"
#include "policy/states/state_table.hpp"

namespace provenn::policy {
namespace {

// An epoch is the readings of all the counters (Hartmanns, Junges, Katoen and Quatmann 2018). Those
// that no later step can tell apart are one: all that are late, and all readings in a window that
// has no end.
class Epochs {
 public:
  static constexpr std::uint32_t late = 0;

  Epochs(std::span<const Counter> counters, const Mdp& mdp, Context& context)
      : counters_(counters), numbers_(*mdp.numbers), readings_(1), is_in_time_(1) {
    context.check_room(4 * mdp.branches.size());
    std::map<Gains, std::uint32_t> known;
    Gains costs(counters.size());
    for (std::size_t branch = 0; branch < mdp.branches.size(); ++branch) {
      poll(context, branch);
      for (std::size_t i = 0; i < counters.size(); ++i) {
        costs[i] = counters[i].costs != nullptr ? (*counters[i].costs)[branch] : NumberTable::one;
      }
      const auto [entry, is_new] = known.try_emplace(costs, costs_.size());
      if (is_new) costs_.push_back(costs);
      cost_of_branch_.push_back(entry->second);
    }
  }

  std::uint32_t first() { return epoch_of(Gains(counters_.size(), NumberTable::zero)); }
  bool is_in_time(std::uint32_t epoch) const { return is_in_time_[epoch] != 0; }

  std::uint32_t after(std::uint32_t epoch, std::uint32_t branch) {
    const std::uint32_t cost = cost_of_branch_[branch];
    const auto [entry, is_new] = successors_.try_emplace(std::uint64_t{epoch} << 32 | cost);
    if (!is_new) return entry->second;
    Gains readings = readings_[epoch];
    for (std::size_t i = 0; i < readings.size(); ++i) {
      if (readings[i] != saturated) readings[i] = numbers_.sum(readings[i], costs_[cost][i]);
    }
    return entry->second = epoch_of(std::move(readings));
  }

 private:
  static constexpr NumberId saturated = -1;

  std::uint32_t epoch_of(Gains readings) {
    bool is_early = false;
    for (std::size_t i = 0; i < readings.size(); ++i) {
      if (readings[i] == saturated) continue;
      const jani::Window& window = counters_[i].window;
      if (window.ends_before(numbers_[readings[i]])) return late;
      if (window.begins_after(numbers_[readings[i]])) {
        is_early = true;
      } else if (!window.upper) {
        readings[i] = saturated;
      }
    }
    const auto [entry, is_new] = epochs_.try_emplace(readings, readings_.size());
    if (is_new) {
      readings_.push_back(std::move(readings));
      is_in_time_.push_back(is_early ? 0 : 1);
    }
    return entry->second;
  }

  std::span<const Counter> counters_;
  NumberTable& numbers_;
  std::vector<Gains> costs_;  // The different costs that branches have, each for all counters.
  Indices cost_of_branch_;
  std::vector<Gains> readings_;
  Flags is_in_time_;
  std::map<Gains, std::uint32_t> epochs_;
  std::unordered_map<std::uint64_t, std::uint32_t> successors_;
};

}  // namespace

Unfolding unfold(const Mdp& mdp, const Until& runs, std::span<const Counter> counters,
                 const Indices& roots, Context& context, double most_states) {
  Epochs epochs(counters, mdp, context);
  Unfolding result{.mdp = Mdp(*mdp.numbers)};
  Indices epoch_of;
  StateTable table(2, 1, context);
  const auto number_of = [&](std::uint32_t origin, std::uint32_t epoch) {
    const std::array<Word, 2> key{origin + 1, epoch};
    const auto [number, is_new] = table.insert(key.data(), table.hash(key.data()));
    if (is_new) {
      *number = epoch_of.size();
      result.origins.push_back(origin);
      epoch_of.push_back(epoch);
    }
    return *number;
  };
  const std::uint32_t first = epochs.first();
  for (const std::uint32_t root : roots) result.from_roots.push_back(number_of(root, first));

  for (std::uint32_t state = 0; state < epoch_of.size(); ++state) {
    poll(context, state);
    if (state > most_states) throw OutOfWork();
    const std::uint32_t origin = result.origins[state];
    const std::uint32_t epoch = epoch_of[state];
    const bool is_late = epoch == Epochs::late;
    const bool is_granted = origin >= runs.granted_from && !is_late;
    const bool is_target = is_granted || (runs.target[origin] != 0 && epochs.is_in_time(epoch));
    const bool goes_on = runs.stay[origin] != 0 && !is_target && !is_late;
    result.is_late.push_back(is_late ? 1 : 0);
    result.runs.target.push_back(is_target ? 1 : 0);
    result.runs.stay.push_back(goes_on ? 1 : 0);
    if (goes_on) {
      result.mdp.check_room(mdp.branches_of_states(origin, origin + 1).size(), context);
      for (const std::uint32_t choice : mdp.choices_of(origin)) {
        for (auto at = mdp.branches_from[choice]; at < mdp.branches_from[choice + 1]; ++at) {
          const auto [target, weight] = mdp.branches[at];
          result.mdp.branches.push_back({number_of(target, epochs.after(epoch, at)), weight});
        }
        result.mdp.end_choice();
      }
    }
    result.mdp.end_state();
  }
  context.count("unfolded_states", epoch_of.size());
  return result;
}

}  // namespace provenn::policy
