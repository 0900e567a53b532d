#include "policy/portfolio.hpp"

#include <algorithm>
#include <cmath>
#include <new>

#include "base/parameters.hpp"
#include "model/jani/errors.hpp"
#include "model/jani/product.hpp"
#include "policy/abstraction/cegar.hpp"
#include "policy/explicit/explicit_search.hpp"
#include "policy/explicit/sampling.hpp"
#include "policy/network/chooser.hpp"
#include "search/portfolio.hpp"

namespace provenn::policy {

// A method is set up at its first turn. The explicit search and the refinement are complete, and
// while both are in, one that gives up or meets the memory limit just makes room for the other.
Conclusion run_portfolio(const SafetyTask& task, const Expressions& hints,
                         const Enhancements& enhancements, Context& context, DiagramBuilder* set) {
  const Parameters& parameters = context.parameters();
  std::unique_ptr<SafetyMethod> walks;
  std::unique_ptr<SafetyMethod> search;
  std::unique_ptr<SafetyMethod> cegar;
  Portfolio<std::unique_ptr<SafetyMethod>*> portfolio(
      {parameters.policy_first_turn, parameters.policy_turn_growth});
  portfolio.add(&walks);
  portfolio.add(&search);
  const double product_work = jani::work_of_product(task.model, context);
  bool has_both = std::isfinite(product_work);
  if (has_both) portfolio.add(&cegar, parameters.policy_cegar_share);

  while (true) {
    const auto turn = portfolio.next();
    std::unique_ptr<SafetyMethod>& method = *turn.method;
    double work = turn.work;
    if (&method == &walks) {
      work =
          std::min(work, parameters.policy_sampling_turn) + parameters.policy_sampling_share * work;
    }
    // The refinement needs the automata multiplied out, so it waits for a turn that pays for that.
    if (&method == &cegar && !cegar && has_both && work < product_work) continue;
    std::optional<Conclusion> conclusion;
    try {
      if (!method) {
        method = &method == &walks    ? sampling(task, context)
                 : &method == &search ? explicit_search(task, context)
                                      : std::make_unique<Cegar>(task, hints, enhancements, context);
      }
      conclusion = method->take_turn(context, work);
      if (!conclusion) continue;
    } catch (const Stopped& stopped) {
      if (stopped.cause() != Stopped::Cause::memory || !has_both) throw;
    } catch (const std::bad_alloc&) {
      if (!has_both) throw;
    } catch (const jani::ProductTooLarge&) {
      if (!has_both) throw;
    } catch (const UndecidedTie&) {
      // Only the refinement looks at states that no run reaches.
      if (&method != &cegar || !has_both) throw;
    }

    walks.reset();
    if (conclusion && (conclusion->undecided.empty() || !has_both)) {
      (&method == &cegar ? search : cegar).reset();  // A proof needs the memory.
      if (set != nullptr && conclusion->holds()) method->export_invariant(*set);
      return *conclusion;
    }
    auto* const loser = &method == &cegar ? &cegar : &search;
    loser->reset();
    portfolio.drop_if([&](const auto* each) { return each == loser; });
    has_both = false;
  }
}

}  // namespace provenn::policy
