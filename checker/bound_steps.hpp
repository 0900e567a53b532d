#pragma once

#include <cstdint>
#include <span>

#include "knowledge.hpp"
#include "model/proof.hpp"

namespace provenn::checker {

/// The steps that state bounds on values and neurons. Each reads its operands, throws `Rejection`
/// unless they follow from what is known, and then adds them to it.
class BoundSteps {
 public:
  BoundSteps(const Circuit& circuit, Passes& passes, Context& context)
      : circuit_(circuit), passes_(passes), context_(context) {}

  void ranges(ProofCursor& cursor, Knowledge& knowledge);
  void bounds(ProofCursor& cursor, Knowledge& knowledge);
  void tighten(ProofCursor& cursor, Knowledge& knowledge);

  std::uint32_t read_neuron(ProofCursor& cursor) const;
  Multipliers read_multipliers(ProofCursor& cursor) const;

 private:
  Objective argument_of(std::uint32_t neuron) const;
  Interval enclose(Value value, const Knowledge& knowledge, const Ranges& ranges) const;
  bool is_fixed(Value value, const Knowledge& knowledge, const Ranges& ranges) const;
  bool shows(const Objective& objective, double least, std::span<const Slopes> rules,
             const Knowledge& knowledge, const Ranges& ranges, const Multipliers& given = {});
  void require(const Objective& objective, Interval plain, Interval stated, Value value,
               std::span<const Slopes> rules, const Knowledge& knowledge, const Ranges& ranges);

  const Circuit& circuit_;
  Passes& passes_;
  Context& context_;
};

/// Throws `Rejection` if no step has given them.
const Ranges& ranges_of(const Knowledge& knowledge);

}  // namespace provenn::checker
