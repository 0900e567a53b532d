#include "model/contradictions.hpp"

#include <set>
#include <utility>
#include <vector>

namespace provenn {
namespace {

class Denials {
 public:
  explicit Denials(Value first) : first_(first) {}

  Formula simplify(const Formula& formula) {
    if (formula.kind() == Formula::Kind::atom)
      return denied_.contains(formula.atom()) ? Formula::constant(false) : formula;
    const bool is_all = formula.kind() == Formula::Kind::all;
    std::vector<std::multiset<Atom>::iterator> own;
    for (const Formula& child : formula.children()) {
      if (!is_all || child.kind() != Formula::Kind::atom) continue;
      if (child.atom().terms.back().value < first_) continue;
      Atom opposite = negation(child.atom());
      own.push_back(denied_.insert(opposite));
      opposite.strict = true;
      own.push_back(denied_.insert(std::move(opposite)));
    }
    std::vector<Formula> parts;
    parts.reserve(formula.children().size());
    for (const Formula& child : formula.children()) parts.push_back(simplify(child));
    for (const auto& each : own) denied_.erase(each);
    return is_all ? Formula::all(std::move(parts)) : Formula::any(std::move(parts));
  }

 private:
  Value first_;
  std::multiset<Atom> denied_;
};

}  // namespace

Formula without_contradictions(const Formula& formula, Value first) {
  return Denials(first).simplify(formula);
}

}  // namespace provenn
