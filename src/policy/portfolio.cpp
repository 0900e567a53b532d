#include "policy/portfolio.hpp"

#include <malloc.h>

#include <algorithm>
#include <functional>
#include <new>

#include "policy/abstraction/cegar.hpp"
#include "policy/explicit/explicit_search.hpp"
#include "policy/explicit/sampling.hpp"

namespace provenn::policy {
namespace {

// A method is set up at its first turn, and dropped if it gives up.
struct Contestant {
  std::function<std::unique_ptr<Method>()> make;
  std::unique_ptr<Method> method{};
  bool is_out = false;

  void drop() {
    is_out = true;
    method.reset();
#ifdef __GLIBC__
    malloc_trim(0);  // The memory limit counts what the allocator keeps.
#endif
  }
};

}  // namespace

Conclusion run_portfolio(const Task& task, const Expressions& hints,
                         const Enhancements& enhancements, Context& context, DiagramBuilder* set) {
  Contestant walks{[&] { return sampling(task, context); }};
  Contestant search{[&] { return explicit_search(task, context); }};
  Contestant refinement{
      [&] { return std::make_unique<Cegar>(task, hints, enhancements, context); }};

  const auto turn = [&](Contestant& contestant, double work) -> std::optional<Conclusion> {
    if (contestant.is_out) return std::nullopt;
    const bool is_last = search.is_out || refinement.is_out;
    // The method that meets the memory limit makes room for the other.
    const auto make_room = [&] {
      (&contestant == &refinement ? refinement : search).drop();
      walks.method.reset();
    };
    try {
      if (!contestant.method) contestant.method = contestant.make();
      auto conclusion = contestant.method->take_turn(context, work);
      if (!conclusion || conclusion->undecided.empty() || is_last) return conclusion;
      contestant.drop();
    } catch (const Stopped& stopped) {
      if (stopped.cause() != Stopped::Cause::memory || is_last) throw;
      make_room();
    } catch (const std::bad_alloc&) {
      if (is_last) throw;
      make_room();
    } catch (const UndecidedTie&) {
      // Only the refinement looks at states that no run reaches.
      if (&contestant != &refinement || is_last) throw;
      refinement.drop();
    }
    return std::nullopt;
  };

  const auto finish = [&](Contestant& winner, Contestant& loser, const Conclusion& conclusion) {
    if (set == nullptr || !conclusion.holds()) return conclusion;
    walks.drop();
    loser.drop();
    winner.method->hand_over(*set);
    return conclusion;
  };

  // What sampling finds at all, it mostly finds early. The other two get about equal time: a unit
  // of refinement is the quicker.
  constexpr double long_turn = 2e8;
  for (double work = 1e6;; work *= 1.25) {
    if (auto found = turn(walks, std::min(work, long_turn) + work / 16)) return *found;
    if (auto found = turn(search, work)) return finish(search, refinement, *found);
    if (auto found = turn(refinement, 2 * work)) return finish(refinement, search, *found);
  }
}

}  // namespace provenn::policy
