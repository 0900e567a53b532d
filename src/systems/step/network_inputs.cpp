#include "systems/step/network_inputs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <utility>

#include "model/system/first_arguments.hpp"
#include "systems/step/sampler.hpp"
#include "systems/step/simulation.hpp"

namespace provenn::systems {
namespace {

/// Keeps a fair sample of each network's calls (Vitter's reservoir), and the least and greatest
/// value of each argument, since a sample seldom has what only the end of a run reaches.
class CallSample {
 public:
  explicit CallSample(const System& system) : system_(system), seen_(system.networks.size()) {}

  template <typename Numbers, typename ToDouble>
  void add(std::size_t network, const Numbers& operands, const ToDouble& to_double) {
    Point point(system_.signatures[network].arguments);
    for (std::size_t i = 0; i < point.size(); ++i) point[i] = to_double(operands[i]);
    if (!std::ranges::all_of(point, [](double value) { return std::isfinite(value); })) return;
    Seen& seen = seen_[network];
    if (seen.calls++ == 0) seen.least = seen.greatest = point;
    for (std::size_t i = 0; i < point.size(); ++i) {
      seen.least[i] = std::min(seen.least[i], point[i]);
      seen.greatest[i] = std::max(seen.greatest[i], point[i]);
    }
    if (seen.sample.size() < sample_size) {
      seen.sample.push_back(std::move(point));
    } else if (const std::size_t place = random_() % seen.calls; place < sample_size) {
      seen.sample[place] = std::move(point);
    }
  }

  std::vector<NamedValue> values() const {
    std::vector<NamedValue> all;
    for (std::size_t network = 0; network < seen_.size(); ++network) {
      const Seen& seen = seen_[network];
      if (seen.calls == 0) continue;
      const std::string& name = system_.signatures[network].name;
      all.push_back({name, seen.greatest});
      all.push_back({name, seen.least});
      for (const Point& point : seen.sample) all.push_back({name, point});
    }
    return all;
  }

 private:
  static constexpr std::size_t sample_size = 16;

  using Point = std::vector<double>;
  struct Seen {
    std::size_t calls = 0;
    Point least{};
    Point greatest{};
    std::vector<Point> sample{};
  };

  const System& system_;
  std::vector<Seen> seen_;
  std::minstd_rand random_{};
};

std::size_t steps_in_window(const Property& property, std::size_t most) {
  return std::min(property.last.value_or(most), most - 1) + 1;
}

std::vector<NamedValue> inputs_in_random_runs(const Task& task) {
  constexpr std::size_t most_runs = 24;
  constexpr double most_work = 2e9;
  CallSample calls(task.system);
  Sampler sampler(task);
  sampler.observe_calls([&](std::size_t network, const auto& operands) {
    calls.add(network, operands, [](const Tape::Number& number) { return number.value; });
  });
  // Short runs come first, so that a large network's work goes to more than one start.
  const std::size_t steps = steps_in_window(task.property, 100'000);
  for (std::size_t run = 0, horizon = 2; run < most_runs && sampler.work() < most_work; ++run) {
    horizon = std::min(2 * horizon, steps);
    Sampler::Trial trial = sampler.draw(horizon);
    sampler.run(trial, {});
  }
  return calls.values();
}

// Intervals pass over conditions, so they show the calls that no random run gets to, such as those
// behind an equality in a `start` line.
std::vector<NamedValue> inputs_in_ranges(const Task& task) {
  constexpr std::size_t most_values = 200'000;
  constexpr double blown_up = 1e12;  // A range this wide comes from intervals, and not from runs.
  std::size_t values = task.system.expressions.size();
  for (const auto& network : task.system.networks) values += network->value_count();
  const std::size_t steps = steps_in_window(task.property, 1 + most_values / values);
  CallSample calls(task.system);
  for (const Arguments& step : first_arguments(task.system, {}, steps)) {
    for (std::size_t network = 0; network < step.size(); ++network) {
      const std::vector<Interval>& box = step[network];
      const auto is_narrow = [](Interval range) { return range.width() < blown_up; };
      if (box.empty() || !std::ranges::all_of(box, is_narrow)) continue;
      calls.add(network, box, [](Interval range) { return range.lower; });
      calls.add(network, box, [](Interval range) { return range.middle(); });
      calls.add(network, box, [](Interval range) { return range.upper; });
    }
  }
  return calls.values();
}

}  // namespace

std::vector<NamedValue> inputs_in_window(const Task& task) {
  // The two take turns, since a large network is compared at the first few only.
  const std::array sources{inputs_in_random_runs(task), inputs_in_ranges(task)};
  std::vector<NamedValue> all;
  for (std::size_t i = 0; i < std::max(sources[0].size(), sources[1].size()); ++i) {
    for (const auto& source : sources) {
      if (i < source.size()) all.push_back(source[i]);
    }
  }
  return all;
}

std::vector<NamedValue> inputs_in_run(const Task& task, const std::vector<Step>& run) {
  CallSample calls(task.system);
  observe_rerun(task, run, [&](std::size_t network, const auto& operands) {
    calls.add(network, operands, [](const Ball& number) { return round_nearest(number.centre); });
  });
  return calls.values();
}

}  // namespace provenn::systems
