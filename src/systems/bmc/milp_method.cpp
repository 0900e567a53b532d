#include "systems/bmc/milp_method.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/parameters.hpp"
#include "model/system/influence.hpp"
#include "provenn/error.hpp"
#include "systems/bmc/big_m.hpp"
#include "systems/bmc/decide_unrolling.hpp"
#include "systems/reach/tiling.hpp"
#include "systems/step/unrolling.hpp"

namespace provenn::systems {
namespace {

// A run is a unit of flow along transitions, from the start to a failure. Transitions that lead to
// the same pattern at the same step meet in a junction, so the program grows linearly with the
// horizon. Without branches, it is a chain.
class FlowEncoding {
 public:
  explicit FlowEncoding(const Task& task) : task_(task), stepper_(task, {.open_property = true}) {
    junctions_.emplace_back();
    add_edges(0, stepper_.start());
    for (std::size_t step = 0, first = 0; first < edges_.size(); ++step) {
      const std::size_t first_junction = junctions_.size();
      add_junctions(std::exchange(first, edges_.size()));
      for (std::size_t from = first_junction; from < junctions_.size(); ++from) {
        add_edges(from, stepper_.step(std::exchange(junctions_[from].cell, {}), step));
      }
    }
    write_program();
  }

  const Milp& program() const { return encoder_->program(); }

  // The solver's numbers may miss a tie, which an exact search along the same path does not.
  std::optional<Finding> confirm_solution(const std::vector<double>& solution) const {
    std::vector<const Edge*> path;
    for (std::size_t at = 0; path.empty() || path.back()->way.end == Transition::End::onward;
         at = path.back()->to) {
      const auto& out = junctions_[at].out;
      if (out.empty()) return std::nullopt;
      path.push_back(&edges_[std::ranges::max(
          out, {}, [&](std::size_t edge) { return solution[edges_[edge].binary]; })]);
    }
    std::vector<Unrolling::Leg> legs;
    legs.reserve(path.size());
    for (const Edge* edge : path) legs.push_back(edge->leg);
    std::vector<Rational> inputs(unrolling_.graph().inputs().size());
    for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = solution[BigM::input_column(i)];
    if (auto finding = confirm(task_, unrolling_.run_at(legs, inputs, task_.context)))
      return finding;

    Unrolling alone;
    std::vector<Formula> guards;
    for (std::size_t i = 0; i < path.size(); ++i) {
      legs[i] = alone.append(path[i]->way, i == 0 ? Values{} : legs[i - 1].next);
      guards.push_back(legs[i].guard);
    }
    const Decision decision =
        decide_unrolling(alone.query(Formula::all(std::move(guards))), task_.context,
                         {.work = task_.context.parameters().milp_confirmation_work});
    if (!decision.witness) return std::nullopt;
    return confirm(task_, alone.run_at(legs, decision.witness->inputs, task_.context));
  }

 private:
  struct Edge {
    Transition way;
    Unrolling::Leg leg;
    std::size_t to = 0;
    Value binary = 0;
  };
  struct Junction {
    AbstractState cell{};
    Values state{};
    std::vector<std::size_t> in{};
    std::vector<std::size_t> out{};
  };

  void add_edges(std::size_t from, std::vector<Transition> ways) {
    for (Transition& way : ways) {
      junctions_[from].out.push_back(edges_.size());
      Unrolling::Leg leg = unrolling_.append(way, junctions_[from].state);
      edges_.push_back({std::move(way), std::move(leg)});
    }
  }

  void add_junctions(std::size_t first_edge) {
    Cells cells;
    for (std::size_t edge = first_edge; edge < edges_.size(); ++edge) {
      if (edges_[edge].way.end == Transition::End::onward)
        cells.push_back({edges_[edge].way.after});
    }
    const std::size_t first = junctions_.size();
    Tiling tiling({task_.context.parameters().milp_patterns}, task_.context);
    for (Cell& cell : tiling.cover(std::move(cells), 1))
      junctions_.push_back({std::move(cell.state)});

    // The junction that a cell went into is the one that fixes most of what it does.
    for (std::size_t edge = first_edge; edge < edges_.size(); ++edge) {
      if (edges_[edge].way.end != Transition::End::onward) continue;
      const AbstractState::Pattern fixed = std::exchange(edges_[edge].way.after, {}).fixed;
      const auto fit = [&](const Junction& junction) -> std::ptrdiff_t {
        const auto allows = [](const auto& wide, const auto& own) { return !wide || wide == own; };
        if (!std::ranges::equal(junction.cell.fixed, fixed, allows)) return -1;
        return std::ranges::count_if(junction.cell.fixed,
                                     [](const auto& number) { return number.has_value(); });
      };
      const auto junction =
          std::ranges::max_element(junctions_.begin() + first, junctions_.end(), {}, fit);
      junction->in.push_back(edge);
      edges_[edge].to = junction - junctions_.begin();
    }
    for (std::size_t at = first; at < junctions_.size(); ++at) link(junctions_[at]);
  }

