#include "systems/domains/hybridisation.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "systems/domains/wrapping.hpp"

namespace provenn::systems {
namespace {

using Matrix = std::vector<Vector>;

// The basis that scales each side of a box to length 1, and leaves out those that hardly have any.
Basis basis_of(std::span<const Interval> box) {
  Basis axes;
  for (std::size_t i = 0; i < box.size(); ++i) {
    if (!(box[i].width() > 1e-9 * box[i].magnitude() + 1e-20) || !box[i].finite()) continue;
    axes.rows.emplace_back(box.size())[i] = 1 / box[i].width();
    axes.columns.emplace_back(box.size())[i] = box[i].width();
  }
  return axes;
}

// One parallelotope round some sets, slanted wherever that gains anything.
std::optional<Zonotope> hull_of(std::span<const Zonotope> sets, const Basis& basis) {
  std::vector<Zonotope> images;
  std::vector<std::vector<Interval>> boxes;
  std::vector<Interval> box(sets.empty() ? 0 : sets[0].rows.size(), no_numbers);
  std::size_t most_symbols = 0;
  for (const Zonotope& set : sets) {
    Zonotope image = in_basis(set, basis);
    if (std::ranges::any_of(image.rows, &Interval::empty, &AffineForm::range)) continue;
    std::ranges::transform(box, set.box(), box.begin(), hull);
    most_symbols = std::max(most_symbols, set.symbols);
    boxes.push_back(images.emplace_back(std::move(image)).box());
  }
  const auto is_bounded = [](Interval range) { return range.magnitude() < 1e30; };
  if (images.empty() || !std::ranges::all_of(box, is_bounded)) return std::nullopt;
  const std::vector<Interval> symbols(most_symbols, {-1, 1});
  std::vector<Slice> slices;
  slices.reserve(images.size());
  for (std::size_t i = 0; i < images.size(); ++i)
    slices.push_back({&images[i], std::span(symbols).first(images[i].symbols), boxes[i]});
  return from_basis(wrap(slices, 0.95), basis, box);
}

// Branch and bound on the remainder, over a parallelotope round the inputs.
class RemainderSearch {
 public:
  RemainderSearch(const Zonotope& set, const Basis& inputs, const Basis& outputs,
                  const GraphEnclosure& enclose, double& work)
      : set_(set), inputs_(inputs), outputs_(outputs), enclose_(enclose), work_(work) {}

  // The slopes are fitted on an even grid, which takes a quarter of the pieces. The rest go, for
  // one output and one end after another, to the piece that reaches furthest.
  std::optional<Hybridisation> run(const Zonotope& hull, std::size_t most_pieces) {
    set_in_basis_ = in_basis(set_, inputs_);
    hull_in_basis_ = in_basis(hull, inputs_);
    add_piece(hull);
    while (made_ + 2 * pieces_.size() <= most_pieces / 4 && !pieces_.empty()) {
      for (const Piece& piece : std::exchange(pieces_, {})) halve(piece);
    }
    if (pieces_.empty()) return std::nullopt;
    fit_slopes();
    for (Piece& piece : pieces_) measure(piece);
    for (std::size_t turn = 0; made_ < most_pieces && !pieces_.empty(); ++turn) {
      const auto furthest = std::ranges::max_element(pieces_, {}, [&](const Piece& piece) {
        const Interval rest = piece.remainder.rows[turn / 2 % slopes_.size()].range;
        return turn % 2 == 0 ? rest.upper : -rest.lower;
      });
      work_ += 20 * static_cast<double>(pieces_.size());
      std::iter_swap(furthest, pieces_.end() - 1);
      const Piece piece = std::move(pieces_.back());
      pieces_.pop_back();
      const std::size_t before = pieces_.size();
      halve(piece);
      for (Piece& half : std::span(pieces_).subspan(before)) measure(half);
    }
    return result();
  }

 private:
  struct Piece {
    Zonotope inputs{};
    Zonotope graph{};
    Zonotope remainder{};
  };

  std::size_t size() const { return set_.rows.size(); }

  Interval range_along(const Zonotope& set, const Vector& direction) {
    work_ += static_cast<double>(set.rows.size() * (200 + 5 * set.symbols) +
                                 set.facts.size() * (2000 + 100 * set.symbols));
    return set.along(direction).range;
  }

  void add_piece(Zonotope inputs) {
    Zonotope graph = enclose_(inputs);
    pieces_.push_back({std::move(inputs), std::move(graph)});
  }

  // A corner of the hull may hold no input at all. The line from the centre to it shows that.
  bool is_outside(const Zonotope& piece) {
    const Zonotope place = in_basis(piece, inputs_);
    Vector direction;
    for (std::size_t k = 0; k < place.rows.size(); ++k) {
      const AffineForm& whole = hull_in_basis_.rows[k];
      direction.push_back((place.rows[k].constant - whole.constant) /
                          (inner(whole.weights, whole.weights) + 1e-50));
    }
    return intersect(range_along(place, direction), range_along(set_in_basis_, direction)).empty();
  }

