#include "policy/explicit/explicit_search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "policy/proof/diagram_builder.hpp"
#include "policy/states/start_states.hpp"
#include "policy/states/state_table.hpp"
#include "policy/states/successors.hpp"
#include "search/team.hpp"

namespace provenn::policy {
namespace {

// Only the current wave remembers how its states were reached, so a state of an earlier one costs
// just its entry in the table. The states of the first start set cost nothing: each comes in some
// wave, so a successor that is one of them can be passed over.
class ExplicitSearch final : public Method {
 public:
  ExplicitSearch(const Task& task, Context& context, std::vector<StateSet> starts)
      : task_(task),
        context_(context),
        guards_(task, context),
        packing_(task.domain),
        visited_(packing_.words(), 0, context),
        unstored_(starts.empty() ? std::nullopt : std::optional(starts.front())),
        start_cost_(unstored_ ? jani::all(unstored_->conditions())->cost : 0),
        first_starts_(task, {starts.begin(), starts.begin() + (unstored_ ? 1 : 0)}),
        other_starts_(task, {starts.begin() + (unstored_ ? 1 : 0), starts.end()}) {
    for (int i = 0; i < context.threads(); ++i) workers_.emplace_back(task, guards_, context);
  }

  Conclusion resume(Budget& budget) override {
    while (true) {
      budget.spend(std::exchange(work_, 0));
      if (const std::size_t pieces = plan_slice(); pieces > 0) {
        if (auto run = expand_slice(pieces)) return {.run = std::move(run), .method = "explicit"};
      } else if (!start_wave()) {
        return {.argument = fmt::format("all {} reachable states are safe", expanded_),
                .method = "explicit"};
      }
    }
  }

  void hand_over(DiagramBuilder& set) override {
    std::vector<Word> states;
    states.reserve(expanded_ * packing_.words());
    visited_.move_into(states);
    StateLister starts(task_, unstored_ ? std::vector{*unstored_} : std::vector<StateSet>{});
    while (!starts.finished()) {
      context_.check();
      listed_.clear();
      starts.list(1024, listed_, context_);
      for (std::size_t i = 0; i < listed_.size() / task_.width(); ++i) {
        packing_.pack(task_.state_at(listed_, i), states);
      }
    }
    set.take_states(task_, std::move(states), context_);
  }

  bool keeps_statistics = true;

 private:
  static constexpr std::size_t most_pieces = 64;
  static constexpr std::size_t no_parent = -1;

  struct Worker {
    Worker(const Task& task, const GuardIndex& guards, Context& context)
        : expander(task, guards, context), poller(context) {}
    Expander expander;
    jani::Poller poller;
    std::vector<std::int32_t> states;
  };

  // A few states of the wave, and the successors of those that were expanded last.
  struct alignas(64) Piece {
    std::size_t first = 0;  // The states from here to `end` are still to be expanded.
    std::size_t end = 0;
    std::size_t expanded = 0;
    std::vector<Word> packed;
    std::vector<std::uint64_t> hashes;
    std::vector<std::size_t> parents;
    std::vector<std::uint8_t> is_new;
    std::size_t bad_node = 0;
    Ending ending = Ending::none;
    std::size_t stalls = 0;
    double work = 0;
  };

  bool start_wave() {
    nodes_.clear();
    parents_.clear();
    next_ = 0;
    if (upcoming_.empty()) list_upcoming();
    nodes_.swap(upcoming_);
    parents_.assign(nodes_.size() / packing_.words(), no_parent);
    count("start_states", parents_.size());
    work_ += 1e4;
    if (nodes_.empty()) work_ += 2e7;
    return !nodes_.empty() || !first_starts_.finished() || !other_starts_.finished();
  }

  void list_upcoming() {
    const bool stored = first_starts_.finished();
    listed_.clear();
    (stored ? other_starts_ : first_starts_).list(wave_size_, listed_, context_);
    wave_size_ = std::min<std::size_t>(2 * wave_size_, 1 << 14);
    for (std::size_t i = 0; i < listed_.size() / task_.width(); ++i) {
      const StateView state = task_.state_at(listed_, i);
      if (stored) context_.check();
      if (stored && unstored_->contains(state)) continue;
      packing_.pack(state, upcoming_);
      const Word* packed = &upcoming_[upcoming_.size() - packing_.words()];
      if (stored && !visited_.insert(packed, visited_.hash(packed)).second) {
        upcoming_.resize(upcoming_.size() - packing_.words());
      }
    }
  }

  // A piece whose states have very many successors is not finished in one slice, and stays for the
  // next. So the work of a slice is bounded. Returns the number of its pieces.
  std::size_t plan_slice() {
    const auto finished =
        std::ranges::partition(pieces_, [](const Piece& piece) { return piece.first < piece.end; });
    std::size_t pieces = pieces_.size() - finished.size();
    for (; pieces < most_pieces && next_ < parents_.size(); ++pieces) {
      Piece& piece = pieces < pieces_.size() ? pieces_[pieces] : pieces_.emplace_back();
      piece.first = next_;
      piece.end = next_ = std::min(next_ + Expander::batch_size(task_), parents_.size());
    }
    return pieces;
  }

