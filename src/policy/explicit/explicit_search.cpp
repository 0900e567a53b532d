#include "policy/explicit/explicit_search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/parameters.hpp"
#include "base/team.hpp"
#include "policy/proof/diagram_builder.hpp"
#include "policy/states/start_states.hpp"
#include "policy/states/state_table.hpp"
#include "policy/states/successors.hpp"

namespace provenn::policy {
namespace {

// A wave is some start states, with all that they reach and no earlier wave did. It is expanded in
// rounds, each of a few chunks of states that the threads share.
//
// Only the current wave remembers how its states were reached, so a state of an earlier one costs
// just its entry in the table. The states of the first start set cost nothing: each comes in some
// wave, so a successor that is one of them can be passed over.
class ExplicitSearch final : public SafetyMethod {
 public:
  ExplicitSearch(const SafetyTask& task, Context& context, std::vector<StateSet> starts)
      : task_(task),
        context_(context),
        guards_(task, context),
        packing_(task.domain),
        visited_(packing_.words(), 0, context),
        unstored_(starts.empty() ? std::nullopt : std::optional(starts.front())),
        start_rest_(unstored_ ? jani::all(unstored_->conditions()) : jani::truth(false)),
        first_starts_(task, {starts.begin(), starts.begin() + (unstored_ ? 1 : 0)}),
        other_starts_(task, {starts.begin() + (unstored_ ? 1 : 0), starts.end()}) {
    for (int i = 0; i < context.threads(); ++i) workers_.emplace_back(task, guards_, context);
    for (const StateSet& set : starts) {
      context.check();
      all_starts_ += SumEnumerator::count(set);
    }
    for (Slot slot = 0; unstored_ && slot < task.width(); ++slot) {
      const Range range = unstored_->box()[slot];
      if (range != task.domain[slot]) start_bounds_.emplace_back(slot, range);
    }
  }

  Conclusion resume(Budget& budget) override {
    while (true) {
      budget.spend(std::exchange(work_, 0));
      if (const std::size_t chunks = plan_round(); chunks > 0) {
        if (auto run = expand_round(chunks)) return {.run = std::move(run), .method = "explicit"};
      } else if (!start_wave()) {
        return {.argument = fmt::format("all {} reachable states are safe", expanded_),
                .method = "explicit"};
      }
    }
  }

  // Once a fair share of the start states is done with, the rest will take a known multiple of the
  // work so far. No other method can promise that, so the search gets longer turns.
  double prospects(double /*work*/) const override {
    const Parameters& parameters = context_.parameters();
    const bool is_wave_typical = 2 * expanded_before_wave_ > expanded_;
    const bool can_tell = finished_starts_ > parameters.policy_telling_share * all_starts_;
    return can_tell && is_wave_typical ? parameters.policy_final_spurt : 1;
  }

  void export_invariant(DiagramBuilder& set) override {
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
  static constexpr std::size_t most_chunks = 64;
  static constexpr std::size_t no_parent = -1;

  struct Worker {
    Worker(const SafetyTask& task, const GuardIndex& guards, Context& context)
        : expander(task, guards, context), poller(context) {}
    Expander expander;
    jani::Poller poller;
    std::vector<std::int32_t> states;
    std::vector<std::uint32_t> own;  // The successors of a chunk that belong to its shards.
  };

  // A few states of the wave, and the successors of those that were expanded last.
  struct alignas(64) Chunk {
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
    finished_starts_ += static_cast<double>(wave_starts_);
    expanded_before_wave_ = expanded_;
    nodes_.clear();
    parents_.clear();
    next_ = 0;
    if (upcoming_.empty()) list_upcoming();
    nodes_.swap(upcoming_);
    parents_.assign(nodes_.size() / packing_.words(), no_parent);
    wave_starts_ = parents_.size();
    count("start_states", wave_starts_);
    work_ += 1e5;
    if (nodes_.empty()) work_ += StateLister::listing_work;
    return !nodes_.empty() || !first_starts_.finished() || !other_starts_.finished();
  }

  void list_upcoming() {
    const bool stored = first_starts_.finished();
    listed_.clear();
    (stored ? other_starts_ : first_starts_).list(wave_size_, listed_, context_);
    wave_size_ = std::min(2 * wave_size_, context_.parameters().policy_largest_wave);
    const std::size_t words = packing_.words();
    const std::size_t count = listed_.size() / task_.width();
    upcoming_.resize(count * words);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const StateView state = task_.state_at(listed_, i);
      if (stored) context_.check();
      if (stored && unstored_->contains(state)) continue;
      Word* const packed = &upcoming_[kept * words];
      packing_.pack(state, packed);
      if (!stored || visited_.insert(packed, visited_.hash(packed)).second) ++kept;
    }
    upcoming_.resize(kept * words);
  }

