#pragma once

#include "knowledge.hpp"
#include "model/proof.hpp"

namespace provenn::checker {

/// The steps that state bounds on values and neurons. Each reads its operands, throws `Rejection`
/// unless they follow from what is known, and then adds them to it.
class BoundSteps {
 public:
  BoundSteps(const Circuit& circuit, RoundedPass& pass) : circuit_(circuit), pass_(pass) {}

  void ranges(ProofCursor& cursor, Knowledge& knowledge);
  void bounds(ProofCursor& cursor, Knowledge& knowledge);
  void tighten(ProofCursor& cursor, Knowledge& knowledge);

  std::uint32_t read_neuron(ProofCursor& cursor) const;
  RoundedPass::Multipliers read_multipliers(ProofCursor& cursor) const;

 private:
  using Objective = std::vector<std::pair<Value, Interval>>;

  Objective argument_of(std::uint32_t neuron) const;
  Interval enclose(Value value, const Knowledge& knowledge, const Ranges& ranges) const;
  bool shows(Objective objective, double least, RoundedPass::Slopes slopes,
             const Knowledge& knowledge, const Ranges& ranges,
             const RoundedPass::Multipliers& given = {});
  void require(const Objective& objective, Interval plain, Interval stated, Value value,
               const Knowledge& knowledge, const Ranges& ranges);

  const Circuit& circuit_;
  RoundedPass& pass_;
};

/// Throws `Rejection` if no step has given them.
const Ranges& ranges_of(const Knowledge& knowledge);

}  // namespace provenn::checker
