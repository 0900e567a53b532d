#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "provenn/options.hpp"

namespace provenn {

/// What an option such as `--const NAME=VALUE` collects.
using Assignments = std::map<std::string, std::string>;

/// One option as users meet it, bound to the field that it sets. Its type and its default are that
/// field's. A `bool` is a flag, which turns its default round.
struct Option {
  std::string_view name;
  std::variant<bool*, int*, std::uint64_t*, double*, std::string*, Assignments*> field;
  std::string_view placeholder{};
  std::string_view help{};
  double minimum = 0;
  double maximum = std::numeric_limits<double>::infinity();
  std::span<const std::string_view> choices{};  ///< Of a string; none allows any text.

  /// Throws `InputError` unless the text is a value in range. Assignments add up.
  void set(std::string_view text) const;
  std::string show() const;
  /// The values it takes, in words.
  std::string range() const;
};

using OptionTable = std::vector<Option>;

/// `first`, and then `second`.
OptionTable operator+(OptionTable first, const OptionTable& second);

/// The flag --nnet-scaling and its opposite.
struct NnetFlags {
  bool on = false;
  bool off = false;

  OptionTable options();
  /// Throws `InputError` if both are set.
  NnetScaling scaling() const;
};

/// The options that every question has. `methods` are those of the question at hand.
OptionTable option_table(Options& options, std::span<const std::string_view> methods);

/// The same for the questions on a network, with their methods' own options.
OptionTable network_option_table(Options& options);

Option axes_option(Options& options);

/// For the questions whose `holds` can be proved to the checker.
Option proof_option(Options& options);

/// Throws `InputError` if a field is out of its range.
void validate(const OptionTable& table);

}  // namespace provenn
