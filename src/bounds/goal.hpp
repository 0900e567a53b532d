#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "model/formula.hpp"

namespace provenn {

/// Some parts of a formula, each with its number in the whole formula's prefix order. Unlike a
/// formula it is never tidied, so a proof can speak of its parts by those numbers.
struct Outline {
  Formula::Kind kind = Formula::Kind::all;
  const Atom* atom = nullptr;
  std::uint32_t source = 0;
  std::vector<Outline> children{};

  /// All of a formula, which must outlive the outline.
  static Outline of(const Formula& formula);
};

/// A formula laid out for search: its parts in prefix order, over atoms that each stand once.
class Goal {
 public:
  struct Part {
    Formula::Kind kind = Formula::Kind::all;
    std::uint32_t atom = 0;
    std::uint32_t end = 0;  ///< Its descendants stand before this, and its next sibling here.
    std::uint32_t source = 0;
  };
  /// For each part, whether a counterexample in some subproblem may still need it to be true.
  using Open = std::vector<std::uint8_t>;

  /// `is_input` tells for each value of the graph whether it is an input.
  Goal(const Formula& formula, const std::vector<bool>& is_input)
      : Goal(Outline::of(formula), is_input) {}
  Goal(const Outline& outline, const std::vector<bool>& is_input);

  const std::vector<Part>& parts() const { return parts_; }
  const std::vector<Atom>& atoms() const { return atoms_; }
  /// The source of some part that has the atom.
  std::uint32_t source_of(std::size_t atom) const { return sources_[atom]; }
  /// Such an atom shapes the input region, so a counterexample needs no margin on it.
  bool on_inputs(std::size_t atom) const { return on_inputs_[atom]; }

  template <typename Visit>
  void for_open_children(std::size_t part, const Open& open, const Visit& visit) const {
    for (std::uint32_t child = part + 1; child < parts_[part].end; child = parts_[child].end) {
      if (open[child] != 0) visit(child);
    }
  }

  /// A lower bound on an atom's sum, from enclosures of the graph's values.
  double least_sum(std::size_t atom, std::span<const Interval> ranges) const;
  /// Closes what enclosures of the graph's values refute. Unlike a skeleton's rows, these can meet
  /// a bound exactly, as a final ReLU's does.
  Open open_within(std::span<const Interval> ranges) const;
  /// Closes, beside the parts that are closed, those that lower bounds on the atoms' sums refute.
  Open open_above(const std::function<double(std::size_t atom)>& least_of, Open open) const;
  /// The atoms in open parts, each once, in rising order.
  void list_atoms(const Open& open, std::vector<std::uint32_t>& atoms) const;
  /// Appends what must hold if an open part does: atoms, and disjunctions with a real choice left.
  void gather(std::size_t part, const Open& open, std::vector<std::uint32_t>& atoms,
              std::vector<std::uint32_t>& disjunctions) const;
  /// Shares the open cases of a disjunction between two copies of one `Open`. Returns false, and
  /// does nothing, if there are fewer than two. A counterexample meets the goal under one of the
  /// two.
  bool share_cases(std::size_t disjunction, Open& first, Open& second) const;
  /// The formula with the closed parts false.
  Formula restricted(const Open& open, std::size_t part = 0) const;

 private:
  std::vector<Part> parts_;
  std::vector<Atom> atoms_;
  std::vector<bool> on_inputs_;
  std::vector<std::uint32_t> sources_;
};

}  // namespace provenn
