#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "provenn/result.hpp"

namespace provenn::html {

/// What a specification calls its variables.
struct Names {
  using Role = DeclaredTensor::Role;

  std::vector<DeclaredTensor> tensors{};  ///< VNN-LIB 1 declares none.
  /// By name, what the variables stand for.
  std::map<std::string, std::string> remarks{};

  /// Takes the comment after each declaration, as in `(declare-const X_0 Real) ; speed`, and each
  /// line such as `; X[3]: speed`.
  void find_remarks(std::string_view specification);

  /// `position` counts through the tensors of that role.
  std::string name(Role role, std::size_t position) const;
  /// The same with the remark, if there is one.
  std::string label(Role role, std::size_t position) const;
  /// These two are empty if there is no remark.
  std::string remark(Role role, std::size_t position) const;
  std::string property_in_words() const { return remark_on("In words"); }

  bool lowest_wins() const { return remark_on("The winning score") == "lowest"; }
  /// The output's position, unless its remark ends with the name of its class.
  std::string class_name(std::size_t output) const;

 private:
  std::string remark_on(const std::string& subject) const;
};

}  // namespace provenn::html
