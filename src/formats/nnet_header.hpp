#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "formats/number_rows.hpp"
#include "model/graph.hpp"

namespace provenn {

/// Lines 3 to 7 of a .nnet file: an unused flag, the inputs' limits, and the means and ranges that
/// relate physical units to those that the weights see.
class NnetHeader {
 public:
  /// Takes five rows. What is wrong in them becomes the obstacle, since they may never be used.
  /// The rows must outlive the header.
  NnetHeader(NumberRows& rows, std::size_t inputs, std::size_t outputs);

  /// It has a bare 0 on each line, as OVERT writes it, and so says nothing.
  bool is_blank() const;
  /// It is blank, or all its means are 0 and all its ranges 1.
  bool is_neutral() const;
  /// Why it cannot be applied, with the file and the line; empty if it can.
  const std::string& obstacle() const { return obstacle_; }

  // These need a header with no obstacle.
  std::vector<Interval> limits() const;
  std::vector<Interval> normalised_limits() const;
  Values normalise(Graph& graph, Values inputs) const;
  Values scale_back(Graph& graph, Values outputs) const;

 private:
  std::size_t inputs_;
  /// The limits have an entry for each input, and any further ones mean nothing. The means and the
  /// ranges go on with one entry for all outputs, one for each, or none. A line that is no row of
  /// numbers has no entry.
  Decimals minima_;
  Decimals maxima_;
  Decimals means_;
  Decimals ranges_;
  std::string obstacle_;
};

}  // namespace provenn