  // A chunk whose states have very many successors is not finished in one round, and stays for the
  // next. So the work of a round is bounded. Returns the number of its chunks.
  std::size_t plan_round() {
    const auto finished =
        std::ranges::partition(chunks_, [](const Chunk& chunk) { return chunk.first < chunk.end; });
    std::size_t chunks = chunks_.size() - finished.size();
    for (; chunks < most_chunks && next_ < parents_.size(); ++chunks) {
      Chunk& chunk = chunks < chunks_.size() ? chunks_[chunks] : chunks_.emplace_back();
      chunk.first = next_;
      chunk.end = next_ = std::min(next_ + Expander::batch_size(task_), parents_.size());
    }
    return chunks;
  }

  // Threads first expand chunks of the round, and then each inserts the successors that belong to
  // its own shards. So there are no locks, and the order of states is the same for any number.
  std::optional<Run> expand_round(std::size_t chunks) {
    const std::size_t threads = std::min(workers_.size(), chunks);
    for_each_index(threads, chunks + 1, [&](std::size_t index, std::size_t member) {
      if (index == 0) {  // Listing the next wave is one more job.
        if (upcoming_.empty()) list_upcoming();
        return;
      }
      expand(workers_[member], chunks_[index - 1]);
    });
    const std::span round(chunks_.data(), chunks);
    std::size_t size = 0;
    for (const Chunk& chunk : round) size += chunk.expanded;
    expanded_ += size;
    count("states", size);
    context_.add_progress(0, size);

    for (const Chunk& chunk : round) {
      if (chunk.ending != Ending::none) return run_to(chunk.bad_node, chunk.ending);
      if (chunk.stalls > 0) count("stalling_states", chunk.stalls);
      work_ += chunk.work / static_cast<double>(threads);
    }
    for_each_index(threads, threads, [&](std::size_t share, std::size_t /*member*/) {
      for (Chunk& chunk : round) insert(chunk, share, threads);
    });
    for (const Chunk& chunk : round) keep_new_states(chunk);
    return std::nullopt;
  }

  void expand(Worker& worker, Chunk& chunk) const {
    context_.check();
    const std::size_t first = chunk.first;
    packing_.unpack_all({state(first), (chunk.end - first) * packing_.words()}, worker.states);
    Expander& expander = worker.expander;
    chunk.expanded = expander.expand(worker.states);
    chunk.first += chunk.expanded;

    const std::span<const Expander::Branch> branches = expander.branches();
    chunk.packed.resize(branches.size() * packing_.words());
    chunk.hashes.resize(branches.size());
    chunk.parents.resize(branches.size());
    std::size_t kept = 0;
    for (std::size_t i = 0; i < branches.size(); ++i) {
      const StateView successor = expander.successor(i);
      if (is_unstored(successor, worker.poller)) continue;
      Word* const packed = &chunk.packed[kept * packing_.words()];
      packing_.pack(successor, packed);
      chunk.hashes[kept] = visited_.hash(packed);
      chunk.parents[kept++] = first + branches[i].source;
    }
    chunk.hashes.resize(kept);
    chunk.is_new.assign(chunk.hashes.size(), 0);
    chunk.stalls = expander.stalls();
    chunk.work = expander.work();
    chunk.ending = Ending::none;
    for (std::size_t node = first; node < chunk.first && chunk.ending == Ending::none; ++node) {
      chunk.bad_node = node;
      chunk.ending = expander.ending(node - first);
    }
  }

