#include "query_proof.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cfenv>
#include <iterator>
#include <map>
#include <optional>

#include "bound_steps.hpp"
#include "exact_pass.hpp"

namespace provenn::checker {
namespace {

constexpr std::array step_names{
    "closed", "jump",    "split_input", "split_neuron", "split_cases",        "limits", "ranges",
    "bounds", "tighten", "clip",        "contradict",   "contradict_exactly", "cases"};

// Supposes that there is a counterexample, and follows the proof to a contradiction in each branch.
class QueryChecker {
 public:
  QueryChecker(const Graph& graph, const Formula& formula, Proof& proof, Context& context)
      : circuit_(graph, context),
        logic_(formula, context),
        passes_(circuit_, context),
        bound_steps_(circuit_, passes_, context),
        exact_pass_(circuit_, context),
        proof_(proof),
        context_(context) {}

  void run(RecordId record) {
    const std::size_t inputs = circuit_.graph.inputs().size();
    try {
      enter(record, {.box = std::vector(inputs, Interval::whole()),
                     .limits = std::make_shared<std::vector<ExactRange>>(inputs),
                     .neurons = std::vector<NeuronBounds>(circuit_.neurons.size()),
                     .ranges = {},
                     .closed = logic_.start()});
      while (!pending_.empty()) advance();
    } catch (const Rejection& rejection) {
      throw Rejection(fmt::format("record {}, step {} ({}): {}", place_.record, place_.steps,
                                  step_names.at(place_.step), rejection.what()));
    }
  }

 private:
  struct Place {
    RecordId record = 0;
    std::size_t steps = 0;
    std::size_t step = static_cast<std::size_t>(ProofStep::jump);
  };
  // A record that is being read, and the branches that its remaining steps must close, last first.
  struct Reading {
    ProofCursor cursor;
    Place place;
    std::vector<Knowledge> branches;
  };

  void enter(RecordId record, Knowledge knowledge) {
    pending_.push_back({proof_.take(record), {.record = record}, {}});
    pending_.back().branches.push_back(std::move(knowledge));
  }

  ProofStep read_step(ProofCursor& cursor) {
    context_.check();
    ++place_.steps;
    place_.step = cursor.index(step_names.size(), "kind of step");
    return static_cast<ProofStep>(place_.step);
  }

  void advance() {
    auto& [cursor, place, branches] = pending_.back();
    place_ = place;
    const ProofStep step = read_step(cursor);
    std::optional<RecordId> target;
    Knowledge knowledge = std::move(branches.back());
    branches.pop_back();
    if (step == ProofStep::closed) {
      if (!knowledge.is_absurd()) throw Rejection("no contradiction has been shown here");
    } else if (step == ProofStep::jump) {
      target = cursor.count();
    } else {
      if (step <= ProofStep::split_cases) {
        branches.push_back(split(step, cursor, knowledge));
      } else {
        deduce(step, cursor, knowledge, 0);
      }
      branches.push_back(std::move(knowledge));
      place = place_;
      return;
    }
    place = place_;
    if (branches.empty()) {
      if (!cursor.at_end()) throw Rejection("the record goes on after its last branch");
      pending_.pop_back();
    }
    if (target) enter(*target, std::move(knowledge));
  }

  // Makes `first` one branch, and returns the other.
  Knowledge split(ProofStep step, ProofCursor& cursor, Knowledge& first) {
    context_.check_room(first.neurons.size() * sizeof(NeuronBounds));
    Knowledge second = first;
    if (step == ProofStep::split_cases) {
      const std::vector<std::size_t> cases = logic_.children(read_disjunction(cursor));
      std::vector<std::size_t> kept;
      for (std::uint64_t count = cursor.count(); count > 0; --count)
        kept.push_back(read_case(cursor, cases));
      std::ranges::sort(kept);
      std::vector<std::size_t> others;
      std::ranges::set_difference(cases, kept, std::back_inserter(others));
      logic_.close(others, first.closed);
      logic_.close(kept, second.closed);
      return second;
    }
    const bool of_input = step == ProofStep::split_input;
    const std::size_t index =
        of_input ? cursor.index(first.box.size(), "input") : bound_steps_.read_neuron(cursor);
    const double at = of_input ? cursor.finite() : 0;
    const auto cut = [&](Knowledge& branch, Interval side) {
      branch.narrow(of_input ? branch.box[index] : branch.neurons[index].known, side);
    };
    const bool upper_first = cursor.index(2, "side") == 1;
    cut(upper_first ? second : first, {-infinity, at});
    cut(upper_first ? first : second, {at, infinity});
    return second;
  }

