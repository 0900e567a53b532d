#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "exact/interval.hpp"
#include "systems/domains/affine_form.hpp"

namespace provenn::systems {

/// Symbols that keep their meaning from step to step. The first are the *variables*: one for each
/// pick of the start, and then of each step in turn, while they last.
///
/// With products, the set is a polynomial zonotope (Kochdumper and Althoff 2021) of degree two.
/// There follows a symbol for the product of each pair of variables, and for 2ε² - 1 of each one.
/// To all else these are symbols like any other. But operations that write the same product write
/// the same symbol, so second-order terms cancel across neurons and across steps.
struct Monomials {
  std::size_t variables = 0;
  bool has_products = false;
  /// The products serve sigmoids and tanhs by themselves, and not gates.
  bool fits_parabolas = false;
  std::size_t taken = 0;  ///< The variables of the stages so far.

  std::size_t symbols() const { return has_products ? first_product(variables) : variables; }
  /// The products of a variable with each before it, and then with itself, begin at this symbol.
  std::size_t first_product(std::size_t variable) const {
    return variables + variable * (variable + 1) / 2;
  }
};

/// A set of points, with a form for each coordinate over the same noise symbols, each from -1 to 1.
/// The forms' ranges are a box that the set lies in too. With facts it is a constrained zonotope
/// (Scott et al. 2016), which is what a guard leaves of a plain one.
struct Zonotope {
  std::vector<AffineForm> rows{};
  std::size_t symbols = 0;
  /// Each of these quantities is at most 0. Forgetting one only makes the set larger.
  std::vector<AffineForm> facts{};
  /// Whatever gives one of these symbols another meaning must forget the products.
  Monomials monomials{};

  static Zonotope of(std::span<const Interval> box);
  /// Sets a coordinate to any number in the range, with a new symbol.
  void free(std::size_t coordinate, Interval range);
  std::vector<Interval> box() const;
  /// Σ direction · coordinates. Its range is empty only if the set is.
  AffineForm along(std::span<const double> direction) const;

  /// Keeps the part where a symbol lies in the range, and stretches it to run from -1 to 1 again.
  void narrow(std::size_t symbol, Interval range);
  /// Narrows the ranges to what the symbols and the facts allow. False if the set is empty.
  bool tighten();
  /// The part where a symbol has this sign, unless that is empty.
  std::optional<Zonotope> half(std::size_t symbol, int side) const;
  /// Prepares the set for another step. It keeps a few facts, and at most this many symbols beside
  /// one for each coordinate's error.
  void tidy(std::size_t most);
  /// The same, but a set in which one coordinate varies keeps its symbols too.
  void reduce(std::size_t most);
  void tidy() { tidy(usual_symbols()); }
  std::size_t usual_symbols() const { return 48 + 15 * std::min<std::size_t>(rows.size(), 64); }
};

/// Encloses the convex hull of both (Girard 2005).
Zonotope join(const Zonotope& left, const Zonotope& right);

/// Encloses a form where some facts hold, by Lagrange multipliers. An end is infinite if the facts
/// do not move it.
Interval range_under(const AffineForm& form, std::span<const AffineForm> facts);

}  // namespace provenn::systems
