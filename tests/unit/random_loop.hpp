// Random closed loops, and their runs in an arithmetic that shares no code with the sets.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "dice.hpp"
#include "formats/system/system_reader.hpp"
#include "model/system/evaluator.hpp"

namespace provenn::systems {

using Real = long double;
using Reals = std::vector<Real>;

/// A plant under an argmax policy, a smooth one or a gated cell, with any of noise, whole choices,
/// moving ranges, guards and assumptions. Properties speak of the number `watched`.
class RandomLoop {
 public:
  /// A loop that settles has noise and small gains, so that it mostly has a closed set.
  RandomLoop(Dice& dice, bool settles, bool needs_gates = false)
      : dice_(dice), gain_(settles ? 0.3 : 1) {
    const std::size_t size = dice.whole(1, 3);
    for (std::size_t i = 0; i < size; ++i) {
      const double lower = dice.decimal(-0.8, 0.5);
      const double width = dice.one_in(8) ? 0 : dice.among({0.02, 0.25, 1.0});
      line("state x{} in {} .. {:.3f}", i, lower, lower + width);
      states_.push_back(fmt::format("x{}", i));
    }
    if (size > 1 && dice.one_in(6)) line("start x0 - x1 <= {}", dice.decimal(0, 0.8));
    add_choices(settles);
    add_policy(needs_gates);
    if (dice.one_in(5)) line("assume {} <= {}", mixture(pushes_, 1), dice.decimal(0, 0.3));
    for (const std::string& state : states_) add_motion(state);
    line("let watched = {} + {}", states_[0], mixture(states_, 0.9));
  }

  std::string text(const std::string& property) const {
    return fmt::format("{}property p: {}\n", text_, property);
  }

  /// The reader takes networks from files. So it is given one of the right shape, which the drawn
  /// graph then replaces.
  System read(const std::string& property, Context& context) const {
    if (!network_) return read_system(text(property), "drawn", {}, context);
    const std::size_t inputs = network_->inputs().size();
    const std::size_t outputs = network_->outputs.size();
    const std::string file = fmt::format("{}random_loop_{}.nnet", testing::TempDir(), getpid());
    {
      std::ofstream stream(file);
      stream << fmt::format("1,{0},{1},{2}\n{0},{1}\n0\n0\n0\n0\n0\n", inputs, outputs,
                            std::max(inputs, outputs));
      for (std::size_t row = 0; row < 2 * outputs; ++row) {
        stream << fmt::format("{}\n", fmt::join(std::vector(row < outputs ? inputs : 1, 1), ","));
      }
    }
    System system = read_system(text(property), "drawn", {.networks = {{"net", file}}}, context);
    std::filesystem::remove(file);
    system.networks.at(0) = network_;
    return system;
  }

 private:
  using Names = std::vector<std::string>;

  template <typename... Arguments>
  void line(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
    text_ += fmt::format(pattern, std::forward<Arguments>(arguments)...) + "\n";
  }

  const std::string& any_state() { return states_[dice_.whole(0, states_.size() - 1)]; }

  std::string mixture(const Names& names, double size) {
    Names terms;
    for (const std::string& name : names) {
      terms.push_back(fmt::format("({})*{}", dice_.decimal(-size, size), name));
    }
    return fmt::format("({})", fmt::join(terms, " + "));
  }

  void add_choices(bool is_noisy) {
    const auto add = [&](const std::string& name, const std::string& range) {
      line("choose {} in {}", name, range);
      pushes_.push_back(name);
    };
    if (is_noisy || dice_.one_in(2))
      add("noise", dice_.one_in(2) ? "-0.05 .. 0.05" : "-0.3 .. 0.4");
    if (dice_.one_in(6)) add("kick", dice_.one_in(2) ? "integers -1 .. 1" : "{-0.3, 0.1}");
    if (dice_.one_in(6)) add("drift", fmt::format("-0.1*abs({}) .. 0.1 + 0.2*x0*x0", any_state()));
    if (dice_.one_in(10)) add("notch", "integers tanh(x0) - 1 .. 0.5*sin(x0) + 0.7");
  }