  // Threads first expand pieces of the slice, and then each inserts the successors that belong to
  // its own shards. So there are no locks, and the order of states is the same for any number.
  std::optional<Run> expand_slice(std::size_t pieces) {
    const std::size_t threads = std::min(workers_.size(), pieces);
    for_each_index(threads, pieces + 1, [&](std::size_t index, std::size_t member) {
      if (index == 0) {  // Listing the next wave is one more job.
        if (upcoming_.empty()) list_upcoming();
        return;
      }
      expand(workers_[member], pieces_[index - 1]);
    });
    const std::span slice(pieces_.data(), pieces);
    std::size_t size = 0;
    for (const Piece& piece : slice) size += piece.expanded;
    expanded_ += size;
    count("states", size);
    context_.add_progress(0, size);

    for (const Piece& piece : slice) {
      if (piece.ending != Ending::none) return run_to(piece.bad_node, piece.ending);
      if (piece.stalls > 0) count("stalling_states", piece.stalls);
      work_ += piece.work / static_cast<double>(threads);
    }
    for_each_index(threads, threads, [&](std::size_t share, std::size_t /*member*/) {
      for (Piece& piece : slice) insert(piece, share, threads);
    });
    for (const Piece& piece : slice) keep_new_states(piece);
    return std::nullopt;
  }

  void expand(Worker& worker, Piece& piece) const {
    context_.check();
    const std::size_t first = piece.first;
    worker.states.clear();
    for (std::size_t node = first; node < piece.end; ++node) {
      packing_.unpack(state(node), worker.states);
    }
    Expander& expander = worker.expander;
    piece.expanded = expander.expand(worker.states);
    piece.first += piece.expanded;

    piece.packed.clear();
    piece.hashes.clear();
    piece.parents.clear();
    for (std::size_t i = 0; i < expander.branches().size(); ++i) {
      worker.poller.count(start_cost_);
      if (unstored_->contains(expander.successor(i))) continue;
      packing_.pack(expander.successor(i), piece.packed);
      piece.hashes.push_back(visited_.hash(&piece.packed[piece.packed.size() - packing_.words()]));
      piece.parents.push_back(first + expander.branches()[i].source);
    }
    piece.is_new.assign(piece.hashes.size(), 0);
    piece.stalls = expander.stalls();
    piece.work = expander.work();
    piece.ending = Ending::none;
    for (std::size_t node = first; node < piece.first && piece.ending == Ending::none; ++node) {
      piece.bad_node = node;
      piece.ending = expander.ending(node - first);
    }
  }

  void insert(Piece& piece, std::size_t share, std::size_t shares) {
    std::vector<std::size_t> own;
    own.reserve(piece.hashes.size());
    for (std::size_t i = 0; i < piece.hashes.size(); ++i) {
      if (StateTable::shard_of(piece.hashes[i]) * shares / StateTable::shards != share) continue;
      visited_.prefetch(piece.hashes[i]);
      own.push_back(i);
    }
    for (const std::size_t i : own) {
      const Word* packed = &piece.packed[i * packing_.words()];
      if (visited_.insert(packed, piece.hashes[i]).second) piece.is_new[i] = 1;
    }
  }

  void keep_new_states(const Piece& piece) {
    if (nodes_.size() + piece.packed.size() > nodes_.capacity()) {
      context_.check_room(nodes_.size() * sizeof(Word));
    }
    for (std::size_t i = 0; i < piece.is_new.size(); ++i) {
      if (piece.is_new[i] == 0) continue;
      const Word* packed = &piece.packed[i * packing_.words()];
      nodes_.insert(nodes_.end(), packed, packed + packing_.words());
      parents_.push_back(piece.parents[i]);
    }
  }

  void count(const std::string& statistic, std::size_t amount) const {
    if (keeps_statistics) context_.count(statistic, amount);
  }

  const Word* state(std::size_t node) const { return &nodes_[node * packing_.words()]; }

  Run run_to(std::size_t node, Ending ending) const {
    Run run{.ending = ending};
    for (; node != no_parent; node = parents_[node]) {
      packing_.unpack(state(node), run.states.emplace_back());
    }
    std::ranges::reverse(run.states);
    return run;
  }

  const Task& task_;
  Context& context_;
  GuardIndex guards_;
  Packing packing_;
  StateTable visited_;
  std::optional<StateSet> unstored_;
  double start_cost_;  // Of asking whether a state is one of those.
  StateLister first_starts_;
  StateLister other_starts_;
  std::deque<Worker> workers_;
  std::vector<Piece> pieces_;

  std::size_t wave_size_ = 1024;
  std::vector<std::int32_t> listed_;
  std::vector<Word> upcoming_;
  std::vector<Word> nodes_;  // The wave's states, packed, in the order of their discovery.
  std::deque<std::size_t> parents_;
  std::size_t next_ = 0;
  std::size_t expanded_ = 0;
  double work_ = 0;
};

}  // namespace

std::unique_ptr<Method> explicit_search(const Task& task, Context& context) {
  return std::make_unique<ExplicitSearch>(task, context, start_sets(task, context));
}

std::optional<Run> search_from(const Task& task, std::span<const State> starts, double work,
                               Context& context) {
  std::vector<StateSet> points;
  for (const State& start : starts) {
    Ranges box;
    for (const Integer value : start) box.push_back({value, value});
    points.emplace_back(std::move(box));
  }
  ExplicitSearch search(task, context, std::move(points));
  search.keeps_statistics = false;
  auto conclusion = search.take_turn(context, work);
  return conclusion ? std::move(conclusion->run) : std::nullopt;
}

}  // namespace provenn::policy
