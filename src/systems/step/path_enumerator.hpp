#pragma once

#include <cstddef>
#include <stdexcept>
#include <vector>

namespace provenn::systems {

/// Enumerates the paths through a stage depth first, by executing the stage again for each path, as
/// concolic testers do. It keeps the case taken at each fork. Two executions must be the same up to
/// the fork at which they part, or a path would be lost, so a difference throws.
class PathEnumerator {
 public:
  /// Which of `count` ways to take at the next fork.
  std::size_t choose(std::size_t count) {
    if (is_new()) forks_.push_back({0, count});
    if (forks_[position_].count != count) fail();
    return forks_[position_++].taken;
  }
  /// No earlier execution has been where this one is.
  bool is_new() const { return position_ == forks_.size(); }
  /// Prepares the next execution, if there is a way left.
  bool advance() {
    if (!is_new()) fail();
    position_ = 0;
    while (!forks_.empty() && ++forks_.back().taken == forks_.back().count) forks_.pop_back();
    return !forks_.empty();
  }

 private:
  [[noreturn]] static void fail() { throw std::logic_error("two executions of a step differ"); }

  struct Fork {
    std::size_t taken;
    std::size_t count;
  };
  std::vector<Fork> forks_;
  std::size_t position_ = 0;
};

}  // namespace provenn::systems