  Values layer(Graph& graph, const Values& inputs, std::size_t size, double gain) {
    const auto draw = [&](std::size_t count, double most) {
      std::vector<double> numbers(count);
      for (double& number : numbers) number = dice_.real(-most, most);
      return Coefficients(std::move(numbers));
    };
    const Values products =
        graph.add_linear(std::make_shared<Coefficients>(draw(size * inputs.size(), gain)), inputs);
    return graph.add_binary(Operation::add, products, graph.add_constants(draw(size, gain / 4)));
  }

  void add_network(Graph graph, const Names& arguments) {
    network_ = std::make_shared<const Graph>(std::move(graph));
    line("network net = \"drawn.nnet\"\nlet out = net({})", fmt::join(arguments, ", "));
  }

  void add_perceptron(std::size_t outputs) {
    Graph graph;
    Values values = graph.add_inputs(states_.size());
    const bool is_smooth = dice_.one_in(2);
    for (std::size_t depth = dice_.whole(1, 2); depth > 0; --depth) {
      values = layer(graph, values, dice_.whole(2, 9), dice_.among({0.7, 2.0}));
      values = is_smooth ? graph.add_function(functions::tanh, values) : graph.add_relu(values);
    }
    graph.outputs = layer(graph, values, outputs, 0.7);
    add_network(std::move(graph), states_);
  }

  // The outputs are the new memory: h for a GRU, and h and then c for an LSTM.
  void add_cell_network(bool is_lstm) {
    const std::size_t units = dice_.whole(1, is_lstm ? 2 : 5);
    const std::size_t size = is_lstm ? 2 * units : units;
    Graph graph;
    const Values input = graph.add_inputs(1);
    const Values hidden = graph.add_inputs(units);
    const auto unit = [&](const Function& function, Values operands) {
      operands.push_back(input[0]);
      return graph.add_function(function, layer(graph, operands, units, 2 * gain_));
    };
    const auto times = [&](const Values& left, const Values& right) {
      return graph.add_binary(Operation::multiply, left, right);
    };
    const Values keep = unit(functions::sigmoid, hidden);
    const Values admit = unit(functions::sigmoid, hidden);
    if (is_lstm) {
      const Values kept = times(keep, graph.add_inputs(units));
      const Values cell =
          graph.add_binary(Operation::add, kept, times(admit, unit(functions::tanh, hidden)));
      const Values shown = graph.add_function(functions::tanh, cell);
      graph.outputs = times(unit(functions::sigmoid, hidden), shown);
      graph.outputs.insert(graph.outputs.end(), cell.begin(), cell.end());
    } else {
      const Values fresh = unit(functions::tanh, times(admit, hidden));
      const Values change = graph.add_binary(Operation::subtract, hidden, fresh);
      graph.outputs = graph.add_binary(Operation::add, fresh, times(keep, change));
    }
    line("state memory = zeros({})", size);
    add_network(std::move(graph), {pushes_.empty() ? "x0" : "x0 + " + pushes_[0], "memory"});
    line("next memory = out\nlet action = out[0]");
  }

  void add_written_cell(bool is_lstm) {
    line("state h = 0");
    const auto unit = [&](const char* name, const char* function, const char* hidden) {
      line("let {} = {}({})", name, function, mixture({"x0", hidden}, 3 * gain_));
    };
    unit("keep", "sigmoid", "h");
    unit("admit", "sigmoid", "h");
    unit("fresh", "tanh", is_lstm ? "h" : "(admit*h)");
    if (is_lstm) {
      unit("show", "sigmoid", "h");
      line("state c in -0.1 .. 0.1\nlet cell = keep*c + admit*fresh");
      line("let action = show*tanh(cell)\nnext c = cell");
    } else {
      line("let action = (1 - keep)*fresh + keep*h");
    }
    line("next h = action");
  }

  void add_policy(bool needs_gates) {
    const std::size_t kind = dice_.whole(needs_gates ? 5 : 0, 6);
    if (kind < 3) {
      add_perceptron(dice_.whole(2, 3));
      line("let best = argmax(out)\nlet action = [-0.5, 0.5, 0.1][best]");
      if (dice_.one_in(3)) {
        line("state mode = 0\nnext mode = best");
        pushes_.emplace_back("(mode/4)");
      }
    } else if (kind < 5) {
      const std::size_t outputs = dice_.whole(1, 2);
      add_perceptron(outputs);
      line("let action = {}", outputs == 1 ? "out[0]" : "clip(out[0] - out[1], -0.6, 0.5)");
    } else if (kind == 5) {
      add_cell_network(dice_.one_in(2));
    } else {
      add_written_cell(dice_.one_in(2));
    }
    pushes_.emplace_back("action");
  }

