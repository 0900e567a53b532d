// The operations of `AffineArithmetic` that write products of variables; see `Monomials`.
#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "systems/domains/affine_arithmetic.hpp"

namespace provenn::systems {
namespace {

// The gap that is accepted, as a share of a line's or a plane's. The products have a width too.
constexpr double most_gap = 0.9;

// A number is L + R, where L is its part that is linear in the variables. This encloses (L + R)² -
// L².
Interval beyond_linear_square(const Vector& linear, double extent) {
  double size = 0;
  for (const double weight : linear) size += std::abs(weight);
  const double rounding = rounding_share(linear.size() + 4) * extent + underflow_per_size;
  const double rest = extent - size + 2 * rounding;
  size += rounding;
  const double least = rest < size ? rest * (2 * size - rest) : size * size;
  return Interval{-least, rest * (2 * size + rest)} * Interval{1, 1 + rounding_share(4)};
}

}  // namespace

Vector AffineArithmetic::linear_part(Number number) const {
  const Form& form = forms_[number];
  Vector weights(monomials_.taken);
  for (std::size_t j = 0; j < std::min<std::size_t>(form.count, weights.size()); ++j)
    weights[j] = form.scale * pool_[form.first + j];
  if (form.own < weights.size()) weights[form.own] += form.own_weight;
  return weights;
}

// (Σ w ε)² has 2 wᵢ wⱼ for each pair, and wᵢ² ε² is wᵢ² / 2 times the symbol 2ε² - 1, plus wᵢ² / 2.
AffineArithmetic::Number AffineArithmetic::polynomial_square(Number number) {
  const Vector linear = linear_part(number);
  const double extent = forms_[number].extent() * (1 + rounding_share(lower_.size()));
  const Interval rest = beyond_linear_square(linear, extent);
  const std::size_t count = monomials_.first_product(linear.size());
  Form form{.first = new_weights(count),
            .count = static_cast<std::uint32_t>(count),
            .constant = rest.middle()};
  for (std::size_t j = 0; j < linear.size(); ++j) {
    double* const products = pool_.data() + form.first + monomials_.first_product(j);
    const double twice = 2 * linear[j];
    for (std::size_t i = 0; i < j; ++i) products[i] = twice * linear[i];
    products[j] = linear[j] * linear[j] / 2;
    form.constant += products[j];
  }
  form.error = rest.radius() * (1 + rounding_share(1)) +
               rounding_share(linear.size() + 4) * 2 * extent * extent + underflow_per_size;
  form.spread = spread_of(form.first, count);
  work_ += 8 * static_cast<double>(count);
  return keep(form, square(range(number)));
}

// A trained network bends far less than its neurons do together. Lines add up all their gaps, but
// parabolas cancel as the neurons do, and leave gaps of the third order. It returns nothing unless
// its gap is narrower than the line's.
std::optional<AffineArithmetic::Number> AffineArithmetic::parabola(const Function& function,
                                                                   Number operand, double gap,
                                                                   Interval known) {
  if (!(gap > 1e-10) || !(range(operand).magnitude() < 1e3)) return std::nullopt;
  const auto [middle, slope, bend, rest] = fit_parabola(function, range(operand));
  work_ += 1500;
  const Vector linear = linear_part(operand);
  const double weight = std::min(gap, rest.width()) / range(operand).width();
  for (std::size_t j = 0; j < linear.size(); ++j) gap_blame_[j] += weight * std::abs(linear[j]);
  if (!(rest.width() < most_gap * gap)) return std::nullopt;
  const Number root = sum(std::array{Term{1, operand}}, Interval::point(-middle));
  const Interval beyond = beyond_linear_square(linear_part(root), forms_[root].extent());
  if (!(rest.width() + std::abs(bend) * beyond.width() < most_gap * gap)) return std::nullopt;
  return relaxed(std::array{Term{slope, root}, Term{bend, polynomial_square(root)}}, rest, known);
}

// Nothing unless that leaves a gap narrower than the plane's. It does while the arguments are
// mostly linear in the variables.
std::optional<AffineArithmetic::Number> AffineArithmetic::polynomial_gate(const Gate& gate,
                                                                          Number left, Number right,
                                                                          double gap,
                                                                          Interval known) {
  if (!monomials_.has_products) return std::nullopt;
  const Mark before = mark();
  const auto [plane, squares] = fit_quadric(gate);
  work_ += 30000;
  std::array<Term, 4> terms{Term{plane.left_slope, left}, Term{plane.right_slope, right}};
  double width = plane.gap.width();
  for (std::size_t k = 0; k < squares.size() && width < most_gap * gap; ++k) {
    const Quadric::Square& square = squares[k];
    const Number root = sum(std::array{Term{square.left, left}, Term{square.right, right}},
                            Interval::point(square.offset));
    terms[2 + k] = {square.factor, root};
    width += std::abs(square.factor) *
             beyond_linear_square(linear_part(root), forms_[root].extent()).width();
  }
  if (!(width < most_gap * gap)) {
    roll_back(before);
    return std::nullopt;
  }
  for (Term& term : std::span(terms).last(2)) term.number = polynomial_square(term.number);
  return relaxed(terms, plane.gap, known);
}

}  // namespace provenn::systems
