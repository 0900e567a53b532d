#pragma once

#include <cstddef>
#include <vector>

#include "temporal/state_set.hpp"

namespace provenn::systems {

/// How many cells a step may have.
struct Precision {
  std::size_t patterns = 64;
  std::size_t cells_of_a_pattern = 1;
};

/// The coordinate that has the most values among the patterns.
std::size_t most_varied(const std::vector<const Cell::Pattern*>& patterns);

/// Puts cells together until there are few enough, and says whether that may have added states.
/// First the coordinates with the most values cease to be fixed, and then near cells are joined.
bool merge(std::vector<Cell>& cells, Precision precision);

/// Proves a claim by reachability: the states of each step are covered by a few zonotopes, so the
/// time grows linearly with the horizon, however much the system branches. If that is too coarse,
/// it keeps more cells, or halves the cell that it began with. It refutes nothing.
class Flowpipe {
 public:
  Flowpipe(const Task& task, const Claim& claim);

  /// `holds` is said of the claim, and has no text.
  Finding turn(double work);
  double work() const { return work_ + stepper_.work(); }
  /// The most steps that any run was followed.
  std::size_t longest() const { return longest_; }
  /// The cells that were last found outside the target when the steps ran out.
  const std::vector<Cell>& strays() const { return strays_; }

 private:
  struct Piece {
    std::vector<Cell> cells;
    double share = 1;
    Precision precision{};
  };

  bool advance();
  bool refine();

  Task task_;
  Claim claim_;
  Stepper stepper_;
  bool started_ = false;
  std::vector<Piece> pieces_;  // The last is being followed.
  std::vector<Cell> front_;
  std::size_t step_ = 0;
  bool has_joined_ = false;
  std::vector<double> scales_;
  std::vector<Cell> strays_;
  std::size_t longest_ = 0;
  double work_ = 0;
};

/// A flowpipe from the start, for a bounded property.
std::unique_ptr<Method> reach(const Task& task);

}  // namespace provenn::systems
