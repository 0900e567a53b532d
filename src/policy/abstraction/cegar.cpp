#include "policy/abstraction/cegar.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

#include "base/parameters.hpp"
#include "policy/explicit/explicit_search.hpp"
#include "policy/proof/diagram_builder.hpp"

namespace provenn::policy {

Cegar::Cegar(const SafetyTask& task, const Expressions& hints, const Enhancements& enhancements,
             Context& context)
    : context_(context),
      abstraction_(task, Abstraction::Within::laws, enhancements, Patience::brief, context),
      refiner_(abstraction_, hints, context) {}

Conclusion Cegar::resume(Budget& budget) {
  while (true) {
    if (!is_searching_) begin_search(budget);
    if (!ending_) ending_ = search(budget);
    if (!ending_ && queue_.empty()) break;
    if (!ending_) {
      is_searching_ = !audit(budget);
      next_audit_ *= 2;
      continue;
    }
    if (auto conclusion = examine(path_to(*ending_, *starts_), budget)) return *conclusion;
    learn_distances();
    is_searching_ = false;
  }
  const std::size_t predicates = abstraction_.partition().predicates();
  context_.count("abstract_states", reached_.size());
  context_.count("predicates", predicates);
  return {.argument = fmt::format("{} abstract states, over {} predicates, are closed and safe",
                                  reached_.size(), predicates),
          .method = "cegar"};
}

void Cegar::export_invariant(DiagramBuilder& set) {
  set.take_cells(abstraction_.partition(), reached_);
}

void Cegar::begin_search(Budget& budget) {
  starts_ = &abstraction_.starts(budget);
  budget.spend(1e5 + 2000 * static_cast<double>(starts_->size() + reached_.size()));
  context_.count("abstract_searches");
  ++search_;
  queue_.clear();
  batch_.clear();
  reached_.clear();
  expanded_ = 0;
  ending_.reset();
  next_audit_ = context_.parameters().cegar_first_audit + 3 * starts_->size();
  for (std::uint32_t i = 0; i < starts_->size(); ++i) {
    queue_[abstraction_.state((*starts_)[i].cell).distance].push_back({nullptr, i});
  }
  is_searching_ = true;
}

// Batches grow with the search: a short one stays greedy, and a long one keeps the threads busy.
void Cegar::take_batch() {
  const std::size_t size =
      std::min(1 + reached_.size() / 8, context_.parameters().abstraction_batch);
  while (batch_.size() < size && !queue_.empty()) {
    std::deque<Arc>& first = queue_.begin()->second;
    const Arc arc = first.front();
    first.pop_front();
    if (first.empty()) queue_.erase(queue_.begin());
    const CellId target = arc.source ? arc.transition().target : (*starts_)[arc.index].cell;
    if (target == no_cell || abstraction_.state(target).search != search_) batch_.push_back(arc);
  }
}

std::optional<Arc> Cegar::search(Budget& budget) {
  while (true) {
    abstraction_.expand(std::span(reached_).subspan(expanded_), budget);
    for (; expanded_ < reached_.size(); ++expanded_) {
      AbstractState* source = reached_[expanded_];
      for (std::uint32_t i = 0; i < source->transitions.size(); ++i) {
        const AbstractTransition& each = source->transitions[i];
        if (each.status == AbstractTransition::Status::refuted) continue;
        const auto* target = each.target == no_cell ? nullptr : &abstraction_.state(each.target);
        if (target != nullptr && target->search == search_) continue;
        queue_[target != nullptr ? target->distance : 0].push_back({source, i});
      }
    }

    if (batch_.empty() && reached_.size() >= next_audit_) return std::nullopt;
    if (batch_.empty()) take_batch();
    if (batch_.empty()) return std::nullopt;
    std::vector<Arc> untested;
    std::ranges::copy_if(batch_, std::back_inserter(untested), [&](const Arc& arc) {
      return arc.source != nullptr &&
             arc.transition().status == AbstractTransition::Status::untested &&
             abstraction_.is_watched(abstraction_.rules()[arc.transition().rule].output);
    });
    std::ranges::stable_sort(untested, {}, [](const Arc& arc) { return arc.source->cell; });
    abstraction_.test(untested, Patience::brief, budget);

    for (const Arc& arc : std::exchange(batch_, {})) {
      if (arc.source != nullptr && arc.transition().status == AbstractTransition::Status::refuted)
        continue;
      const CellId cell = arc.source ? arc.transition().target : (*starts_)[arc.index].cell;
      if (cell == no_cell) return arc;
      AbstractState& target = abstraction_.state(cell);
      if (std::exchange(target.search, search_) == search_) continue;
      target.from = arc.source;
      target.via = arc.index;
      reached_.push_back(&target);
    }
  }
}

bool Cegar::refutes_path(const AbstractPath& path, AbstractTransition::Status status,
                         Patience patience, Budget& budget) {
  bool refuted = false;
  for (const Arc& arc : path.arcs) {
    if (arc.transition().status == status) abstraction_.test({&arc, 1}, patience, budget);
    if (arc.transition().status != AbstractTransition::Status::refuted) continue;
    refuted = true;
    const Output output = abstraction_.rules()[arc.transition().rule].output;
    if (output != no_output) abstraction_.watch(output);
  }
  return refuted;
}

std::optional<Conclusion> Cegar::examine(const AbstractPath& path, Budget& budget) {
  using Status = AbstractTransition::Status;
  if (refutes_path(path, Status::untested, Patience::brief, budget)) return std::nullopt;
  Concretisation attempt = concretise(abstraction_, path, budget);
  if (!attempt.run && !attempt.flaws.empty()) {  // The policy may have its own way to an ending.
    const double work = context_.parameters().cegar_search_work;
    budget.spend(work);
    attempt.run = search_from(abstraction_.task(), {&attempt.start, 1}, work, context_);
  }
  if (!attempt.run && !refiner_.refine_natively(attempt.flaws)) {
    if (refutes_path(path, Status::open, Patience::thorough, budget)) return std::nullopt;
    attempt = concretise(abstraction_, path, budget);
    if (!attempt.run && attempt.flaws.empty()) {
      return Conclusion{.undecided = "the start condition is too hard to solve", .method = "cegar"};
    }
    if (!attempt.run && !refiner_.refine_natively(attempt.flaws)) refiner_.refine(attempt.flaws);
  }
  if (attempt.run) return Conclusion{.run = std::move(attempt.run), .method = "cegar"};
  context_.count("refinements");
  return std::nullopt;
}

// A search that grows large may be lost among states that no run reaches, far from any ending. The
// paths to its latest states show whether a native predicate, or the policy, would keep it out.
bool Cegar::audit(Budget& budget) {
  const std::size_t paths = context_.parameters().cegar_audit_paths;
  assert(!reached_.empty());
  std::vector<Flaw> flaws;
  bool refuted = false;
  for (std::size_t i = 0; i < paths; ++i) {
    const AbstractState& late = *reached_[reached_.size() - 1 - i * reached_.size() / (4 * paths)];
    if (late.from == nullptr) continue;
    const AbstractPath path = path_to({late.from, late.via}, *starts_);
    refuted |= refutes_path(path, AbstractTransition::Status::untested, Patience::brief, budget);
    if (refuted) continue;
    for (Flaw& flaw : concretise(abstraction_, path, budget).flaws) {
      if (!flaw.witness.empty()) flaws.push_back(std::move(flaw));
    }
  }
  return refiner_.refine_natively(flaws) || refuted;
}

// Measures distances breadth first, back from the ending through what this search saw. The parts of
// a state that is split inherit its distance, which leads the next search to what is left of the
// path.
void Cegar::learn_distances() {
  std::vector<std::pair<CellId, AbstractState*>> arrivals;
  for (AbstractState* source : reached_) {
    context_.check();
    ++source->distance;
    for (const AbstractTransition& each : source->transitions) {
      if (each.status != AbstractTransition::Status::refuted)
        arrivals.emplace_back(each.target, source);
    }
  }
  const auto cell_of = &std::pair<CellId, AbstractState*>::first;
  std::ranges::stable_sort(arrivals, {}, cell_of);
  std::vector<AbstractState*> found{ending_->source};
  ending_->source->distance = 1;
  ending_->source->search = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const auto& [cell, source] :
         std::ranges::equal_range(arrivals, found[i]->cell, {}, cell_of)) {
      if (std::exchange(source->search, 0) == 0) continue;
      source->distance = found[i]->distance + 1;
      found.push_back(source);
    }
  }
}

}  // namespace provenn::policy