  void deduce(ProofStep step, ProofCursor& cursor, Knowledge& knowledge, int depth) {
    switch (step) {
      case ProofStep::limits:
        return limits(knowledge);
      case ProofStep::ranges:
        bound_steps_.ranges(cursor, knowledge);
        return close_by_ranges(knowledge);
      case ProofStep::bounds:
        return bound_steps_.bounds(cursor, knowledge);
      case ProofStep::tighten:
        return bound_steps_.tighten(cursor, knowledge);
      case ProofStep::clip:
      case ProofStep::contradict:
        return combine(cursor, knowledge, step == ProofStep::clip);
      case ProofStep::contradict_exactly:
        return combine_exactly(cursor, knowledge);
      case ProofStep::cases:
        return go_through_cases(cursor, knowledge, depth);
      default:
        throw Rejection("this step cannot stand within a case");
    }
  }

  std::size_t read_disjunction(ProofCursor& cursor) const {
    const std::size_t part = cursor.index(logic_.size(), "part");
    if (logic_.part(part).kind() == Formula::Kind::any) return part;
    throw Rejection(fmt::format("part {} is no disjunction", part));
  }

  std::size_t read_case(ProofCursor& cursor, const std::vector<std::size_t>& cases) const {
    context_.check();
    const std::size_t part = cursor.count();
    if (std::ranges::binary_search(cases, part)) return part;
    throw Rejection(fmt::format("part {} is no case of the disjunction", part));
  }

  const Atom* read_atom(ProofCursor& cursor, const Knowledge& knowledge) const {
    context_.check();
    const std::size_t part = cursor.index(logic_.size(), "part");
    if (knowledge.is_absurd()) return nullptr;
    if (logic_.is_forced_atom(part, knowledge.closed)) return &logic_.part(part).atom();
    throw Rejection(fmt::format("part {} is no comparison that must hold here", part));
  }

  void limits(Knowledge& knowledge) const {
    auto limits = logic_.limits(circuit_.graph.inputs(), knowledge.closed);
    for (std::size_t j = 0; j < limits.size(); ++j) {
      knowledge.contradictory |= limits[j].empty();
      knowledge.narrow(knowledge.box[j], limits[j].enclosure());
    }
    knowledge.limits = std::make_shared<std::vector<ExactRange>>(std::move(limits));
  }

  void close_by_ranges(Knowledge& knowledge) const {
    std::vector<std::size_t> refuted;
    for (std::size_t part = 0; part < logic_.size() && !knowledge.is_absurd(); ++part) {
      if (knowledge.closed[part]) {
        part = logic_.last_within(part);
      } else if (logic_.part(part).kind() == Formula::Kind::atom) {
        context_.check();
        const Atom& atom = logic_.part(part).atom();
        Rational least = atom.constant;
        for (const auto& [value, factor] : atom.terms) {
          const Interval range = knowledge.ranges->of[value];
          least += factor * (factor > 0 ? range.lower : range.upper);
        }
        if (atom.strict ? least >= 0 : least > 0) refuted.push_back(part);
      }
    }
    logic_.close(refuted, knowledge.closed);
  }

  // A sum of atoms that must hold, with multipliers that are not negative, is at most zero.
  void combine(ProofCursor& cursor, Knowledge& knowledge, bool clips) {
    std::map<Value, Interval> factors;
    Interval constant;
    for (std::uint64_t count = cursor.count(); count > 0; --count) {
      const Atom* atom = read_atom(cursor, knowledge);
      const Interval multiplier = Interval::point(cursor.finite());
      if (multiplier.lower < 0) throw Rejection("a multiplier is negative");
      if (atom == nullptr) continue;
      for (const auto& [value, factor] : atom->terms) {
        factors[value] = factors[value] + multiplier * Interval::around(factor);
      }
      constant = constant + multiplier * Interval::around(atom->constant);
    }
    const auto given = clips ? Multipliers() : bound_steps_.read_multipliers(cursor);
    if (knowledge.is_absurd()) return;
    const Objective objective(factors.begin(), factors.end());
    double least = 0;
    // A clip states no box, so it gets the smallest one that the passes can give.
    knowledge.contradictory = passes_.either([&](auto& pass) {
      pass.run(objective, constant, ranges_of(knowledge), knowledge.neurons,
               clips ? Slopes::crown : Slopes::flat, given);
      least = pass.least(knowledge.box);
      if (clips && least <= 0) pass.clip(knowledge.box);
      return least > 0;
    });
    if (!clips && !knowledge.contradictory) {
      throw Rejection(fmt::format("the multipliers give {}, which is not above zero", least));
    }
  }

