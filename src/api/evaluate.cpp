#include "provenn/evaluate.hpp"

#include <algorithm>
#include <span>

#include "api/answer.hpp"
#include "api/reading.hpp"
#include "formats/fail.hpp"
#include "formats/system/agent.hpp"
#include "formats/system/system_reader.hpp"
#include "model/evaluate.hpp"
#include "search/ball_finder.hpp"
#include "systems/step/network_inputs.hpp"

namespace provenn {
namespace {

/// What the formula's L1 and L2 balls imply of single inputs.
std::map<Value, Interval> bounds_by_balls(const Query& query) {
  const std::optional<Query> found = with_balls_found(query);
  if (!found) return {};
  std::map<Value, Interval> bounds;
  for (const NormBall& ball : found->balls) {
    for (const NormBall::Axis& axis : ball.axes) {
      if (axis.from || ball.limit < 0) continue;
      const Rational reach = ball.reach(axis);
      bounds[query.graph->inputs()[axis.input]] = {round_down(axis.centre - reach),
                                                   round_up(axis.centre + reach)};
    }
  }
  return bounds;
}

}  // namespace

NetworkSizes sizes_of(const Network& network, std::size_t inputs, const Options& options) {
  NetworkSizes sizes;
  within_limits(options, [&](Context& context) {
    const auto file = Internals::cache(network).read({.count = inputs}, context);
    for (const TensorInfo& input : file->inputs) sizes.input_shapes.push_back(input.shape);
    sizes.outputs = file->graph->outputs.size();
    sizes.batch = file->batch_size();
  });
  return sizes;
}

std::vector<double> evaluate(const Network& network, const std::vector<double>& point) {
  std::vector<double> outputs;
  within_limits({}, [&](Context& context) {
    const auto file = Internals::cache(network).read({.count = point.size()}, context);
    const auto& graph = file->graph;
    if (point.size() != graph->inputs().size()) {
      fail("the point has another size than the network's input");
    }
    file->check_integers(point);
    const std::vector<double> values = evaluate(*graph, std::span(point));
    for (const Value output : graph->outputs) outputs.push_back(values[output]);
  });
  return outputs;
}

InputBox enclosing_box(const std::map<std::string, Network>& networks,
                       const Specification& specification, const Options& options) {
  InputBox box;
  within_limits(options, [&](Context& context) {
    const Question region =
        Internals::read(networks, specification, context, {.inputs_alone = true});
    const std::vector<Interval> plain = input_box(region);
    const std::map<Value, Interval> in_balls = bounds_by_balls(region.query);
    for (std::size_t i = 0; i < plain.size(); ++i) {
      const auto ball = in_balls.find(region.inputs[i]);
      const auto [lower, upper] =
          ball == in_balls.end() ? plain[i] : intersect(plain[i], ball->second);
      box.lower.doubles.push_back(lower);
      box.upper.doubles.push_back(upper);
    }
  });
  return box;
}

struct SteppedNetwork::State {
  systems::Agent agent;
};

SteppedNetwork::SteppedNetwork(const std::filesystem::path& file) {
  within_limits({}, [&](Context& context) {
    state_ = std::make_shared<State>(State{systems::read_agent(file, NnetScaling::off, context)});
  });
  for (const systems::Agent::Part& part : state_->agent.parts) {
    if (!part.refusal.empty()) fail("{}: {}", file.string(), part.refusal);
  }
}

bool SteppedNetwork::remembers() const { return !state_->agent.memory.empty(); }

std::vector<double> SteppedNetwork::run(const std::vector<std::vector<double>>& steps) const {
  const systems::Agent& agent = state_->agent;
  if (steps.empty()) fail("there is no time step to run");
  if (std::ranges::any_of(steps, [&](const auto& step) { return step.size() != agent.inputs(); })) {
    fail("a time step has another size than the network's input");
  }
  std::vector<double> outputs;
  within_limits({}, [&](Context& context) { outputs = agent.run(steps, context); });
  using Kind = systems::Agent::Number::Kind;
  std::vector<double> results;
  for (const auto& [kind, first, count] : agent.numbers()) {
    std::size_t best = first;
    for (std::size_t i = first; i < first + count; ++i) {
      if (kind == Kind::last_argmax ? outputs[i] >= outputs[best] : outputs[i] > outputs[best])
        best = i;
    }
    results.push_back(kind == Kind::output ? outputs[first] : static_cast<double>(best - first));
  }
  return results;
}

std::vector<NamedValue> network_calls(const SystemFile& system, const std::string& property,
                                      const std::vector<Step>& run, const Options& options) {
  std::vector<NamedValue> calls;
  within_limits(options, [&](Context& context) {
    systems::System model = load_system(system, context);
    const systems::Task task{model, systems::select_property(model, property, system.file),
                             context};
    calls = run.empty() ? systems::inputs_in_window(task) : systems::inputs_in_run(task, run);
  });
  return calls;
}

}  // namespace provenn
