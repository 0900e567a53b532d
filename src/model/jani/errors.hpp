#pragma once

#include "provenn/error.hpp"

// Two kinds of bad input that concern one property, so that the others of its file can still be
// answered.
namespace provenn::jani {

/// The model is in order, but this property cannot be read, or not be answered with these options.
class UnanswerableProperty : public InputError {
 public:
  using InputError::InputError;
};

/// The joint edges are too many or too large for a method that needs them all at once.
class ProductTooLarge : public UnanswerableProperty {
 public:
  using UnanswerableProperty::UnanswerableProperty;
};

/// A run from the property's start states comes to a step that has no meaning.
class ModellingError : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace provenn::jani
