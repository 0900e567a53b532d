#include "search/slice.hpp"

#include <algorithm>
#include <array>
#include <deque>

#include "model/evaluate.hpp"
#include "search/decide.hpp"
#include "search/region.hpp"

namespace provenn {
namespace {

double evaluation_work(const Graph& graph) {
  double work = 0;
  for (const Node& node : graph.nodes()) {
    work += node.size * (node.operation == Operation::linear ? node.left.size() + 1.0 : 4.0);
  }
  return work;
}

std::size_t atom_count(const Formula& formula) {
  std::size_t count = formula.kind() == Formula::Kind::atom ? 1 : 0;
  for (const Formula& child : formula.children()) count += atom_count(child);
  return count;
}

class Quadtree {
 public:
  Quadtree(const Query& query, const Slice& slice, Context& context)
      : query_(query),
        opposite_(negation(query.violation)),
        slice_(slice),
        context_(context),
        overhead_(1e6 + 150 * evaluation_work(*query.graph) +
                  5e4 * static_cast<double>(slice.point.size() + atom_count(query.violation))) {}

  std::vector<SliceTile> run(double work) && {
    effort_.work = work / 200;
    try {
      open_.front().mark = judge(open_.front());
      while (!open_.empty() && spent_ < work) refine_coarsest();
    } catch (const Stopped&) {
      context_.count("unfinished slices");
    }
    for (const Square& square : open_) close(square);
    return std::move(tiles_);
  }

 private:
  using Mark = SliceTile::Mark;

  // A tile of the grid that cuts each side into `count` parts.
  struct Square {
    int count = 1;
    std::array<int, 2> place{};
    Mark mark = Mark::undecided;
  };

  // A square is replaced only once all its parts are judged, since `some` says nothing of a part.
  void refine_coarsest() {
    const Square whole = open_.front();
    const bool is_flat = slice_.sides.size() == 1;
    if (whole.mark == Mark::none || whole.mark == Mark::all ||
        whole.count == (is_flat ? 512 : 128)) {
      close(whole);
    } else {
      std::vector<Square> parts;
      for (int i = 0; i < (is_flat ? 2 : 4); ++i) {
        Square part{2 * whole.count, {2 * whole.place[0] + i % 2, 2 * whole.place[1] + i / 2}};
        part.mark = judge(part);
        parts.push_back(part);
      }
      open_.insert(open_.end(), parts.begin(), parts.end());
    }
    open_.pop_front();
  }

  // The square's lower end along a side, plus so many halves of its width.
  Rational along(const Square& square, std::size_t side, int halves) const {
    const auto& [input, lower, upper] = slice_.sides[side];
    return lower + (upper - lower) * (2 * square.place[side] + halves) / (2 * square.count);
  }

  // The middle says which of the two proofs is worth trying.
  Mark judge(const Square& square) {
    context_.check();
    spent_ += overhead_;
    std::vector<Rational> middle = slice_.point;
    std::vector<Limits> limits;
    limits.reserve(middle.size());
    for (const Rational& fixed : middle) limits.push_back({{{fixed}}, {{fixed}}});
    for (std::size_t side = 0; side < slice_.sides.size(); ++side) {
      const std::size_t input = slice_.sides[side].input;
      middle[input] = along(square, side, 1);
      limits[input] = {{{along(square, side, 0)}}, {{along(square, side, 2)}}};
    }
    const bool meets = replay(query_, std::move(middle), context_).has_value();

    std::vector<Formula> parts{meets ? opposite_ : query_.violation};
    for (std::size_t i = 0; i < limits.size(); ++i) {
      parts.push_back(within(query_.graph->inputs()[i], limits[i]));
    }
    const Decision decision =
        decide({query_.graph, Formula::all(std::move(parts))}, context_, effort_);
    spent_ += decision.work;
    if (decision.holds()) return meets ? Mark::all : Mark::none;
    return meets || decision.witness ? Mark::some : Mark::undecided;
  }

  void close(const Square& square) {
    const auto range = [&](std::size_t side) {
      if (side == slice_.sides.size()) return Interval{0, 1};
      return Interval{round_nearest(along(square, side, 0)), round_nearest(along(square, side, 2))};
    };
    tiles_.push_back({square.mark, range(0), range(1)});
  }

  const Query& query_;
  Formula opposite_;
  const Slice& slice_;
  Context& context_;
  double overhead_;  // What judging a square takes beside the search, in multiplications.
  Effort effort_{.threads = 1, .any_witness = true};
  double spent_ = 0;
  std::deque<Square> open_{Square()};
  std::vector<SliceTile> tiles_;
};

// How far the formula is from holding. It is negative where the formula holds.
double shortfall(const Formula& formula, const std::vector<double>& values) {
  if (formula.kind() == Formula::Kind::atom) {
    double sum = formula.atom().constant.get_d();
    for (const Term& term : formula.atom().terms)
      sum += term.coefficient.get_d() * values[term.value];
    return sum;
  }
  const bool all = formula.kind() == Formula::Kind::all;
  double most = all ? -infinity : infinity;
  for (const Formula& child : formula.children()) {
    const double next = shortfall(child, values);
    most = all ? std::max(most, next) : std::min(most, next);
  }
  return most;
}

}  // namespace

std::vector<SliceTile> tile_slice(const Query& query, const Slice& slice, double work,
                                  Context& context) {
  return Quadtree(query, slice, context).run(work);
}

void keep_telling_sides(const Query& query, Slice& slice, Context& context) {
  if (slice.sides.size() <= 2) return;
  constexpr int probes = 5;
  std::vector<double> point(slice.point.size());
  std::ranges::transform(slice.point, point.begin(), round_nearest);
  std::vector<double> changes(point.size());
  double spent = 0;
  for (const auto& [input, lower, upper] : slice.sides) {
    spent += probes * evaluation_work(*query.graph);
    if (spent > 1e8) break;
    context.check();
    std::vector<double> moved = point;
    Interval seen{infinity, -infinity};
    for (int probe = 0; probe < probes; ++probe) {
      moved[input] = round_nearest(lower + (upper - lower) * probe / (probes - 1));
      const auto values = evaluate(*query.graph, std::span<const double>(moved));
      seen = hull(seen, Interval::point(shortfall(query.violation, values)));
    }
    if (seen.finite()) changes[input] = seen.width();
  }
  std::ranges::stable_sort(slice.sides, std::greater(),
                           [&](const Slice::Side& side) { return changes[side.input]; });
  slice.sides.resize(2);
  if (slice.sides[0].input > slice.sides[1].input) std::swap(slice.sides[0], slice.sides[1]);
}

}  // namespace provenn