  bool is_unstored(StateView state, jani::Poller& poller) const {
    for (const auto& [slot, range] : start_bounds_) {
      if (!range.contains(state[slot])) return false;
    }
    poller.count(start_rest_->cost);
    return holds(start_rest_, state);
  }

  void insert(Chunk& chunk, std::size_t share, std::size_t shares) {
    constexpr std::size_t ahead = 32;  // So many entries are on their way from memory at once.
    std::vector<std::uint32_t>& own = workers_[share].own;
    own.resize(chunk.hashes.size());
    std::size_t count = 0;
    for (std::uint32_t i = 0; i < chunk.hashes.size(); ++i) {
      own[count] = i;
      count += StateTable::shard_of(chunk.hashes[i]) * shares / StateTable::shards == share ? 1 : 0;
    }
    for (std::size_t k = 0; k < count + ahead; ++k) {
      if (k < count) visited_.prefetch(chunk.hashes[own[k]]);
      if (k < ahead) continue;
      const std::size_t i = own[k - ahead];
      const Word* packed = &chunk.packed[i * packing_.words()];
      if (visited_.insert(packed, chunk.hashes[i]).second) chunk.is_new[i] = 1;
    }
  }

  void keep_new_states(const Chunk& chunk) {
    if (nodes_.size() + chunk.packed.size() > nodes_.capacity()) {
      context_.check_room(nodes_.size() * sizeof(Word));
    }
    // Neighbours that are all new are copied together.
    const std::size_t words = packing_.words();
    for (auto first = chunk.is_new.begin(); first != chunk.is_new.end();) {
      first = std::find(first, chunk.is_new.end(), 1);
      const auto end = std::find(first, chunk.is_new.end(), 0);
      const std::size_t from = first - chunk.is_new.begin();
      const std::size_t count = end - first;
      const auto packed = std::span(chunk.packed).subspan(from * words, count * words);
      nodes_.insert(nodes_.end(), packed.begin(), packed.end());
      for (std::size_t i = from; i < from + count; ++i) parents_.push_back(chunk.parents[i]);
      first = end;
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

  const SafetyTask& task_;
  Context& context_;
  GuardIndex guards_;
  Packing packing_;
  StateTable visited_;
  std::optional<StateSet> unstored_;
  std::vector<std::pair<Slot, Range>> start_bounds_;  // Where that set's box is not the domain.
  Expression start_rest_;                             // What the set asks besides.
  StateLister first_starts_;
  StateLister other_starts_;
  std::deque<Worker> workers_;
  std::vector<Chunk> chunks_;

  std::size_t wave_size_ = context_.parameters().policy_first_wave;
  std::vector<std::int32_t> listed_;
  std::vector<Word> upcoming_;
  std::vector<Word> nodes_;  // The wave's states, packed, in the order of their discovery.
  std::deque<std::size_t> parents_;
  std::size_t next_ = 0;
  std::size_t expanded_ = 0;
  std::size_t expanded_before_wave_ = 0;
  std::size_t wave_starts_ = 0;
  double finished_starts_ = 0;
  double all_starts_ = 0;  // It is infinite if they cannot be counted.
  double work_ = 0;
};

}  // namespace

std::unique_ptr<SafetyMethod> explicit_search(const SafetyTask& task, Context& context) {
  return std::make_unique<ExplicitSearch>(task, context, start_sets(task, context));
}

std::optional<Run> search_from(const SafetyTask& task, std::span<const State> starts, double work,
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
