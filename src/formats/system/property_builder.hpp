#pragma once

#include <cstddef>
#include <string>

#include "formats/system/flow_builder.hpp"
#include "formats/system/progression.hpp"

namespace provenn::systems {

/// Brings the formulas of a draft into the one form of `Property`.
class PropertyBuilder {
 public:
  PropertyBuilder(Draft& draft, FlowBuilder& flow);
  PropertyBuilder(const PropertyBuilder&) = delete;
  PropertyBuilder& operator=(const PropertyBuilder&) = delete;
  ~PropertyBuilder() = default;

  /// Throws `InputError` or `Unplaced` for a formula that the language does not allow.
  Property build(const Token& name, const Condition& formula);

 private:
  /// A time, as the step that it falls in and the share of that step which has passed.
  struct Instant {
    std::size_t step = 0;
    Interval share{};
  };

  Instant locate(Id time, const Token& word);
  std::pair<Instant, Instant> window_of(const Temporal& during);
  Property plain_during(const Temporal& during);
  Condition within_step(const Temporal& during, const Condition& operand, Interval from,
                        Interval to);
  Id expand(const Temporal& during);
  Id replaced(Id id, Id old, bool holds, std::map<Id, Id>& known);

  Draft& draft_;
  Composer& composer_;
  FlowBuilder& flow_;
  TemporalFinder has_temporal_;
  Progression progression_;
};

}  // namespace provenn::systems
