#include "systems/reach/path_search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/parameters.hpp"
#include "systems/bmc/decide_unrolling.hpp"

namespace provenn::systems {

struct PathSearch::Node {
  Node(Path before, Transition way)
      : parent(std::move(before)),
        via(std::move(way)),
        is_certain((!parent || parent->is_certain) && via.guard.is_true()) {}
  // A long path would overflow the stack if each node freed its parent.
  ~Node() {
    while (parent && parent.use_count() == 1) parent = Path(std::move(parent->parent));
  }
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  mutable Path parent;
  Transition via;
  mutable bool is_certain;  // Some run is known to go along it.
};

PathSearch::PathSearch(const Task& task, const Claim& claim)
    : task_(task), claim_(claim), stepper_(task) {}

PathSearch::~PathSearch() = default;

PathSearch::Unrolled PathSearch::unroll(const Path& path) const {
  std::vector<const Transition*> ways;
  for (const Node* node = path.get(); node != nullptr; node = node->parent.get()) {
    ways.push_back(&node->via);
  }
  Unrolled result;
  for (const Transition* way : std::views::reverse(ways)) {
    task_.context.check();
    const std::size_t stage = result.legs.size();
    Unrolling::Leg leg =
        result.unrolling.append(*way, stage == 0 ? Values{} : result.legs.back().next);
    result.guards.push_back(std::move(leg.guard));
    if (stage <= claim_.assumed) result.guards.push_back(std::move(leg.kept));
    result.legs.push_back(std::move(leg));
  }
  return result;
}

// A branch that no run takes is dropped early, before it has branches of its own. A single state is
// followed once, but only a visit by a real run can stand for the others.
bool PathSearch::is_worth_following(Open& open, bool has_rivals) {
  const bool may_merge = open.state.is_point() && claim_.assumed == 0;
  const bool timeless = !task_.property.last && !claim_.steps;
  const std::pair key{timeless ? 0 : open.step,
                      may_merge ? open.state.fixed : AbstractState::Pattern{}};
  if (may_merge && visited_.contains(key)) return false;

  if (!open.path->is_certain && (may_merge || (has_rivals && !open.path->via.guard.is_true()))) {
    Unrolled unrolled = unroll(open.path);
    const Decision decision = decide_unrolling(
        unrolled.unrolling.query(Formula::all(std::move(unrolled.guards))), task_.context,
        {.work = task_.context.parameters().unroll_pruning_work,
         .threads = 1,
         .any_witness = true});
    work_ += decision.work;
    if (decision.holds()) return false;
    open.path->is_certain = decision.witness.has_value();
  }
  if (may_merge && open.path->is_certain) visited_.insert(key);
  return true;
}

// `step` is the number of the step that the onward transitions lead to.
void PathSearch::extend(const Path& path, std::vector<Transition> ways, std::size_t step) {
  const bool has_rivals = std::ranges::count(ways, Transition::End::onward, &Transition::end) > 1;
  for (Transition& way : ways) {
    const bool is_onward = way.end == Transition::End::onward;
    AbstractState state = std::exchange(way.after, {});
    Open next{std::make_shared<const Node>(path, std::move(way)), std::move(state), step};
    if (!is_onward) {
      if (claim_.assumed == 0 || step > claim_.assumed)
        obligations_.push_back({next.path, std::max<std::size_t>(step, 1) - 1});
    } else if (claim_.has_arrived(next.state, step)) {
      continue;
    } else if (step == claim_.steps) {
      if (claim_.target != nullptr)
        obligations_.push_back({next.path, step, std::move(next.state)});
    } else if (is_worth_following(next, has_rivals)) {
      open_.push_back(std::move(next));
    }
  }
}

std::optional<Finding> PathSearch::resolve(Obligation obligation, double work) {
  Unrolled unrolled = unroll(obligation.path);
  if (obligation.state)
    unrolled.guards.push_back(
        outside(*claim_.target, *obligation.state, unrolled.legs.back().next));
  const std::size_t step = obligation.step;
  const bool is_real = claim_.origin == nullptr && !obligation.state;
  obligation.work = std::max(work, 2 * obligation.work);
  const Decision decision =
      decide_unrolling(unrolled.unrolling.query(Formula::all(std::move(unrolled.guards))),
                       task_.context, {.work = obligation.work, .any_witness = !is_real});
  work_ += decision.work;
  if (decision.witness) {
    if (!is_real) return Finding::gave_up("the claim is false");
    const Run run =
        unrolled.unrolling.run_at(unrolled.legs, decision.witness->inputs, task_.context);
    if (auto finding = confirm(task_, run)) return finding;
    undecided_ = "a run that seemed to fail does not when it is replayed";
  } else if (decision.out_of_work) {
    postponed_.push_back(std::move(obligation));
  } else if (!decision.holds()) {
    undecided_ = decision.undecided;
  }
  if (!decision.holds() && !decision.out_of_work)
    first_undecided_ = std::min(first_undecided_, step);
  return std::nullopt;
}

std::size_t PathSearch::safe_steps() const {
  std::size_t steps = first_undecided_;
  for (const Open& open : open_) steps = std::min(steps, open.step);
  for (const Obligation& obligation : obligations_) steps = std::min(steps, obligation.step);
  for (const Obligation& obligation : postponed_) steps = std::min(steps, obligation.step);
  return steps;
}

// Short runs come first while there is room. An obligation that outlasts its work waits, so that it
// hides no easy counterexample at a later step.
Finding PathSearch::turn(double work) {
  // Beyond these, the paths of an unbounded property would only fill the memory.
  constexpr std::size_t deepest = 20000;
  constexpr std::size_t most_open = 200000;
  allowed_ = std::min(allowed_, this->work()) + work;  // A turn that ran over shortens the next.
  const bool is_endless = !task_.property.last && !claim_.steps;
  if (!std::exchange(started_, true)) extend(nullptr, claim_.entrances(stepper_), 0);
  if (!postponed_.empty() && (open_.empty() || postponed_.front().work < work / 4)) {
    obligations_.push_front(std::move(postponed_.front()));
    postponed_.erase(postponed_.begin());
  }
  while (this->work() < allowed_) {
    if (!obligations_.empty()) {
      Obligation obligation = std::move(obligations_.front());
      obligations_.pop_front();
      if (auto finding = resolve(std::move(obligation), work)) return std::move(*finding);
    } else if (!open_.empty()) {
      const bool dives = open_.size() > task_.context.parameters().unroll_breadth && !is_endless;
      const Open next = std::move(dives ? open_.back() : open_.front());
      dives ? open_.pop_back() : open_.pop_front();
      if (is_endless && (next.step > deepest || open_.size() > most_open)) {
        return Finding::gave_up(
            fmt::format("the runs go on beyond {}", counted(next.step, "step")));
      }
      task_.context.count("path steps");
      extend(next.path, stepper_.step(next.state, next.step), next.step + 1);
    } else if (!postponed_.empty()) {
      std::ranges::move(std::exchange(postponed_, {}), std::back_inserter(obligations_));
    } else {
      return undecided_.empty() ? Finding::holds("") : Finding::gave_up(undecided_);
    }
  }
  return {};
}

namespace {

class Unroller final : public Method {
 public:
  explicit Unroller(const Task& task)
      : property_(task.property), context_(task.context), search_(task, {}) {}

