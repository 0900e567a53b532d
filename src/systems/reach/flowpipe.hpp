#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "systems/reach/start_parts.hpp"

namespace provenn::systems {

/// Proves a claim by reachability, and refutes nothing. It first follows all runs in plain
/// zonotopes. If a run may fail in those, three refinements take turns on the starts that it may
/// have come from:
///
/// - halves of the start and of the first choices, each followed alone, for a loop that does not
/// branch;
/// - ever more cells, merged into tiles, for one that branches or stretches the states;
/// - networks called in ever more pieces, for one in which noise keeps the sets wide.
///
/// What one has proved of a part of the start, none proves again.
class Flowpipe {
 public:
  Flowpipe(const Task& task, const Claim& claim);
  Flowpipe(const Flowpipe&) = delete;
  Flowpipe& operator=(const Flowpipe&) = delete;
  ~Flowpipe() = default;

  /// `holds` is said of the claim, and has no text. A turn ends early when it has found strays.
  Finding turn(double work);
  double work() const;
  /// Whether it is still following the plain zonotopes, with no refinement.
  bool is_plain() const { return pieces_ == 1; }
  /// The most steps that it has followed any run for which the claim is proved.
  std::size_t longest() const { return longest_; }
  /// Takes the states that were last found outside the target when the steps ran out.
  Cells take_strays() { return std::exchange(strays_, {}); }
  /// For a claim from the start: the parts for which it is proved.
  ProvedStarts proved_starts() const { return parts_.proved_starts(); }

  /// The shares of the picks at the middles of at most so many small parts that are not proved. If
  /// any run fails, those are good guesses.
  std::vector<Vector> suspects(std::size_t count) const;

 private:
  struct Refinement {
    /// Goes on for about this much work. False if it has nothing more to try.
    bool (Flowpipe::*go_on)(double work);
    double share = 1;
    double work = 0;
  };

  void list_refinements();
  bool run(Probe& probe, double work);
  void finish(const Probe& probe);
  void queue_halves(const Probe& probe);
  bool halve_on(double work);
  bool tile_on(double work);
  bool call_on(double work);

  Task task_;
  Claim claim_;
  std::vector<std::size_t> slots_;
  std::deque<SetStepper> steppers_;
  std::vector<SetStepper*> team_;  // A stepper for each thread.
  StartParts parts_;
  std::optional<Features> features_;
  std::size_t patterns_;
  std::optional<std::vector<Refinement>> refinements_;
  Cells strays_;
  std::size_t longest_ = 0;
  bool has_branched_ = false;
  double work_ = 0;
  double allowed_ = 0;

  std::deque<StartTree::Node> unprobed_;
  std::vector<Probe> halves_;
  double proved_by_halves_ = 0;  // In roots.

  std::optional<Probe> tiled_;
  double cells_;
  double fineness_ = 1;

  std::optional<Probe> called_;
  std::size_t pieces_ = 1;
  std::size_t furthest_called_ = 0;
  int vain_calls_ = 0;  // The probes in a row that have got no further than that.
};

}  // namespace provenn::systems
