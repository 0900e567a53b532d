#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "formats/onnx/tensor.hpp"

namespace provenn::onnx {

struct Call;

/// Remembers which values are in the same order as earlier ones, as probabilities are in that of
/// their logits. To rank the earlier ones is exact, and its bounds are far tighter.
class Order {
 public:
  /// Takes note of a node that has given this first result.
  void note(const Call& call, const Tensor& result);

  /// The earliest values that are known to be in the same order as these, ties included.
  Values earliest(Values scores);

 private:
  /// At any one input of the model, each run of `length` results is one strictly increasing
  /// function of its operands.
  struct Runs {
    Values results;
    Values operands;
    std::size_t length;
  };
  struct Source {
    Value operand;
    std::size_t run;
  };

  void note_shift(const Call& call, const Tensor& result);

  std::vector<Runs> pending_;  ///< They are indexed only for a question, which few models ask.
  std::unordered_map<Value, Source> sources_;
  std::size_t run_count_ = 0;
  /// Each log-sum-exp and maximum, with the name of the tensor that it is of.
  std::set<std::pair<Value, std::string>> reduced_;
};

}  // namespace provenn::onnx
