#include "policy/transition/transition_test.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

#include "base/parameters.hpp"
#include "policy/transition/attack.hpp"

namespace provenn::policy {

TransitionTest::TransitionTest(const SafetyTask& task, const Enhancements& enhancements,
                               Context& context)
    : task_(task),
      enhancements_(enhancements),
      context_(context),
      chooser_(task, context),
      selection_(
          task, chooser_,
          [this](const StateSet& set, Budget& budget) { return test_arithmetic(set, budget); }),
      encoding_(task, 0, context) {}

void TransitionTest::focus(const Ranges& box, std::uint64_t name, Patience patience) {
  focus_ = box;
  patience_ = patience;
  random_ = Random(scramble(context_.options().seed) + name);
  known_.clear();
  solver_has_network_ = false;
  if (enhancements_.incremental) selection_.focus(box);
}

bool TransitionTest::narrow(StateSet& set, Output output, Budget& budget) {
  return output == no_output || !enhancements_.relaxation || !enhancements_.branch_and_bound ||
         selection_.may_choose(set, output, budget);
}

SatResult TransitionTest::test(const StateSet& set, Output output, Budget& budget) {
  assert(std::ranges::equal(focus_, set.box(),
                            [](Range all, Range own) { return all.contains(own); }));
  if (output == no_output) return test_arithmetic(set, budget);
  if (!enhancements_.incremental) return test_selection(set, output, budget);
  for (const auto& [state, choice] : known_) {
    if (choice == output && set.contains(state)) return {Truth::yes, state};
  }
  SatResult found = test_selection(set, output, budget);
  if (found.exists == Truth::yes) remember(found.witness, output);
  return found;
}

SatResult TransitionTest::test_selection(StateSet set, Output output, Budget& budget) {
  const Parameters& parameters = context_.parameters();
  const bool branches = enhancements_.relaxation && enhancements_.branch_and_bound;
  if (enhancements_.necessary_conditions && !set.conditions().empty() &&
      test_arithmetic(set, budget).exists == Truth::no) {
    return {};
  }
  if (!narrow(set, output, budget)) return {};
  const bool is_small = branches && selection_.has_few_inputs(set.box(), context_);
  if (enhancements_.attacks && !is_small) {
    if (auto state = attack(task_, set, output, chooser_, random_, budget)) {
      context_.count("attack_witnesses");
      return {Truth::yes, std::move(*state)};
    }
  }
  if (branches) {
    if (!is_small) context_.count("branching_tests");
    const double most_bounds = patience_ == Patience::brief ? parameters.transition_brief_bounds
                               : patience_ == Patience::thorough
                                   ? parameters.transition_thorough_bounds
                                   : parameters.transition_endless_bounds;
    SatResult found = selection_.over_integers(set, output, most_bounds, budget);
    // Z3 does better only where the network's outputs tie, which takes long to show.
    if (found.exists != Truth::open || patience_ != Patience::endless) return found;
  } else if (enhancements_.relaxation) {
    context_.count("relaxed_tests");
    SatResult found = selection_.over_reals(set, output, budget);
    if (found.exists != Truth::open) return found;
  }
  return ask_solver(set, output, budget);
}

SatResult TransitionTest::test_arithmetic(const StateSet& set, Budget& budget) {
  SatResult found = find_state(set, budget, context_.parameters().transition_cuts);
  if (found.exists != Truth::open) return found;
  // Only linear constraints shrink a box, so only for them do more cuts beat Z3.
  Expressions atoms;
  list_atoms(jani::all(set.conditions()), atoms);
  const auto is_linear = [](const Expression& atom) {
    return atom->kind == jani::Kind::constraint;
  };
  if (std::ranges::all_of(atoms, is_linear)) {
    found = find_state(set, budget, context_.parameters().transition_linear_cuts);
  }
  return found.exists == Truth::open ? ask_solver(set, no_output, budget) : found;
}

SatResult TransitionTest::ask_solver(const StateSet& set, Output output, Budget& budget) {
  const std::uint32_t steps = context_.parameters().transition_z3_steps;
  const std::uint32_t effort = patience_ == Patience::brief      ? steps
                               : patience_ == Patience::thorough ? 10 * steps
                                                                 : 0;
  budget.spend(2e7 + 500.0 * effort);
  const bool with_network = output != no_output;
  if (!prepare_solver(enhancements_.incremental ? focus_ : set.box(), with_network)) {
    return {Truth::open};
  }
  context_.count("smt_tests");
  solver_->run(fmt::format("(push)(assert {})(assert {})", encoding_.member_of(set),
                           with_network ? encoding_.chooses(output) : "true"));
  const std::optional<bool> satisfiable = solver_->check(effort);
  SatResult found{satisfiable ? Truth::no : Truth::open};
  if (satisfiable == true) found = {Truth::yes, encoding_.read(*solver_)};
  solver_->run("(pop)");
  return found;
}

// Z3's outer scope has the slots, and the one inside it the network.
bool TransitionTest::prepare_solver(const Ranges& box, bool with_network) {
  if (!solver_) solver_.emplace(context_).run(encoding_.declare(task_.domain) + "(push)");
  if (!with_network || solver_has_network_) return true;
  const auto network = encoding_.define_network(enhancements_.activation_fixing ? &box : nullptr);
  if (!network) return false;
  solver_->run("(pop)(push)" + *network);
  solver_has_network_ = enhancements_.incremental;
  return true;
}

}  // namespace provenn::policy
