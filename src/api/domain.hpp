#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "provenn/provenn.hpp"

// What a `Domain` says beyond its box, in VNN-LIB.
namespace provenn {

/// Throws `InputError` if a list of features has one that is not among so many.
void check_features(const std::vector<std::size_t>& features, std::size_t inputs);

/// The whole features and those of the one-hot groups, in rising order. Throws `InputError` if a
/// group is empty, or shares a feature with another.
std::vector<std::size_t> whole_features(const Domain& domain);

/// The assertion that these variables sum to 1.
std::string assert_one_hot(const std::vector<std::string>& variables);

/// A comment from which a report learns what something stands for. No text can end it early.
std::string remark_on(std::string_view subject, std::string text);

}  // namespace provenn
