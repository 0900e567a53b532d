#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/context.hpp"
#include "exact/interval.hpp"
#include "model/formula.hpp"

namespace provenn::checker {

/// The exact range of an input. A missing end is infinite.
struct ExactRange {
  struct End {
    Rational value;
    bool strict = false;
  };
  std::optional<End> lower;
  std::optional<End> upper;

  static ExactRange of(Interval range);
  void intersect(const ExactRange& other);
  void unite(const ExactRange& other);
  bool empty() const;
  bool is_point() const { return lower && upper && lower->value == upper->value; }
  Interval enclosure() const;
};

/// A formula's parts, numbered in prefix order.
///
/// An input that meets the formula has a *reason*: a set of true parts with the root in it, every
/// child of each `and` in it, and exactly one child of each `or` in it. The proof follows one
/// supposed counterexample with one reason, and *closes* a part when that cannot be in the reason.
class Logic {
 public:
  /// For each part, whether it is closed.
  using Closed = std::vector<bool>;

  Logic(const Formula& formula, Context& context);

  std::size_t size() const { return parts_.size(); }
  const Formula& part(std::size_t index) const { return *parts_[index].formula; }
  std::vector<std::size_t> children(std::size_t index) const;
  /// The last of its descendants, or else itself.
  std::size_t last_within(std::size_t index) const { return parts_[index].end - 1; }

  Closed start() const;
  /// Closes parts, and the parts above them that can then be in no reason either.
  void close(std::span<const std::size_t> parts, Closed& closed) const;
  /// Whether a part is in the reason, as all its alternatives are closed.
  bool is_forced(std::size_t index, const Closed& closed) const;
  /// The same for some part with the same atom as this one.
  bool is_forced_atom(std::size_t index, const Closed& closed) const;
  /// The ranges of the inputs that the open parts' bounds on single inputs imply.
  std::vector<ExactRange> limits(const Values& inputs, const Closed& closed) const;

 private:
  struct Part {
    const Formula* formula;
    std::size_t parent;
    std::size_t end;   ///< Its descendants stand before this.
    std::size_t twin;  ///< The next part with the same atom, in a ring.
  };
  using Limits = std::vector<std::pair<std::size_t, ExactRange>>;

  void lay_out(const Formula& formula, std::size_t parent);
  bool has_open_child(std::size_t index, const Closed& closed, std::size_t except = 0) const;
  Limits implied(std::size_t index, const Values& inputs, const Closed& closed) const;

  Context& context_;
  std::vector<Part> parts_;
};

}  // namespace provenn::checker
