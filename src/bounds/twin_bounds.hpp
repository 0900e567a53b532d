#pragma once

#include <span>
#include <vector>

#include "base/parameters.hpp"
#include "bounds/crown.hpp"
#include "bounds/twins.hpp"

namespace provenn {

/// Bounds the differences of twins' arguments by back-substitution, through the planes of the twins
/// before them. That is how bounds on differences are carried from layer to layer.
class TwinBounds {
 public:
  /// Adds twins of a skeleton's last units to it. Each comes with what is known of its difference.
  void add(Skeleton& skeleton, std::span<const Twin> twins, const Parameters& parameters);

 private:
  void write_rows(const Skeleton& skeleton, std::span<const Twin> twins);

  Crown crown_;
  std::vector<double> weights_;
  std::vector<Row> rows_;
};

}  // namespace provenn
