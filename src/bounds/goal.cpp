#include "bounds/goal.hpp"

#include <algorithm>
#include <map>

namespace provenn {
namespace {

Outline outline_from(const Formula& formula, std::uint32_t& next) {
  Outline outline{.kind = formula.kind(), .source = next++};
  if (formula.kind() == Formula::Kind::atom) outline.atom = &formula.atom();
  for (const Formula& child : formula.children())
    outline.children.push_back(outline_from(child, next));
  return outline;
}

void lay_out(const Outline& outline, std::map<Atom, std::uint32_t>& numbers,
             std::vector<Goal::Part>& parts) {
  const std::size_t index = parts.size();
  parts.push_back({.kind = outline.kind, .source = outline.source});
  if (outline.kind == Formula::Kind::atom) {
    parts[index].atom = numbers.try_emplace(*outline.atom, numbers.size()).first->second;
  }
  for (const Outline& child : outline.children) lay_out(child, numbers, parts);
  parts[index].end = parts.size();
}

}  // namespace

Outline Outline::of(const Formula& formula) {
  std::uint32_t next = 0;
  return outline_from(formula, next);
}

Goal::Goal(const Outline& outline, const std::vector<bool>& is_input) {
  std::map<Atom, std::uint32_t> numbers;
  lay_out(outline, numbers, parts_);
  sources_.resize(numbers.size());
  for (const Part& part : parts_) {
    if (part.kind == Formula::Kind::atom) sources_[part.atom] = part.source;
  }
  atoms_.resize(numbers.size());
  on_inputs_.resize(numbers.size());
  for (const auto& [atom, number] : numbers) {
    atoms_[number] = atom;
    on_inputs_[number] =
        std::ranges::all_of(atom.terms, [&](const Term& term) { return is_input[term.value]; });
  }
}

double Goal::least_sum(std::size_t atom, std::span<const Interval> ranges) const {
  Interval sum = Interval::around(atoms_[atom].constant);
  for (const Term& term : atoms_[atom].terms)
    sum = sum + Interval::around(term.coefficient) * ranges[term.value];
  return sum.lower;
}

Goal::Open Goal::open_within(std::span<const Interval> ranges) const {
  return open_above([&](std::size_t atom) { return least_sum(atom, ranges); },
                    Open(parts_.size(), 1));
}

Goal::Open Goal::open_above(const std::function<double(std::size_t)>& least_of, Open open) const {
  for (std::size_t index = parts_.size(); index-- > 0;) {
    if (open[index] == 0) continue;
    const Part& part = parts_[index];
    bool some = false;
    bool every = true;
    for (std::size_t child = index + 1; child < part.end; child = parts_[child].end) {
      some |= open[child] != 0;
      every &= open[child] != 0;
    }
    if (part.kind == Formula::Kind::atom) {
      const double least = least_of(part.atom);
      every = !(atoms_[part.atom].strict ? least >= 0 : least > 0);
    }
    open[index] = static_cast<std::uint8_t>(part.kind == Formula::Kind::any ? some : every);
  }
  return open;
}

void Goal::list_atoms(const Open& open, std::vector<std::uint32_t>& atoms) const {
  atoms.clear();
  for (std::size_t part = 0; part < parts_.size();) {
    if (open[part] != 0 && parts_[part].kind == Formula::Kind::atom) {
      atoms.push_back(parts_[part].atom);
    }
    part = open[part] != 0 ? part + 1 : parts_[part].end;
  }
  std::ranges::sort(atoms);
  atoms.erase(std::unique(atoms.begin(), atoms.end()), atoms.end());
}

void Goal::gather(std::size_t part, const Open& open, std::vector<std::uint32_t>& atoms,
                  std::vector<std::uint32_t>& disjunctions) const {
  if (parts_[part].kind == Formula::Kind::atom) {
    atoms.push_back(parts_[part].atom);
    return;
  }
  std::size_t cases = 0;
  for_open_children(part, open, [&](std::size_t /*child*/) { ++cases; });
  if (parts_[part].kind == Formula::Kind::any && cases != 1) {
    disjunctions.push_back(part);
    return;
  }
  for_open_children(part, open,
                    [&](std::size_t child) { gather(child, open, atoms, disjunctions); });
}

bool Goal::share_cases(std::size_t disjunction, Open& first, Open& second) const {
  std::size_t cases = 0;
  for_open_children(disjunction, first, [&](std::size_t /*child*/) { ++cases; });
  if (cases < 2) return false;
  for_open_children(disjunction, first,
                    [&](std::size_t child) { (cases-- % 2 == 0 ? second : first)[child] = 0; });
  return true;
}

Formula Goal::restricted(const Open& open, std::size_t part) const {
  if (open[part] == 0) return Formula::constant(false);
  if (parts_[part].kind == Formula::Kind::atom) return Formula::of(atoms_[parts_[part].atom]);
  std::vector<Formula> children;
  for (std::size_t child = part + 1; child < parts_[part].end; child = parts_[child].end) {
    children.push_back(restricted(open, child));
  }
  return parts_[part].kind == Formula::Kind::all ? Formula::all(std::move(children))
                                                 : Formula::any(std::move(children));
}

}  // namespace provenn
