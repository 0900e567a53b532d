#pragma once

#include <cstddef>
#include <vector>

#include "formats/onnx/model.hpp"
#include "formats/system/agent.hpp"

namespace provenn::systems {

/// One time step of a recurrent model, and where it stands in the model at one shape.
struct RecurrentCell {
  Agent agent{};
  Shape shape{};
  /// For each time step of the first sequence, the positions of its numbers in the input.
  std::vector<Values> step_inputs{};
  /// The positions, among all the model's outputs, of those of the last step.
  std::vector<std::size_t> last_outputs{};
  /// The axes of the input that are time or the batch.
  std::vector<std::size_t> time_axes{};
  std::vector<std::size_t> batch_axes{};
};

/// Lowers a model with one input, of the given shape, to its cell. Throws `InputError`, stating
/// only the cause, unless the model's structure shows that one step is the whole of it.
RecurrentCell lower_cell(const onnx::Model& model, const Shape& shape,
                         const std::vector<onnx::Port>& outputs, Context& context);

}  // namespace provenn::systems
