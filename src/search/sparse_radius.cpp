#include <algorithm>

#include "search/radius.hpp"
#include "search/region.hpp"

namespace provenn {
namespace {

// A branch and bound on which inputs change. A node lets `changed` inputs of each of some groups of
// consecutive inputs differ. Its relaxation lets all the inputs of those groups differ, which is a
// box; a proof of that box closes every choice within it at once.
class SparseSearch {
 public:
  SparseSearch(const RadiusQuery& question, const Decide& decide, Context& context,
               RadiusBracket& known)
      : question_(question),
        inputs_(question.query.graph->inputs()),
        context_(context),
        rounds_(*question.query.graph, decide, context),
        known_(known) {}

  void run() {
    const std::size_t size = inputs_.size();
    const auto most =
        static_cast<std::size_t>(std::min(question_.limit, static_cast<double>(size)));
    for (std::size_t count = 0; count <= most && !is_violated_by(count); ++count) {
      count_ = count;
      undecided_ = false;
      if (count == 0) {
        closes({});
      } else if (count == 1 && closes({{0, size, 1}})) {
        count = most;  // The whole domain is safe.
      } else if (!is_violated_by(count)) {
        explore({{0, size, count}});
      }
      if (is_violated_by(count)) return;
      if (undecided_) {
        known_.undecided = rounds_.undecided();
        return;
      }
      known_.robust_at = static_cast<double>(count);
      known_.method = rounds_.method();
      const bool wanted_more = std::ranges::any_of(question_.wanted, [&](Interval radius) {
        return static_cast<double>(count + 1) <= radius.lower;
      });
      const double width = known_.violated_at.value_or(infinity) - *known_.robust_at;
      if (!wanted_more && width <= question_.precision) return;
    }
  }

 private:
  struct Group {
    std::size_t first;
    std::size_t size;
    std::size_t changed;

    std::size_t spare() const { return size - changed; }
  };
  using Groups = std::vector<Group>;

  bool is_violated_by(std::size_t count) const {
    return known_.violated_at.value_or(infinity) <= static_cast<double>(count);
  }

  // Halves the group with the most choice left, and shares its changes between the halves.
  void explore(Groups groups) {
    const auto widest = std::ranges::max_element(groups, {}, &Group::spare);
    const Group group = *widest;
    if (group.spare() == 0) {
      closes(groups);
      return;
    }
    groups.erase(widest);
    const std::size_t half = group.size / 2;
    for (std::size_t changed = 0; changed <= std::min(half, group.changed); ++changed) {
      const Group first{group.first, half, changed};
      const Group second{group.first + half, group.size - half, group.changed - changed};
      if (second.changed > second.size || is_violated_by(count_)) continue;
      Groups child = groups;
      for (const Group& part : {first, second}) {
        if (part.changed > 0) child.push_back(part);
      }
      const bool same_box = child.size() == groups.size() + 2;
      if (same_box || is_leaf(child) || !closes(child)) explore(std::move(child));
    }
  }

  static bool is_leaf(const Groups& groups) {
    return std::ranges::all_of(groups, [](const Group& group) { return group.spare() == 0; });
  }

  bool closes(const Groups& groups) {
    std::vector<bool> may_change(inputs_.size());
    for (const Group& group : groups)
      std::fill_n(may_change.begin() + group.first, group.size, true);
    Query query = question_.query;
    std::vector<Formula> parts{query.violation};
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Limits::End value{question_.point[i]};
      if (!may_change[i]) parts.push_back(within(inputs_[i], {value, value}));
    }
    query.violation = Formula::all(std::move(parts));

    const bool leaf = is_leaf(groups);
    const Decision decision =
        leaf ? rounds_.ask_to_the_end(query, false) : rounds_.ask(query, true);
    if (decision.witness) keep(thin_out(*decision.witness));
    undecided_ |= leaf && !decision.undecided.empty();
    return decision.holds();
  }

  std::vector<std::size_t> changes(const Witness& witness) const {
    std::vector<std::size_t> changed;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (witness.inputs[i] != question_.point[i]) changed.push_back(i);
    }
    return changed;
  }

  // Takes changes back, in ever smaller groups, while the violation lasts.
  Witness thin_out(Witness witness) const {
    for (std::size_t group = changes(witness).size() / 2; group > 0; group /= 2) {
      const std::vector<std::size_t> changed = changes(witness);
      constexpr std::size_t most_groups = 64;
      if (changed.size() > most_groups * group) break;
      for (std::size_t first = 0; first < changed.size(); first += group) {
        context_.check();
        std::vector<Rational> inputs = witness.inputs;
        for (std::size_t k = first; k < std::min(first + group, changed.size()); ++k) {
          inputs[changed[k]] = question_.point[changed[k]];
        }
        auto thinner = replay(question_.query, std::move(inputs), context_);
        if (thinner && (thinner->has_margin || !witness.has_margin)) witness = std::move(*thinner);
      }
    }
    return witness;
  }

  void keep(Witness witness) {
    const std::size_t count = changes(witness).size();
    if (is_violated_by(count)) return;
    known_.violated_at = static_cast<double>(count);
    known_.witness = std::move(witness);
  }

  const RadiusQuery& question_;
  const Values& inputs_;
  Context& context_;
  Rounds rounds_;
  RadiusBracket& known_;
  std::size_t count_ = 0;
  bool undecided_ = false;
};

}  // namespace

void find_sparse_radius(const RadiusQuery& question, const Decide& decide, Context& context,
                        RadiusBracket& known) {
  SparseSearch(question, decide, context, known).run();
}

}  // namespace provenn
