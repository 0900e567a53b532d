#include "report/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "exact/floating_point.hpp"
#include "exact/rational.hpp"
#include "provenn/error.hpp"
#include "report/starts.hpp"
#include "report/trace_table.hpp"

namespace provenn {
namespace {

using Lines = std::vector<std::string>;

/// The shortest decimal that reads back as the same double. VNN-LIB 2 has no exponents.
std::string shortest(double value) {
  const std::string text = fmt::format("{}", value);
  return std::isfinite(value) ? *to_decimal(*parse_decimal(text)) : text;
}

Lines approximate(const std::vector<double>& values) {
  Lines lines;
  for (const double value : values) lines.push_back(shortest(value));
  return lines;
}

/// Every digit of a double. A fraction over 2^n has exactly n decimal places.
std::string every_digit(double value) {
  constexpr int bits = std::numeric_limits<double>::digits;
  if (value == 0) return "0.0";
  int exponent = 0;
  const auto mantissa =
      static_cast<std::uint64_t>(std::ldexp(std::frexp(std::abs(value), &exponent), bits));
  const int places = std::max(1, bits - exponent - std::countr_zero(mantissa));
  std::array<char, 1100> text;  // The least double has 1,074 places.
  return {text.data(),
          std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, places).ptr};
}

/// Inputs keep every digit: a shorter decimal is another number, perhaps outside the region.
Lines inputs_of(const Counterexample& found) {
  Lines lines;
  for (std::size_t i = 0; i < found.inputs.size(); ++i) {
    if (!std::isfinite(found.inputs[i])) throw InputError("a counterexample's input is not finite");
    lines.push_back(
        found.exact_inputs.empty()
            ? every_digit(found.inputs[i])
            : to_decimal(Rational(found.exact_inputs[i])).value_or(shortest(found.inputs[i])));
  }
  return lines;
}

std::string version_1_assignment(const Counterexample& found) {
  Lines pairs;
  for (const std::string& value : inputs_of(found)) {
    pairs.push_back(fmt::format("(X_{} {})", pairs.size(), value));
  }
  for (std::size_t i = 0; i < found.outputs.size(); ++i) {
    pairs.push_back(fmt::format("(Y_{} {})", i, shortest(found.outputs[i])));
  }
  return fmt::format("({})\n", fmt::join(pairs, "\n "));
}

std::string version_2_assignment(const Counterexample& found) {
  const std::array by_role{inputs_of(found), approximate(found.hidden), approximate(found.outputs)};
  std::array<std::size_t, by_role.size()> printed{};
  std::string text;
  for (const auto& [name, role, type, shape] : found.tensors) {
    text += fmt::format("{} {} [{}]\n", name, type, fmt::join(shape, ","));
    const auto list = static_cast<std::size_t>(role);
    auto count = std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
    const bool is_whole = type == "bool" || type.find("int") != std::string::npos;
    while (count-- > 0) {
      std::string_view number = by_role[list].at(printed[list]++);
      if (is_whole && number.ends_with(".0")) number.remove_suffix(2);
      text += fmt::format("{}\n", number);
    }
  }
  return text;
}

std::string radius_lines(const Radius& radius) {
  std::string text;
  if (radius.robust_at) text += fmt::format("robust at {}\n", shortest(*radius.robust_at));
  if (radius.violated_at) text += fmt::format("violated at {}\n", shortest(*radius.violated_at));
  return text;
}

std::string range_lines(const std::vector<OutputRange>& ranges) {
  constexpr auto row = "{:<6}  {:>24}  {:>24}  {:>24}  {:>24}\n";
  std::string text = fmt::format(row, "output", "lower", "lowest_seen", "highest_seen", "upper");
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const auto& [lower, lowest_seen, highest_seen, upper] = ranges[i];
    text += fmt::format(row, fmt::format("Y_{}", i), lower, lowest_seen, highest_seen, upper);
  }
  return text;
}

std::string explain_radius(const Radius& radius) {
  const std::string what = radius.label ? fmt::format("Class {}", *radius.label) : "The property";
  if (!radius.robust_at) {
    return what + (radius.violated_at ? " is lost at the point itself" : " is not proved anywhere");
  }
  const std::string proved =
      fmt::format("{} is kept up to a distance of {}", what, *radius.robust_at);
  if (!radius.violated_at) return proved + ", and no input that loses it was found";
  return fmt::format("{}, and lost within {}", proved, *radius.violated_at);
}

std::string explain_brackets(const Result& result) {
  const std::string known = result.kind == Result::Kind::radius
                                ? explain_radius(result.radius.value_or(Radius()))
                            : result.kind == Result::Kind::lipschitz
                                ? "The least Lipschitz constant is proved to lie in the bracket"
                                : "Each output is proved to stay from its lower to its upper bound";
  const std::string why =
      result.reason.empty() ? "" : "; the precision is not met: " + result.reason;
  return fmt::format("{}, over the real numbers{} ({:.3f} s).", known, why, result.seconds);
}

}  // namespace

std::string_view verdict_name(Verdict verdict) {
  if (verdict == Verdict::holds) return "holds";
  if (verdict == Verdict::violated) return "violated";
  return verdict == Verdict::unknown ? "unknown" : "timed-out";
}

