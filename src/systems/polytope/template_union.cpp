#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <utility>

#include "base/parameters.hpp"
#include "base/team.hpp"
#include "systems/polytope/layer_record.hpp"
#include "systems/polytope/methods.hpp"
#include "systems/polytope/template.hpp"
#include "systems/polytope/visited.hpp"

namespace provenn::systems {
namespace polytopes {
namespace {

Interval hull_of(const Box& extents) {
  Interval whole = extents.front();
  for (const Interval extent : extents) whole = hull(whole, extent);
  return whole;
}

// How many of the extents hold a place in their hull, on average.
double overlap(const Box& extents) {
  double length = 0;
  for (const Interval extent : extents) length += extent.width();
  const double mean = length / hull_of(extents).width();
  return std::isnormal(mean) ? mean : 1;
}

// Exact polytopes grow in number and in facets. Here the star sets of a step are sliced across one
// axis, and each slice is enclosed in a polytope with a few well-chosen normals (Sankaranarayanan
// et al. 2005). The look-ahead drops the slices that are safe, so the rest get ever thinner. An
// ambiguous result starts it over with twice the slices.
class TemplateUnion final : public Method {
 public:
  TemplateUnion(const Task& task, bool may_branch, Layers* layers = nullptr)
      : parameters_(task.context.parameters()),
        reachability_(
            task, parameters_.template_cuts,
            layers != nullptr ? LookAhead::Strength::plain : LookAhead::Strength::optimised),
        may_branch_(may_branch),
        layers_(layers),
        slices_(parameters_.template_first_slices) {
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
      } else if (slices_ < parameters_.template_most_slices) {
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
  using Outlook = LookAhead::Outlook;

  // Where the slices of a step lie along their axis.
  struct Slicing {
    Vector axis;
    double start = 0;
    double width = 0;

    double border(std::size_t slice) const { return start + width * static_cast<double>(slice); }
  };
  // What a slice has of a branch.
  struct Part {
    const Branch* branch = nullptr;
    std::optional<Slab> cut{};  // On its star set's domain.
  };
  using Slices = std::map<std::pair<AbstractState::Pattern, std::size_t>, std::vector<Part>>;

  struct Enclosure {
    const Slices::value_type& slice;
    WorkMeter meter;
    std::optional<ReachPolytope> set{};  // Nothing if the slice is empty.
  };

  void start_over() {
    reachability_.clear();
    visited_.emplace(reachability_);
    layer_ = {&reachability_.origin()};
    if (layers_ != nullptr) record_.emplace(*layers_, reachability_.origin());
  }

  // After the start, a lone set gets no look-ahead, since following it costs no more.
  bool looks_ahead(std::size_t step, std::size_t sets) const {
    return step == 0 || (sets > 1 && (step + 1) % parameters_.template_look_period == 0);
  }

  Expansion expand_layer() {
    const std::optional<std::size_t> step = layer_.front()->step;
    const std::vector<Outlook> outlooks = step && looks_ahead(*step, layer_.size())
                                              ? look_ahead()
                                              : std::vector(layer_.size(), Outlook::unsure);
    Expansion all;
    for (std::size_t i = 0; i < layer_.size(); ++i) {
      const ReachPolytope* set = layer_[i];
      Expansion one = reachability_.expand(*set, outlooks[i]);
      if (one.is_ambiguous) return one;
      if (record_) record_->of(*set).is_safe_ahead = one.is_safe_ahead;
      std::ranges::move(one.onward, std::back_inserter(all.onward));
    }
    return all;
  }

  // Neighbouring slices have much the same future, and a look-ahead that fails costs the most. So
  // only the outermost and a few others are probed, and the neighbours of those that prove safe.
  std::vector<Outlook> look_ahead() {
    const std::size_t count = layer_.size();
    std::vector<Outlook> outlooks(count, Outlook::unsure);
    std::vector<bool> is_judged(count);
    std::vector<std::size_t> pending{count - 1};
    for (std::size_t i = 0; i < count; i += parameters_.template_look_stride) pending.push_back(i);
    while (!pending.empty()) {
      const std::size_t i = pending.back();
      pending.pop_back();
      if (is_judged[i]) continue;
      is_judged[i] = true;
      outlooks[i] = reachability_.look_ahead().judge(*layer_[i]);
      if (outlooks[i] == Outlook::doomed) break;
      if (outlooks[i] == Outlook::unsure) continue;
      if (i > 0) pending.push_back(i - 1);
      if (i + 1 < count) pending.push_back(i + 1);
    }
    return outlooks;
  }

  // The slices' LPs are most of the work, so the threads share them.
  std::vector<Enclosure> enclose_each(const Slices& slices, const Vector& axis, std::size_t step) {
    Context& context = reachability_.task().context;
    UnbranchedSteps& future = reachability_.future();
    for (std::size_t ahead = 0; ahead < parameters_.template_depth; ++ahead) {
      const UnbranchedSteps::Step* const ways = future.at(step + ahead);
      if (ways == nullptr || !ways->onward) break;
    }
    std::vector<Enclosure> enclosures;
    for (const auto& slice : slices) enclosures.push_back({slice, {context}});
    for_each_index(context.threads(), slices.size(), [&](std::size_t i, std::size_t /*member*/) {
      auto& [slice, meter, set] = enclosures[i];
      std::vector<StarSet> stars;
      std::vector<const ReachPolytope*> parents;
      for (const auto& [branch, cut] : slice.second) {
        stars.push_back(branch->star);
        if (cut) stars.back().domain.slabs.push_back(*cut);
        if (parents.empty() || parents.back() != branch->parent) parents.push_back(branch->parent);
      }
      Image image(std::move(stars), meter);
      if (image.is_empty()) return;
      set =
          ReachPolytope::around(image, image.enclose(choose_normals(image, future, step, slices_)),
                                step, slice.first.first);
      set->parents = std::move(parents);
      if (!record_) set->cut_to_slice({axis, image.range(axis)});
    });
    return enclosures;
  }

  // States that cannot fail would only widen the slices that they share with others.
  void drop_safe_states(std::vector<Branch>& branches, std::size_t step) {
    Box all = branches.front().star.ranges;
    for (const Branch& branch : branches)
      std::ranges::transform(all, branch.star.ranges, all.begin(), hull);
    const std::optional<Box> doubtful = reachability_.look_ahead().shave(step, all);
    if (!doubtful) branches.clear();
    if (!doubtful || *doubtful == all) return;
    for (Branch& branch : branches) branch.star.restrict(*doubtful);
    std::erase_if(branches, [&](const Branch& branch) {
      return std::ranges::any_of(branch.star.ranges, &Interval::empty) ||
             Maximiser(branch.star.domain, reachability_.meter()).maximise({}).is_empty();
    });
  }

  void enclose(std::vector<Branch> branches) {
    layer_.clear();
    if (branches.empty()) return;
    const std::size_t step = branches.front().parent->next_step();
    if (!record_ && looks_ahead(step, branches.size())) drop_safe_states(branches, step);
    if (branches.empty()) return;
    Slicing slicing{choose_axis(branches, step)};
    const Slices slices = slice(branches, slicing);
    for (auto& [slice, meter, found] : enclose_each(slices, slicing.axis, step)) {
      reachability_.meter().work += meter.work;
      if (!found) continue;
      ReachPolytope& set = reachability_.keep(*std::move(found));
      if (record_) make_room(set);
      const ReachPolytope& covering = *visited_->cover(set);
      if (&covering == &set) layer_.push_back(&set);
      if (record_)
        record_->add(set.parents, covering, slicing.axis, slicing.border(slice.first.second + 1));
    }
  }

  // The two points of each branch that lie furthest along a direction, or guesses at them.
  std::vector<Vector> ends_along(const Vector& direction, const std::vector<Branch>& branches) {
    std::vector<Vector> ends;
    for (const Branch& branch : branches) {
      Maximiser maximiser(branch.star.domain, reachability_.meter());
      for (const Vector& way : {negated(direction), direction}) {
        ends.push_back(branch.star.support(way, maximiser).point);
      }
    }
    return ends;
  }

  Box extents_along(const Vector& direction, const std::vector<Branch>& branches) {
    const std::vector<Vector> ends = ends_along(direction, branches);
    Box extents;
    for (std::size_t i = 0; i < ends.size(); i += 2) {
      extents.push_back(hull(Interval::point(inner(direction, ends[i])),
                             Interval::point(inner(direction, ends[i + 1]))));
    }
    return extents;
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

  // A branch is cut at the borders of the slices that it reaches well into. A proof's cuts apply to
  // all the runs of a set, so for a proof it is cut at every border that it comes near. Its first
  // and last parts have no outer border, so the parts cover it wherever the borders lie.
  //
  // Where the branches overlap much, the next step would mix thin slices again, so there are fewer.
  Slices slice(const std::vector<Branch>& branches, Slicing& slicing) {
    const Vector& axis = slicing.axis;
    const Box extents = extents_along(axis, branches);
    const Interval whole = hull_of(extents);
    const double share = std::clamp(parameters_.template_overlap / overlap(extents), 0.5, 1.0);
    const double count = std::ceil(share * static_cast<double>(slices_));
    const double narrowest = (record_ ? 1e-4 : 1e-9) * whole.magnitude() + 1e-100;
    slicing.start = whole.lower;
    slicing.width = std::max(whole.width() / count, narrowest);
    const double tolerated = (record_ ? -1e-4 : parameters_.template_overhang) * slicing.width;
    const double margin = record_ ? 1e-6 * slicing.width : 0;
    const auto slice_at = [&](double place) {
      const double position = std::max(place - slicing.start, 0.0) / slicing.width;
      return static_cast<std::size_t>(std::min(count - 1, position));
    };

    Slices slices;
    for (std::size_t i = 0; i < branches.size(); ++i) {
      const StarSet& star = branches[i].star;
      const double middle = extents[i].middle();
      const std::size_t first = slice_at(std::min(extents[i].lower + tolerated, middle));
      const std::size_t last = slice_at(std::max(extents[i].upper - tolerated, middle));
      const AffineForm place = combine(axis, star.outputs, star.domain.box);
      for (std::size_t slice = first; slice <= last; ++slice) {
        Part& part = slices[{branches[i].fixed, slice}].emplace_back(Part{&branches[i]});
        if (first == last) continue;
        part.cut = place.preimage({slice == first ? -infinity : slicing.border(slice) - margin,
                                   slice == last ? infinity : slicing.border(slice + 1) + margin});
      }
    }
    return slices;
  }

  const Parameters& parameters_;
  Reachability reachability_;
  bool may_branch_;
  Layers* layers_;
  std::optional<LayerRecord> record_;
  std::optional<Visited> visited_;
  std::vector<const ReachPolytope*> layer_;
  std::size_t slices_;
  double allowed_ = 0;
};

}  // namespace
}  // namespace polytopes

std::unique_ptr<Method> template_union(const Task& task, bool may_branch) {
  return std::make_unique<polytopes::TemplateUnion>(task, may_branch);
}

std::unique_ptr<Method> template_layers(const Task& task, Layers& layers) {
  return std::make_unique<polytopes::TemplateUnion>(task, true, &layers);
}

}  // namespace provenn::systems
