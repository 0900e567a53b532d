#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "systems/reach/front.hpp"

namespace provenn::systems {

/// Proves a claim by reachability, and refutes nothing. If a plain front is too coarse, two ways of
/// refining it take turns: fronts of ever finer tiles, which suit few coordinates, and subdivision,
/// which follows each half of a cell alone and so never has to wrap one.
class Flowpipe {
 public:
  Flowpipe(const Task& task, const Claim& claim);

  /// `holds` is said of the claim, and has no text.
  Finding turn(double work);
  double work() const { return work_ + stepper_.work(); }
  /// It is still at its first front.
  bool is_plain() const { return precision_.level == 0 && (tiled_ || !started_); }
  /// The most steps that the proof followed any run.
  std::size_t longest() const { return longest_; }
  /// The cells that were last found outside the target when the steps ran out.
  const std::vector<Cell>& strays() const { return strays_; }

 private:
  struct Piece {
    Cell cell;
    std::size_t step = 0;
    double finest = 0.075;  // No symbol is halved that is smaller, as a share of the scales.
  };

  bool begin();
  Front::Status move(Front& front);
  bool tile_on();
  bool subdivide_on();
  bool replace(Piece piece);
  void back_off();

  Task task_;
  Claim claim_;
  Stepper stepper_;
  bool started_ = false;
  std::vector<Cell> origins_;
  std::vector<Cell> strays_;
  std::size_t longest_ = 0;
  double work_ = 0;

  Precision precision_;
  std::optional<Front> tiled_;
  double lead_ = 0;  // How much more work the tiles have had.

  std::vector<Piece> pieces_;
  std::optional<Front> probe_;  // From the last piece.
  std::vector<double> scales_;
  Piece root_;                   // The last that was stepped from step 0,
  std::size_t before_root_ = 0;  // and the pieces that do not come from it.
};

/// A flowpipe from the start, for a bounded property.
std::unique_ptr<Method> reach(const Task& task);

}  // namespace provenn::systems