  // The last of these has a fault where the root is undefined.
  std::string bend() {
    const std::string one = any_state();
    const std::string other = any_state();
    const char* pattern = dice_.among(
        {"0", "0", "sin(3*{0})", "cos({0} + {1})*{1}", "tanh({0})*{1}", "{0}*clip({1}, -1, 1)",
         "{0}/(1.5 + cos(2*{1}))", "{0}/(1 + {1}*{1})", "exp(-abs({0}))", "max({0}, -{1})",
         "(if {0} + {1} > {2} then 0.5 else -{0})", "(if {0} < {2} and {1} >= 0 then {1} else 0.3)",
         "(if step < 3 then {0} else {2})", "sqrt(abs({0}))", "sqrt({0} + 1)"});
    return fmt::format(fmt::runtime(pattern), one, other, dice_.decimal(-0.3, 0.3));
  }

  void add_motion(const std::string& state) {
    const double memory = gain_ < 1 ? dice_.decimal(-0.5, 0.7) : dice_.decimal(0.6, 1.05);
    const std::string coupling = mixture(states_, 0.3 * gain_);
    const std::string curve = mixture({bend()}, 0.4 * gain_);
    line("next {0} = ({1})*{0} + {2} + {3} + {4}", state, memory, coupling, curve,
         mixture(pushes_, 0.4));
  }

  Dice& dice_;
  double gain_;
  std::string text_;
  Names states_;
  Names pushes_;  // What moves the plant beside its state.
  std::shared_ptr<const Graph> network_;
};

/// An arithmetic for an `Evaluator`. Each pick lies at its share of the way through its range.
struct RealArithmetic {
  using Number = Real;

  std::span<const double> shares;
  /// A decision was so close that rounding may have turned it.
  bool is_doubtful = false;

  static Real real(const Rational& number) {
    const double high = number.get_d();
    return static_cast<Real>(high) + Rational(number - high).get_d();
  }
  const Reals& numbers_in(const Expression& expression) {
    Reals& numbers = converted[&expression];
    if (numbers.empty()) std::ranges::transform(expression.numbers, back_inserter(numbers), real);
    return numbers;
  }

  Real constant(const Expression& expression) { return numbers_in(expression)[0]; }
  static Real whole(std::size_t number) { return static_cast<Real>(number); }
  Real sum(const Expression& expression, const auto& operand) {
    const Reals& numbers = numbers_in(expression);
    Real total = numbers.back();
    for (std::size_t i = 0; i + 1 < numbers.size(); ++i) total += numbers[i] * operand(i);
    return total;
  }
  static Real combine(Op op, Real left, Real right) {
    if (op == Op::multiply) return left * right;
    if (op == Op::divide) return left / right;
    return op == Op::maximum ? std::max(left, right) : std::min(left, right);
  }
  static Real apply(const Function& function, Real x) {
    if (&function == &functions::tanh) return std::tanh(x);
    if (&function == &functions::sigmoid) return 1 / (1 + std::exp(-x));
    if (&function == &functions::sin) return std::sin(x);
    if (&function == &functions::cos) return std::cos(x);
    if (&function == &functions::exp) return std::exp(x);
    if (&function == &functions::sqrt) return std::sqrt(x);
    throw std::logic_error("no loop has this function");
  }
  static Real floor(Real x) { return std::floor(x); }
  Real pick(const Expression& choice, Real lower, Real upper) const {
    const Real share = shares[choice.index];
    if (choice.op == Op::real_choice) return (1 - share) * lower + share * upper;
    const Real most = std::floor(upper);
    return std::min(std::round(std::ceil(lower) + share * (most - std::ceil(lower))), most);
  }
  static Reals call(const Graph& graph, const Reals& inputs) {
    Reals values;
    auto input = inputs.begin();
    for (const Node& node : graph.nodes()) {
      for (std::size_t i = 0; i < node.size; ++i) {
        values.push_back(node.operation == Operation::input ? *input++ : result(node, i, values));
      }
    }
    Reals outputs;
    for (const Value output : graph.outputs) outputs.push_back(values[output]);
    return outputs;
  }
  int sign(Real number) {
    is_doubtful |= number != 0 && std::abs(number) < 1e-14L;
    return number < 0 ? -1 : static_cast<int>(number > 0);
  }
  int compare(Real left, Real right) { return sign(left - right); }
  static std::optional<std::size_t> index(Real number, std::size_t count) {
    if (number != std::floor(number) || number < 0 || number >= whole(count)) return std::nullopt;
    return static_cast<std::size_t>(number);
  }