  void combine_exactly(ProofCursor& cursor, Knowledge& knowledge) {
    std::vector<std::pair<const Atom*, Rational>> atoms;
    for (std::uint64_t count = cursor.count(); count > 0; --count) {
      const Atom* atom = read_atom(cursor, knowledge);
      if (atoms.emplace_back(atom, cursor.rational()).second <= 0) {
        throw Rejection("a multiplier is not positive");
      }
    }
    std::map<std::uint32_t, Rational> given;
    for (std::uint64_t count = cursor.count(); count > 0; --count) {
      context_.check();
      const std::uint32_t neuron = bound_steps_.read_neuron(cursor);
      given[neuron] = cursor.rational();
    }
    if (knowledge.is_absurd()) return;
    if (!exact_pass_.contradicts(atoms, given, knowledge)) {
      throw Rejection("the multipliers give no contradiction");
    }
    knowledge.contradictory = true;
  }

  // One case of a disjunction that must hold is in the reason. So each is supposed in turn, and the
  // counterexample lies in the hull of the boxes that they leave. A `closed` ends each case's
  // steps.
  void go_through_cases(ProofCursor& cursor, Knowledge& knowledge, int depth) {
    if (depth > 2000) throw Rejection("cases are nested too deeply");
    const std::size_t disjunction = read_disjunction(cursor);
    if (!knowledge.is_absurd() && !logic_.is_forced(disjunction, knowledge.closed)) {
      throw Rejection(fmt::format("part {} need not hold here", disjunction));
    }
    const std::vector<std::size_t> cases = logic_.children(disjunction);
    std::vector<Interval> hull_box(knowledge.box.size(), {infinity, -infinity});
    Logic::Closed seen = knowledge.closed;
    for (std::uint64_t count = cursor.count(); count > 0; --count) {
      const std::size_t chosen = read_case(cursor, cases);
      seen[chosen] = true;
      Knowledge supposed = knowledge;
      for (const std::size_t other : cases)
        supposed.closed[other] = supposed.closed[other] || other != chosen;
      supposed.contradictory |= supposed.closed[chosen];
      for (ProofStep step = read_step(cursor); step != ProofStep::closed;
           step = read_step(cursor)) {
        deduce(step, cursor, supposed, depth + 1);
      }
      // What was closed within the case is closed, since it is in no reason without the case.
      std::vector<std::size_t> refuted;
      for (std::size_t part = chosen; part <= logic_.last_within(chosen); ++part) {
        if (supposed.closed[part] || (part == chosen && supposed.is_absurd()))
          refuted.push_back(part);
      }
      logic_.close(refuted, knowledge.closed);
      if (!supposed.is_absurd())
        std::ranges::transform(hull_box, supposed.box, hull_box.begin(), hull);
    }
    if (knowledge.is_absurd()) return;
    if (!std::ranges::all_of(cases, [&](std::size_t part) { return seen[part]; })) {
      throw Rejection(fmt::format("a case of part {} is left out", disjunction));
    }
    for (std::size_t j = 0; j < hull_box.size(); ++j)
      knowledge.narrow(knowledge.box[j], hull_box[j]);
  }

  Circuit circuit_;
  Logic logic_;
  Passes passes_;
  BoundSteps bound_steps_;
  ExactPass exact_pass_;
  Proof& proof_;
  Context& context_;
  std::vector<Reading> pending_;
  Place place_;
};

}  // namespace

void check_query(const Graph& graph, const Formula& formula, Proof& proof, RecordId record,
                 Context& context) {
  std::fesetenv(FE_DFL_ENV);
  constexpr std::size_t bytes_for_each_value = 128;
  context.check_room(graph.value_count() * bytes_for_each_value);
  QueryChecker(graph, formula, proof, context).run(record);
}

}  // namespace provenn::checker
