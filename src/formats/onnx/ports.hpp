#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "formats/onnx/model.hpp"

// What a model's declared inputs and outputs mean for verification. A symbolic batch axis has the
// size 1. Any other symbolic axis changes what the model computes, so its size must come from the
// user.
namespace provenn::onnx {

/// Throws `InputError` unless the input is a tensor of reals, integers or truth values, with a
/// known rank.
const Shape& declared_shape(const Port& input);

/// The name that the model gives an axis, or else `INPUT:AXIS`.
std::string axis_name(const Port& input, std::size_t axis);

/// Whether a symbolic axis counts the inputs of a batch, going by its name and its place.
bool is_batch_axis(const Port& input, std::size_t axis);

/// The sizes that the option --axes gives, by name.
std::map<std::string, std::int64_t> given_axes(const Context& context);

/// The shape of each input, from --axes and from what the question says. Throws `InputError` if
/// those leave a size open.
std::vector<Shape> resolve_input_shapes(const StoredGraph& graph, const InputSizes& sizes,
                                        const std::string& source, Context& context);

/// Whether an output is declared as integers, truth values or text.
bool is_label(const Port& output);

/// The outputs that are real numbers. Class labels beside them are left out, with a warning. A
/// model that has only labels keeps them.
std::vector<Port> numeric_outputs(const StoredGraph& graph, const std::string& source,
                                  Context& context);

}  // namespace provenn::onnx
