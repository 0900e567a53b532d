#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "provenn/options.hpp"

// Each option's name, range and help, for clients that take options as text: the command line,
// Python's keywords and the checker.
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
  std::span<const std::string_view> choices{};  ///< If empty, a string may be any text.

  /// Throws `InputError` unless the text is a value in range. Assignments add up.
  void set(std::string_view text) const;
  /// The field's value, as `set` reads it.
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

/// What a command does with an answer. None of it changes the question.
struct AnswerOptions {
  std::string expect{};
  std::string report{};
  bool must_survive_rounding = false;
  bool json = false;
  bool quiet = false;
  bool verbose = false;

  Option expect_option();
  Option report_option();
  Option survival_option();
  /// The last three fields, which every command has.
  OptionTable printing_options();
};

/// The options that every question has. `methods` are those of the question at hand.
OptionTable option_table(Options& options, std::span<const std::string_view> methods);

/// The same for each kind of question, with its methods and their own options.
OptionTable network_option_table(Options& options);
OptionTable system_option_table(Options& options);
OptionTable policy_option_table(Options& options);
OptionTable batch_option_table(Options& options);
/// A simulation has no method and no threads.
OptionTable simulation_option_table(Options& options);

Option axes_option(Options& options);
Option proof_option(Options& options);

/// The options of `radius` and `output_range` that are not in `Options`.
Option precision_option(double& precision);
Option max_radius_option(double& radius);
Option at_option(double& radius);

/// Throws `InputError` if a field is out of its range.
void validate(const OptionTable& table);

}  // namespace provenn