  Finding turn(double work) override {
    Finding finding = search_.turn(work);
    if (finding.kind == Finding::Kind::open) report(search_.safe_steps());
    if (finding.kind != Finding::Kind::holds) return finding;
    return Finding::holds(
        property_.last
            ? fmt::format("Proved by unrolling every run as far as step {}.", *property_.last)
            : "Proved by following every run until it ends or repeats a state.");
  }

 private:
  void report(std::size_t safe_steps) {
    if (safe_steps <= reported_ || safe_steps == static_cast<std::size_t>(-1)) return;
    const double before = share_of(reported_);
    context_.count(std::string(safe_steps_statistic),
                   safe_steps - std::exchange(reported_, safe_steps));
    context_.add_progress(share_of(safe_steps) - before, 0);
  }

  /// The share of the steps at which a run can break the property that come before this one. The
  /// search is not over, so the last of them never counts.
  double share_of(std::size_t step) const {
    if (!property_.last || !property_.keep || step <= property_.first) return 0;
    return static_cast<double>(std::min(step, *property_.last) - property_.first) /
           static_cast<double>(*property_.last + 1 - property_.first);
  }

  const Property& property_;
  Context& context_;
  std::size_t reported_ = 0;
  PathSearch search_;
};

}  // namespace

std::unique_ptr<Method> unroll(const Task& task) { return std::make_unique<Unroller>(task); }

}  // namespace provenn::systems