  void halve(const Piece& piece) {
    const Zonotope place = in_basis(piece.inputs, inputs_);
    Vector lengths(piece.inputs.symbols + 1);
    for (const AffineForm& row : place.rows) {
      for (std::size_t j = 0; j < row.weights.size(); ++j)
        lengths[j] += row.weights[j] * row.weights[j];
    }
    const auto longest =
        static_cast<std::size_t>(std::ranges::max_element(lengths) - lengths.begin());
    made_ += 2;
    work_ += static_cast<double>(size() * size() * (1000 + 20 * size()));
    for (const int side : {-1, 1}) {
      auto half = piece.inputs.half(longest, side);
      if (half && !is_outside(*half)) add_piece(std::move(*half));
    }
  }

  // The slopes of least squares, from the second moments of each row with the inputs in their
  // basis.
  void fit_slopes() {
    const std::size_t rows = pieces_[0].graph.rows.size();
    Matrix moments(rows, Vector(inputs_.rows.size()));
    Vector point(rows);
    Vector place(inputs_.rows.size());
    const auto add_moments = [&](double weight) {
      for (std::size_t k = 0; k < place.size(); ++k) place[k] = inner(inputs_.rows[k], point);
      for (std::size_t i = 0; i < rows; ++i) add_scaled(moments[i], weight * point[i], place);
      work_ += static_cast<double>(rows * (40 + 10 * place.size()));
    };
    Vector total(rows);
    for (const auto& [inputs, graph, remainders] : pieces_) {
      for (std::size_t j = 0; j < inputs.symbols; ++j) {
        std::ranges::transform(graph.rows, point.begin(), [&](const AffineForm& row) {
          return j < row.weights.size() ? row.weights[j] : 0;
        });
        add_moments(1.0 / 3);
      }
      for (std::size_t i = 0; i < rows; ++i)
        point[i] = graph.rows[i].constant - pieces_[0].graph.rows[i].constant;
      add_moments(1);
      add_scaled(total, 1, point);
    }
    point = total;
    add_moments(-1 / static_cast<double>(pieces_.size()));

    Matrix gram(place.size(), Vector(place.size()));
    for (std::size_t k = 0; k < gram.size(); ++k) {
      for (std::size_t i = 0; i < size(); ++i) add_scaled(gram[k], inputs_.rows[k][i], moments[i]);
    }
    const Matrix inverse = pseudo_inverse(gram);
    slopes_.assign(rows - size(), Vector(size()));
    for (std::size_t output = 0; output < slopes_.size(); ++output) {
      for (std::size_t k = 0; k < inverse.size(); ++k) {
        const double slope = inner(inverse[k], moments[size() + output]);
        if (std::abs(slope) < 1e50) add_scaled(slopes_[output], slope, inputs_.rows[k]);
      }
    }
  }

  void measure(Piece& piece) {
    piece.remainder.symbols = piece.graph.symbols;
    for (std::size_t output = 0; output < slopes_.size(); ++output) {
      Vector direction = negated(slopes_[output]);
      direction.resize(piece.graph.rows.size());
      direction[size() + output] = 1;
      piece.remainder.rows.push_back(piece.graph.along(direction));
    }
    work_ += static_cast<double>(slopes_.size() * piece.graph.rows.size() *
                                 (500 + 25 * piece.graph.symbols));
  }

  std::optional<Hybridisation> result() {
    std::vector<Zonotope> remainders;
    std::vector<Interval> box(slopes_.size(), no_numbers);
    for (Piece& piece : pieces_) {
      remainders.push_back(std::move(piece.remainder));
      for (std::size_t i = 0; i < box.size(); ++i)
        box[i] = hull(box[i], piece.graph.rows[size() + i].range);
    }
    auto remainder = hull_of(remainders, outputs_);
    if (!remainder) return std::nullopt;
    return Hybridisation{slopes_, std::move(*remainder), std::move(box)};
  }

  const Zonotope& set_;
  const Basis& inputs_;
  const Basis& outputs_;
  const GraphEnclosure& enclose_;
  double& work_;
  Zonotope set_in_basis_;
  Zonotope hull_in_basis_;
  std::vector<Piece> pieces_;
  std::size_t made_ = 1;
  Matrix slopes_;
};

}  // namespace

std::optional<Hybridisation> hybridise(const Zonotope& set, std::span<const Interval> outputs,
                                       std::size_t pieces, const GraphEnclosure& enclose,
                                       double& work) {
  const Basis input_axes = basis_of(set.box());
  const Basis output_axes = basis_of(outputs);
  if (input_axes.rows.empty() || output_axes.rows.empty() ||
      input_axes.rows.size() >= std::bit_width(pieces))
    return std::nullopt;
  const auto hull = hull_of({&set, 1}, input_axes);
  if (!hull) return std::nullopt;
  return RemainderSearch(set, input_axes, output_axes, enclose, work).run(*hull, pieces);
}

}  // namespace provenn::systems
