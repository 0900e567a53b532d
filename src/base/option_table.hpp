#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "provenn/options.hpp"

namespace provenn {

/// One option as users meet it. Its type and its default are those of its field.
struct OptionEntry {
  std::string_view name;
  std::variant<double Options::*, int Options::*, std::uint64_t Options::*, std::string Options::*>
      field;
  std::string_view placeholder;
  std::string_view help;
  double maximum = 0;                           ///< Of a number. None may be negative.
  std::span<const std::string_view> choices{};  ///< Of a string.

  /// Throws `InputError` unless the text is a value in range.
  void set(Options& options, std::string_view text) const;
  std::string show(const Options& options) const;
  /// The values it takes, in words.
  std::string range() const;
};

std::span<const OptionEntry> option_table();

/// Throws `InputError` if an option is out of its range.
void validate(const Options& options);

}  // namespace provenn
