#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "systems/domains/state_set.hpp"
#include "systems/polytope/layer_record.hpp"
#include "systems/polytope/methods.hpp"
#include "systems/polytope/template.hpp"
#include "systems/polytope/visited.hpp"

namespace provenn::systems {
namespace polytopes {
namespace {

// Exact polytopes grow in number and in facets. Here the pieces of a step are sliced across one
// axis, and each slice is enclosed in a polytope with a few well-chosen normals (Sankaranarayanan
// et al. 2005). The look-ahead drops the slices that are safe, so the rest get ever thinner. An
// ambiguous result starts it over with twice the slices.
class TemplateUnion final : public Method {
 public:
  TemplateUnion(const Task& task, bool may_branch, Layers* layers = nullptr)
      : reachability_(
            task, most_cuts,
            layers != nullptr ? LookAhead::Strength::plain : LookAhead::Strength::optimised),
        may_branch_(may_branch),
        layers_(layers) {
    start_over();
  }

  Finding turn(double work) override {
    allowed_ += work;
    while (!layer_.empty()) {
      if (reachability_.work() > allowed_) return {};
      if (!may_branch_ && reachability_.future().at(layer_.front()->next_step()) == nullptr) {
        return Finding::gave_up("the system branches, so templates cannot look ahead");
      }
      Expansion all = expand_layer();
      if (all.failure) return *std::move(all.failure);
      if (!all.is_ambiguous) {
        enclose(std::move(all.onward));
      } else if (slices_ < most_slices) {
        reachability_.task().context.count("refinements");
        slices_ *= 2;
        start_over();
      } else {
        return Finding::gave_up("the finest template polyhedra still touch the unsafe states");
      }
    }
    return Finding::holds(fmt::format(
        "Proved by following every run through {} with chosen normals until its future is safe.",
        counted(reachability_.size(), "polytope")));
  }

 private:
  static constexpr std::size_t most_cuts = 7;
  static constexpr std::size_t most_slices = 256;
  static constexpr std::size_t steps_between_looks = 6;

  struct Ruler {
    Vector axis;
    double start = 0;
    double width = 0;

    double border(std::size_t slice) const { return start + width * static_cast<double>(slice); }
  };
  using Slices = std::map<std::pair<Cell::Pattern, std::size_t>, std::vector<Branch>>;

  void start_over() {
    reachability_.clear();
    visited_.emplace(reachability_);
    layer_ = {&reachability_.origin()};
    if (layers_ != nullptr) record_.emplace(*layers_, reachability_.origin());
  }

  // After the start, a lone set is as cheap to follow as to judge again.
  Expansion expand_layer() {
    const std::size_t step = layer_.front()->next_step();
    const bool looks = step == 1 || (layer_.size() > 1 && step % steps_between_looks == 0);
    Expansion all;
    for (const ReachSet* set : layer_) {
      Expansion one = looks ? reachability_.look_and_expand(*set) : reachability_.expand(*set);
      if (one.is_ambiguous) return one;
      if (record_) record_->of(*set).is_safe_ahead = one.is_safe_ahead;
      std::ranges::move(one.onward, std::back_inserter(all.onward));
    }
    return all;
  }

  void enclose(std::vector<Branch> branches) {
    layer_.clear();
    if (branches.empty()) return;
    const std::size_t step = branches.front().parent->next_step();
    Ruler ruler{choose_axis(branches, step)};
    for (auto& [key, members] : slice(branches, ruler)) {
      std::vector<Piece> pieces;
      std::vector<const ReachSet*> parents;
      for (Branch& branch : members) {
        pieces.push_back(std::move(branch.piece));
        if (parents.empty() || parents.back() != branch.parent) parents.push_back(branch.parent);
      }
      Image image(std::move(pieces), reachability_.meter());
      if (image.is_empty()) continue;
      auto slabs = image.enclose(choose_normals(image, reachability_.future(), step));
      ReachSet& set = *reachability_.keep(image, std::move(slabs), key.first, std::move(parents));
      if (record_) make_room(set);
      const ReachSet& covering = *visited_->cover(set);
      if (&covering == &set) layer_.push_back(&set);
      if (record_) record_->add(set.parents, covering, ruler.axis, ruler.border(key.second + 1));
    }
  }