std::string_view answer_name(Verdict verdict) {
  if (verdict == Verdict::holds) return "unsat";
  return verdict == Verdict::violated ? "sat" : verdict_name(verdict);
}

std::string in_arithmetic(const Result& result) {
  if (result.arithmetic == "real") return "over the real numbers";
  return fmt::format("under {} inference", result.arithmetic);
}

std::string_view why_vacuous(const Result& result) {
  if (result.kind == Result::Kind::policy) return "there is no start state, or no `reach`";
  return result.kind == Result::Kind::system ? "no run reaches the end of the property's window"
                                             : "no input meets the constraints on inputs";
}

std::string explain_memory(const Result& result) {
  std::vector<std::string> sentences;
  sentences.reserve(result.remembers.size());
  for (const auto& [name, remembers] : result.remembers) {
    sentences.push_back(
        fmt::format("The network `{}` {}.", name,
                    remembers ? "remembers earlier steps" : "does not remember earlier steps"));
  }
  return fmt::format("{}", fmt::join(sentences, " "));
}

std::string explain_last_chance(const Result& result) {
  if (const auto& chance = result.last_chance) {
    return fmt::format(
        "The last chance is at step {}: after {} there, safe actions can always be found, whatever "
        "the outcomes.",
        chance->step, fmt::join(chance->actions, " or "));
  }
  const auto lost = result.statistics.find("lost_steps");
  if (lost == result.statistics.end()) return "";
  if (lost->second >= result.trace.size()) {
    return "There is no last chance: from the run's start on, no choice of actions is sure to be "
           "safe.";
  }
  return fmt::format("The search for a last chance ran out of work; none comes after step {}.",
                     result.trace.size() - 1 - lost->second);
}

std::string to_text(const Result& result) {
  const DefaultFloatingPoint floating_point;
  const bool of_network = result.kind == Result::Kind::network;
  std::string text =
      fmt::format("{}\n", of_network ? answer_name(result.verdict) : verdict_name(result.verdict));
  if (result.radius) text += radius_lines(*result.radius);
  if (const auto& bracket = result.lipschitz)
    text += fmt::format("Lipschitz constant from {} to {}\n", bracket->lower, bracket->upper);
  if (!result.ranges.empty()) text += range_lines(result.ranges);
  if (const auto& found = result.counterexample) {
    text += found->tensors.empty() ? version_1_assignment(*found) : version_2_assignment(*found);
  }
  if (const auto& bounds = result.probability) {
    text += fmt::format("probability from {} to {}\n", bounds->lower, bounds->upper);
  }
  if (const auto& bounds = result.expectation) {
    text += fmt::format("expectation from {} to {}\n", bounds->lower, bounds->upper);
  }
  if (!result.argument.empty()) text += result.argument + '\n';
  if (result.starts) text += starts_summary(*result.starts);
  if (!result.trace.empty()) text += trace_table(result.trace);
  return text;
}

std::string explain(const Result& result) {
  if (result.vacuous) {
    return fmt::format("The property holds only vacuously: {} ({:.3f} s).", why_vacuous(result),
                       result.seconds);
  }
  if (result.kind == Result::Kind::radius || result.kind == Result::Kind::range ||
      result.kind == Result::Kind::lipschitz) {
    return explain_brackets(result);
  }
  const bool of_network = result.kind == Result::Kind::network;
  const bool is_settled = result.verdict == Verdict::holds || result.verdict == Verdict::violated;
  const bool has_bounds = result.probability || result.expectation;
  if (is_settled && has_bounds && result.trace.empty() && result.argument.empty()) {
    return fmt::format("The {} is proved to lie within these bounds{} ({:.3f} s).",
                       result.probability ? "probability" : "expectation",
                       result.verdict == Verdict::violated ? ", and misses the threshold" : "",
                       result.seconds);
  }
  if (is_settled && result.kind == Result::Kind::policy &&
      result.trace.empty() == (result.verdict == Verdict::violated)) {
    return fmt::format("The property {} ({:.3f} s).",
                       result.trace.empty() ? "is violated, though no one run can show it"
                                            : "holds: the run shown is a witness",
                       result.seconds);
  }
  if (result.verdict == Verdict::holds) {
    // Only a proof of safety has an argument, and speaks of each single run.
    const bool of_states = result.kind == Result::Kind::policy && result.argument.empty();
    return fmt::format("The property holds {}: {} ({:.3f} s).", in_arithmetic(result),
                       of_network  ? "no input meets all the assertions"
                       : of_states ? "it was checked on the reachable states"
                                   : "no run breaks it",
                       result.seconds);
  }
  if (result.verdict == Verdict::violated) {
    const std::string chance = explain_last_chance(result);
    return fmt::format(
        "The property is violated{}: {} ({:.3f} s).{}",
        result.arithmetic == "real" ? "" : ' ' + in_arithmetic(result),
        of_network ? "the counterexample meets all the assertions" : "the run shown breaks it",
        result.seconds, chance.empty() ? "" : ' ' + chance);
  }
  // Rounding down keeps an unfinished proof from showing as 100%.
  return fmt::format(
      "The property is undecided, with {:.1f}% of the search space proved safe: {} ({:.3f} s).",
      std::floor(1000 * result.proved) / 10, result.reason, result.seconds);
}

}  // namespace provenn
