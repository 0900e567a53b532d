#pragma once

#include <cstddef>
#include <vector>

#include "device/operators.hpp"
#include "device/queue.hpp"

namespace provenn::device {

using Kernels = std::vector<Kernel>;

/// Turns linear maps between tensors into kernels, for a forward pass and for its transpose.
///
/// A tensor is computed at once from all that feeds it, and its coefficients from all that it
/// feeds. So nothing needs clearing between passes, and all its sparse maps make one kernel.
class Wiring {
 public:
  /// A tensor's rows in the table: those of its values, and those of its coefficients or gradient.
  struct Rows {
    Index size = 0;
    Index forward = 0;
    Index backward = 0;
  };

  /// The queue will keep the weights. `rows` counts those of the table, and grows if kernels need
  /// some for themselves.
  Wiring(Queue& queue, std::size_t& rows) : queue_(queue), rows_(rows) {}

  /// Returns the tensor's number. They count up from zero.
  std::size_t add_tensor(Rows rows);
  const Rows& operator[](std::size_t tensor) const { return tensors_[tensor].rows; }
  void connect(std::size_t from, std::size_t to, LinearMap map);

  /// Appends the kernels that set a tensor's values. `offsets` has one for each element, or none.
  void forward(std::size_t tensor, Kernels& kernels, const std::vector<float>& offsets = {});
  /// Appends the kernels that set a tensor's coefficients, or add to them.
  void backward(std::size_t tensor, Kernels& kernels, bool adds = false);

 private:
  struct Tensor {
    Rows rows;
    std::vector<std::size_t> incoming{};
    std::vector<std::size_t> outgoing{};
  };
  struct Wire {
    std::size_t from;
    std::size_t to;
    LinearMap map;
  };

  void compute(std::size_t tensor, bool is_transposed, bool adds, const std::vector<float>& offsets,
               Kernels& kernels);
  Index scratch(std::size_t size);

  Queue& queue_;
  std::size_t& rows_;
  Rows scratch_;
  std::vector<Tensor> tensors_;
  std::vector<Wire> wires_;
};

}  // namespace provenn::device
