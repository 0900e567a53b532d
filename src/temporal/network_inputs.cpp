#include "temporal/network_inputs.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "temporal/sampler.hpp"
#include "temporal/simulation.hpp"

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

}  // namespace

std::vector<NamedValue> inputs_in_random_runs(const Task& task) {
  constexpr std::size_t most_runs = 24;
  constexpr std::size_t most_steps = 2000;
  constexpr double most_work = 2e9;
  CallSample calls(task.system);
  Sampler sampler(task);
  sampler.observe_calls([&](std::size_t network, const auto& operands) {
    calls.add(network, operands, [](const Tape::Number& number) { return number.value; });
  });
  const std::size_t steps = std::min(task.property.last.value_or(most_steps), most_steps) + 1;
  // Short runs come first, so that a large network's work goes to more than one start.
  for (std::size_t run = 0, horizon = 2; run < most_runs && sampler.work() < most_work; ++run) {
    Sampler::Trial trial = sampler.draw(horizon = std::min(2 * horizon, steps));
    sampler.run(trial, {});
  }
  return calls.values();
}

std::vector<NamedValue> inputs_in_run(const System& system, const std::vector<Step>& run,
                                      Context& context) {
  CallSample calls(system);
  rerun(system, run, "the run", context, [&](std::size_t network, const auto& operands) {
    calls.add(network, operands, [](const Ball& number) { return round_nearest(number.centre); });
  });
  return calls.values();
}

}  // namespace provenn::systems
