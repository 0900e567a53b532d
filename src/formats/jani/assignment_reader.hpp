#pragma once

#include <functional>
#include <map>
#include <vector>

#include "formats/jani/declarations.hpp"

namespace provenn::jani {

/// Reads assignments into stages, and keeps track of the transient variables that they read.
///
/// A transient variable is no part of the next state, so an assignment to one matters only if a
/// later level or a reward reads it. The others stay unread, and may use what is not implemented.
class AssignmentReader {
 public:
  /// The moment is that of a transition, or of a reward.
  AssignmentReader(Declarations& declarations, Moment moment, Context& context);

  void read(const Json& assignment, const Scope& scope, Stages& stages);
  /// Reads a number that is evaluated after all levels.
  Expression read_at_end(const Json& expression, const Scope& scope);
  /// Reads those of the assignments whose values are read in turn, and removes them from the list.
  /// `stages_of` says where those of a destination go.
  void read_passed_values(std::vector<UnreadAssignment>& unread,
                          const std::function<Stages&(std::uint32_t)>& stages_of);
  /// The initial values of the transient slots that have been read.
  std::vector<Assignment> resets() const;

 private:
  void note_reads(Integer level);

  Declarations& declarations_;
  ExpressionReader& reader_;
  Moment moment_;
  Context& context_;
  std::map<Slot, Integer> last_read_;  // The last level that reads each transient variable.
};

/// The name of the variable that an assignment writes, or of whose cells it writes some.
const Json& name_assigned_by(const Json& assignment);
/// The stage of a level, which is added if there is none.
Stage& stage_at(Integer level, Stages& stages);

}  // namespace provenn::jani
