#include "logic.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>

namespace provenn::checker {
namespace {

// `side` is -1 for lower ends, and 1 for upper ones.
bool allows_less(const std::optional<ExactRange::End>& a, const std::optional<ExactRange::End>& b,
                 int side) {
  if (!a || !b) return a.has_value();
  return a->value == b->value ? a->strict && !b->strict : side * cmp(a->value, b->value) < 0;
}

}  // namespace

ExactRange ExactRange::of(Interval range) {
  ExactRange exact;
  if (std::isfinite(range.lower)) exact.lower = End{range.lower};
  if (std::isfinite(range.upper)) exact.upper = End{range.upper};
  return exact;
}

void ExactRange::intersect(const ExactRange& other) {
  if (allows_less(other.lower, lower, -1)) lower = other.lower;
  if (allows_less(other.upper, upper, 1)) upper = other.upper;
}

void ExactRange::unite(const ExactRange& other) {
  if (allows_less(lower, other.lower, -1)) lower = other.lower;
  if (allows_less(upper, other.upper, 1)) upper = other.upper;
}

bool ExactRange::empty() const {
  if (!lower || !upper) return false;
  return lower->value == upper->value ? lower->strict || upper->strict
                                      : lower->value > upper->value;
}

Interval ExactRange::enclosure() const {
  return {lower ? round_down(lower->value) : -infinity, upper ? round_up(upper->value) : infinity};
}

Logic::Logic(const Formula& formula, Context& context) : context_(context) {
  lay_out(formula, 0);
  std::map<Atom, std::size_t> first;
  for (std::size_t index = 0; index < size(); ++index) {
    if (part(index).kind() != Formula::Kind::atom) continue;
    context_.check();
    const std::size_t earliest = first.try_emplace(part(index).atom(), index).first->second;
    std::swap(parts_[index].twin, parts_[earliest].twin);
  }
}

void Logic::lay_out(const Formula& formula, std::size_t parent) {
  const std::size_t index = size();
  parts_.push_back({&formula, parent, 0, index});
  for (const Formula& child : formula.children()) lay_out(child, index);
  parts_[index].end = size();
}

std::vector<std::size_t> Logic::children(std::size_t index) const {
  std::vector<std::size_t> found;
  for (std::size_t child = index + 1; child < parts_[index].end; child = parts_[child].end) {
    found.push_back(child);
  }
  return found;
}

bool Logic::has_open_child(std::size_t index, const Closed& closed, std::size_t except) const {
  for (std::size_t child = index + 1; child < parts_[index].end; child = parts_[child].end) {
    if (!closed[child] && child != except) return true;
  }
  return false;
}

Logic::Closed Logic::start() const {
  Closed closed(size());
  closed[0] = part(0).is_false();  // Below the root, constants have been folded away.
  return closed;
}

void Logic::close(std::span<const std::size_t> parts, Closed& closed) const {
  std::set<std::size_t, std::greater<>> above;
  const auto close_one = [&](std::size_t index) {
    if (!closed[index] && index > 0) above.insert(parts_[index].parent);
    closed[index] = true;
  };
  std::ranges::for_each(parts, close_one);
  while (!above.empty()) {
    const std::size_t index = above.extract(above.begin()).value();
    if (part(index).kind() == Formula::Kind::all || !has_open_child(index, closed))
      close_one(index);
  }
}

bool Logic::is_forced(std::size_t index, const Closed& closed) const {
  for (; index > 0; index = parts_[index].parent) {
    const std::size_t parent = parts_[index].parent;
    if (part(parent).kind() == Formula::Kind::any && has_open_child(parent, closed, index)) {
      return false;
    }
  }
  return true;
}

bool Logic::is_forced_atom(std::size_t index, const Closed& closed) const {
  if (part(index).kind() != Formula::Kind::atom) return false;
  std::size_t twin = index;
  do {
    if (is_forced(twin, closed)) return true;
    context_.check();
    twin = parts_[twin].twin;
  } while (twin != index);
  return false;
}

// An `and` implies all that its children do, and an `or` what all its open children do.
Logic::Limits Logic::implied(std::size_t index, const Values& inputs, const Closed& closed) const {
  if (part(index).kind() == Formula::Kind::atom) {
    const auto& [terms, constant, strict] = part(index).atom();
    const auto input = std::ranges::lower_bound(inputs, terms.front().value);
    if (terms.size() > 1 || input == inputs.end() || *input != terms.front().value) return {};
    const Rational& factor = terms.front().coefficient;
    ExactRange range;
    (factor > 0 ? range.upper : range.lower) = ExactRange::End{-constant / factor, strict};
    return {{input - inputs.begin(), range}};
  }
  std::map<std::size_t, ExactRange> ranges;
  bool first = true;
  for (const std::size_t child : children(index)) {
    if (closed[child]) continue;
    context_.check();
    const Limits more = implied(child, inputs, closed);
    if (std::exchange(first, false) || part(index).kind() == Formula::Kind::all) {
      for (const auto& [input, range] : more) ranges[input].intersect(range);
      continue;
    }
    std::map<std::size_t, ExactRange> others(more.begin(), more.end());
    for (auto& [input, range] : ranges) range.unite(others[input]);
  }
  return {ranges.begin(), ranges.end()};
}

std::vector<ExactRange> Logic::limits(const Values& inputs, const Closed& closed) const {
  std::vector<ExactRange> ranges(inputs.size());
  for (auto& [input, range] : implied(0, inputs, closed)) ranges[input] = std::move(range);
  return ranges;
}

}  // namespace provenn::checker
