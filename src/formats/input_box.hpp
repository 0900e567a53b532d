#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/context.hpp"
#include "model/formula.hpp"
#include "provenn/provenn.hpp"

// A box of inputs that is given as numbers. Both forms below list the same bounds in the same
// order: for each input its lower bound and then its upper. A proof names atoms by their position,
// so one that was written for the formulas is a proof for the text too.
namespace provenn {

/// How many inputs the box has numbers for; 0 if each of its numbers stands for all inputs.
std::size_t size_of(const InputBox& box);

/// An atom for each finite bound. Throws an `InputError` that names `source` for a number that
/// cannot be a bound, and for a box of another size.
std::vector<Formula> bounds_of(const InputBox& box, const Values& inputs, const std::string& source,
                               Context& context);

/// The exact ends of one input. An end that is missing is infinite.
struct InputEnds {
  std::optional<Rational> lower;
  std::optional<Rational> upper;
};
std::vector<InputEnds> ends_of(const InputBox& box, std::size_t inputs, const std::string& source,
                               Context& context);

/// The same as assertions in VNN-LIB 1, a line for each.
std::string bounds_in_vnnlib(const InputBox& box, std::size_t inputs, const std::string& source,
                             Context& context);

}  // namespace provenn