  static Real result(const Node& node, std::size_t i, const Reals& values) {
    const auto left = [&] { return values[node.left[i]]; };
    const auto right = [&] { return values[node.right[i]]; };
    switch (node.operation) {
      case Operation::constant:
        return node.coefficients->nearest()[i];
      case Operation::linear: {
        Real total = 0;
        for (std::size_t j = 0; j < node.left.size(); ++j) {
          total += node.coefficients->nearest()[i * node.left.size() + j] * values[node.left[j]];
        }
        return total;
      }
      case Operation::function:
        return apply(*node.function, left());
      case Operation::add:
        return left() + right();
      case Operation::subtract:
        return left() - right();
      case Operation::multiply:
        return left() * right();
      case Operation::maximum:
        return std::max(left(), right());
      case Operation::input:
      case Operation::divide:
      case Operation::minimum:
      case Operation::matrix_product:
      case Operation::log_add:
        break;
    }
    throw std::logic_error("no loop has this operation");
  }

  std::map<const Expression*, Reals> converted;
};

/// The shares of a run's picks: first the start's, and then those of each step in turn.
using Shares = std::vector<double>;

struct SimulatedRun {
  std::vector<Reals> states;  ///< At each step that the run gets to with the property pending.
  Reals watched;              ///< At each of those whose checks pass.
  /// The step at which it breaks the property or has a fault.
  std::optional<std::size_t> failure;
};

class Simulator {
 public:
  explicit Simulator(const System& system)
      : system_(system),
        watched_(std::ranges::find(system.variables, "watched", &Variable::name)->values[0]) {}

  Shares draw(Dice& dice, std::size_t steps) const {
    Shares shares(system_.start.picks.size() + steps * system_.step.picks.size());
    const bool is_steady = dice.one_in(3);
    for (std::size_t i = 0; i < shares.size(); ++i) {
      const bool repeats = is_steady && i >= system_.start.picks.size() + system_.step.picks.size();
      shares[i] = repeats ? shares[i - system_.step.picks.size()] : dice.share();
    }
    return shares;
  }

  /// The run ends early at a decision that rounding may have turned, or once it has left all
  /// bounds.
  SimulatedRun run(std::span<const double> shares, std::size_t steps) {
    SimulatedRun run;
    Evaluator evaluator(system_, arithmetic_);
    arithmetic_.is_doubtful = false;
    const auto stops = [&](const Check* check, std::size_t step) {
      const bool is_fault = check != nullptr && check->kind == Check::Kind::fault;
      if (is_fault && !arithmetic_.is_doubtful) run.failure = step;
      return check != nullptr || arithmetic_.is_doubtful;
    };
    arithmetic_.shares = shares;
    if (stops(evaluator.stop(system_.start.checks), 0)) return run;
    for (std::size_t step = 0; step < steps; ++step) {
      const Reals state = evaluator.numbers(step == 0 ? system_.start.next : system_.step.next);
      const auto is_vast = [](Real x) { return !(std::abs(x) < 1e6); };
      if (arithmetic_.is_doubtful || std::ranges::any_of(state, is_vast)) break;
      evaluator.enter(run.states.emplace_back(state));
      arithmetic_.shares =
          shares.subspan(system_.start.picks.size() + step * system_.step.picks.size());
      if (stops(evaluator.stop(system_.step.checks), step)) break;
      run.watched.push_back(evaluator.number(watched_));
      const Check* fault = nullptr;
      const Standing standing = evaluator.judge(system_.properties[0], step, fault);
      if (stops(fault, step)) break;
      if (standing == Standing::broken) run.failure = step;
      if (standing != Standing::pending) break;
      if (stops(evaluator.stop(system_.step.late_checks), step)) break;
    }
    return run;
  }

 private:
  const System& system_;
  Id watched_;
  RealArithmetic arithmetic_;
};

}  // namespace provenn::systems
