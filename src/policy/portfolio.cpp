#include "policy/portfolio.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <new>

#include "base/parameters.hpp"
#include "model/jani/errors.hpp"
#include "model/jani/product.hpp"
#include "policy/abstraction/cegar.hpp"
#include "policy/boxes/box_search.hpp"
#include "policy/explicit/explicit_search.hpp"
#include "policy/explicit/sampling.hpp"
#include "policy/network/chooser.hpp"
#include "search/portfolio.hpp"

namespace provenn::policy {
namespace {

struct Contender {
  std::function<std::unique_ptr<SafetyMethod>()> make;
  double share = 1;
  /// It works on sets of states. So it needs the automata multiplied out, and it may meet a tie in
  /// a state that no run reaches.
  bool is_symbolic = false;
  /// With enough time and memory, it decides every task.
  bool is_complete = false;
  std::unique_ptr<SafetyMethod> method{};
};

// Returns nothing if the work runs out. A method that cannot go on gets an undecided conclusion if
// it may drop out, and otherwise its exception passes.
std::optional<Conclusion> take_turn(Contender& contender, double work, bool may_drop_out,
                                    Context& context) {
  try {
    if (!contender.method) contender.method = contender.make();
    return contender.method->take_turn(context, work * contender.method->prospects(work));
  } catch (const Stopped& stopped) {
    if (stopped.cause() != Stopped::Cause::memory || !may_drop_out) throw;
  } catch (const std::bad_alloc&) {
    if (!may_drop_out) throw;
  } catch (const jani::ProductTooLarge&) {
    if (!may_drop_out) throw;
  } catch (const UndecidedTie&) {
    if (!contender.is_symbolic || !may_drop_out) throw;
  }
  return Conclusion{.undecided = "it has dropped out"};
}

}  // namespace

// A method is set up at its first turn. One that gives up or meets the memory limit makes room for
// the others, as long as a complete one is among them.
Conclusion run_portfolio(const SafetyTask& task, const Expressions& hints,
                         const Enhancements& enhancements, Context& context, DiagramBuilder* set) {
  const Parameters& parameters = context.parameters();
  std::array<Contender, 4> contenders{{
      {.make = [&] { return sampling(task, context); }},
      {.make = [&] { return explicit_search(task, context); }, .is_complete = true},
      {.make = [&] { return box_search(task, enhancements, context); }, .is_symbolic = true},
      {.make = [&] { return std::make_unique<Cegar>(task, hints, enhancements, context); },
       .share = parameters.policy_cegar_share,
       .is_symbolic = true,
       .is_complete = true},
  }};
  const double product_work = jani::work_of_product(task.model, context);
  Portfolio<Contender*> portfolio({parameters.policy_first_turn, parameters.policy_turn_growth});
  for (Contender& each : contenders) {
    if (!each.is_symbolic || std::isfinite(product_work)) portfolio.add(&each, each.share);
  }

  while (true) {
    const auto turn = portfolio.next();
    Contender* const chosen = turn.method;
    const bool may_drop_out = !portfolio.all_of(
        [&](const Contender* each) { return each == chosen || !each->is_complete; });
    if (chosen->is_symbolic && !chosen->method && may_drop_out && turn.work < product_work)
      continue;
    const std::optional<Conclusion> conclusion =
        take_turn(*chosen, turn.work, may_drop_out, context);
    if (!conclusion) continue;

    if (conclusion->undecided.empty() || !may_drop_out) {
      for (Contender& each : contenders) {
        if (&each != chosen) each.method.reset();  // A proof needs the memory.
      }
      if (set != nullptr && conclusion->holds()) chosen->method->export_invariant(*set);
      return *conclusion;
    }
    chosen->method.reset();
    portfolio.drop_if([&](const Contender* each) { return each == chosen; });
  }
}

}  // namespace provenn::policy