  // Where several transitions meet, the state is new variables, equal to what the flow brings.
  void link(Junction& junction) {
    if (junction.in.size() == 1) {
      junction.state = edges_[junction.in[0]].leg.next;
      return;
    }
    junction.state = unrolling_.add_inputs(junction.cell.bounds.box());
    for (const std::size_t edge : junction.in) {
      Unrolling::Leg& leg = edges_[edge].leg;
      std::vector<Formula> parts{leg.guard};
      for (std::size_t i = 0; i < leg.next.size(); ++i) {
        if (junction.cell.fixed[i]) continue;
        for (const int sign : {-1, 1}) {
          parts.push_back(Formula::of({{{junction.state[i], sign}, {leg.next[i], -sign}}, 0}));
        }
      }
      leg.guard = Formula::all(std::move(parts));
    }
  }

  void write_program() {
    Values wanted;
    for (const Edge& edge : edges_) list_values(edge.leg.guard, wanted);
    encoder_.emplace(unrolling_.graph(), unrolling_.box(), wanted, task_.context);
    for (Edge& edge : edges_) {
      task_.context.check();
      edge.binary = encoder_->add_binary();
      encoder_->imply(edge.binary, edge.leg.guard);
    }
    for (const Junction& junction : junctions_) {
      LinearSum balance{.constant = junction.in.empty() ? -1 : 0};
      for (const std::size_t edge : junction.out)
        balance.add(1, LinearSum::of(edges_[edge].binary));
      for (const std::size_t edge : junction.in)
        balance.add(-1, LinearSum::of(edges_[edge].binary));
      encoder_->require_zero(balance);
    }
  }

  Task task_;
  Stepper stepper_;
  Unrolling unrolling_;
  std::vector<Edge> edges_;
  std::vector<Junction> junctions_;
  std::optional<BigM> encoder_;
};

class MilpMethod final : public Method {
 public:
  explicit MilpMethod(const Task& task) : task_(task) {}

  Finding turn(double /*work*/) override {
    try {
      return solve(FlowEncoding(task_));
    } catch (const NotEncodable& error) {
      return Finding::gave_up(error.what());
    }
  }

 private:
  Finding solve(const FlowEncoding& encoding) const {
    const Milp& program = encoding.program();
    task_.context.count("milp columns", program.columns.size());
    task_.context.count("milp binaries",
                        std::ranges::count(program.columns, true, &Milp::Column::is_binary));
    task_.context.count("milp rows", program.rows.size());
    const MilpAnswer answer = find_feasible(program, task_.context);
    if (answer.status == MilpAnswer::Status::gave_up) return Finding::gave_up("Cbc gave no answer");
    if (answer.status == MilpAnswer::Status::feasible) {
      return encoding.confirm_solution(answer.values)
          .value_or(
              Finding::gave_up("Cbc's solution is no failing run when it is replayed exactly"));
    }
    task_.context.warn(fmt::format(
        "this answer trusts Cbc's floating point, and misses a violation by less than {}; "
        "--method auto is rigorous",
        BigM::least_margin));
    Finding finding = Finding::holds(
        fmt::format("Cbc finds no failing run in a mixed-integer program of steps 0 to {}.",
                    *task_.property.last));
    finding.rigorous = false;
    return finding;
  }

  Task task_;
};

}  // namespace

Milp encode_milp(const Task& task) {
  const auto refusal = [&](std::string_view cause) {
    return InputError(fmt::format("`{}` cannot be written as a mixed-integer program: {}",
                                  task.property.name, cause));
  };
  if (!task.property.last)
    throw refusal("it is unbounded; give it a window, as in `always[0..50]`");
  if (needs_integrator(task.system, task.property)) throw refusal("it has a differential equation");
  try {
    return FlowEncoding(task).program();
  } catch (const NotEncodable& error) {
    throw refusal(error.what());
  } catch (const TooManyCases& error) {
    throw refusal(error.what());
  }
}

std::unique_ptr<Method> solve_milp(const Task& task) {
  return task.property.last ? std::make_unique<MilpMethod>(task) : nullptr;
}

}  // namespace provenn::systems