  // The two points of each branch that lie furthest along a direction, or guesses at them.
  std::vector<Vector> ends_along(const Vector& direction, const std::vector<Branch>& branches) {
    std::vector<Vector> ends;
    for (const Branch& branch : branches) {
      Maximiser maximiser(branch.piece.domain, reachability_.meter());
      for (const Vector& way : {negated(direction), direction}) {
        ends.push_back(branch.piece.support(way, maximiser).point);
      }
    }
    return ends;
  }

  // The direction that the system remembers longest, or failing that the one in which the sets are
  // longest. Along the first, a step hardly mixes one slice with the next.
  Vector choose_axis(const std::vector<Branch>& branches, std::size_t step) {
    Vector oblique(branches.front().fixed.size());
    for (std::size_t i = 0; i < oblique.size(); ++i) oblique[i] = 1 / static_cast<double>(i + 1);
    const std::vector<Vector> ends = ends_along(oblique, branches);
    Vector centre(oblique.size());
    for (const Vector& end : ends) add_scaled(centre, 1 / static_cast<double>(ends.size()), end);
    Vector chord = long_chord(ends);
    normalise(chord);
    return slowest_direction(reachability_.future(), step, centre, chord).value_or(chord);
  }

  // A branch is cut at the borders of the slices that it reaches well into; for a proof, whose cuts
  // know no branches, of all that it comes near. Its first and last parts have no outer border, so
  // the parts cover it.
  Slices slice(const std::vector<Branch>& branches, Ruler& ruler) {
    const Vector& axis = ruler.axis;
    Vector ends;
    for (const Vector& end : ends_along(axis, branches)) ends.push_back(inner(axis, end));
    const Interval whole{std::ranges::min(ends), std::ranges::max(ends)};
    const double narrowest = (record_ ? 1e-4 : 1e-9) * whole.magnitude() + 1e-100;
    ruler.start = whole.lower;
    ruler.width = std::max(whole.width() / static_cast<double>(slices_), narrowest);
    const double tolerated = (record_ ? -1e-4 : 0.35) * ruler.width;
    const double overlap = record_ ? 1e-6 * ruler.width : 0;
    const auto slice_at = [&](double place) {
      const double position = std::max(place - ruler.start, 0.0) / ruler.width;
      return std::min(slices_ - 1, static_cast<std::size_t>(position));
    };

    Slices slices;
    for (std::size_t i = 0; i < branches.size(); ++i) {
      const Piece& piece = branches[i].piece;
      const double middle = (ends[2 * i] + ends[2 * i + 1]) / 2;
      const std::size_t first = slice_at(std::min(ends[2 * i] + tolerated, middle));
      const std::size_t last = slice_at(std::max(ends[2 * i + 1] - tolerated, middle));
      const Affine place = combine(axis, piece.outputs, piece.domain.box);
      for (std::size_t slice = first; slice <= last; ++slice) {
        Branch& part = slices[{branches[i].fixed, slice}].emplace_back(branches[i]);
        if (first == last) continue;
        part.piece.domain.slabs.push_back(
            place.within({slice == first ? -infinity : ruler.border(slice) - overlap,
                          slice == last ? infinity : ruler.border(slice + 1) + overlap}));
      }
    }
    return slices;
  }

  Reachability reachability_;
  bool may_branch_;
  Layers* layers_;
  std::optional<LayerRecord> record_;
  std::optional<Visited> visited_;
  std::vector<const ReachSet*> layer_;
  std::size_t slices_ = 8;
  double allowed_ = 0;
};

}  // namespace
}  // namespace polytopes

// Unasked, it takes on only a small state over many steps, where unrolling is at its weakest.
std::unique_ptr<Method> template_union(const Task& task) {
  const bool is_asked = task.context.options().method != "auto";
  const std::size_t last = task.property.last.value_or(0);
  const bool suits =
      last >= 24 && last <= polytopes::LookAhead::most_steps && Stepper(task).slots().size() <= 16;
  if (!is_asked && !suits) return nullptr;
  return std::make_unique<polytopes::TemplateUnion>(task, is_asked);
}

std::unique_ptr<Method> template_layers(const Task& task, Layers& layers) {
  return std::make_unique<polytopes::TemplateUnion>(task, true, &layers);
}

}  // namespace provenn::systems
