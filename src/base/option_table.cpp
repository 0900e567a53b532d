#include "base/option_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "provenn/error.hpp"

namespace provenn {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

constexpr std::array<std::string_view, 3> methods{"auto", "input-split", "neuron-split"};

constexpr std::array table{
    OptionEntry{.name = "timeout",
                .field = &Options::timeout,
                .placeholder = "SECONDS",
                .help = "Answer timed-out after this long, reading included",
                .maximum = unlimited},
    OptionEntry{.name = "memory",
                .field = &Options::memory,
                .placeholder = "GIB",
                .help = "Answer unknown beyond this much memory; 0 is most of the machine's",
                .maximum = unlimited},
    OptionEntry{.name = "threads",
                .field = &Options::threads,
                .placeholder = "N",
                .help = "Threads to search with; 0 is one for each core",
                .maximum = 1024},
    OptionEntry{.name = "seed",
                .field = &Options::seed,
                .placeholder = "N",
                .help = "Seed of the random choices; on one thread, a run repeats exactly",
                .maximum = unlimited},
    OptionEntry{.name = "method",
                .field = &Options::method,
                .placeholder = "NAME",
                .help = "How to search",
                .choices = methods},
};

bool parse(const OptionEntry& entry, std::string_view text, std::string& value) {
  value = text;
  return std::ranges::find(entry.choices, text) != entry.choices.end();
}

template <typename Number>
bool parse(const OptionEntry& entry, std::string_view text, Number& value) {
  const char* end = text.data() + text.size();
  const auto read = std::from_chars(text.data(), end, value);
  const auto size = static_cast<double>(value);
  return read.ec == std::errc() && read.ptr == end && size >= 0 && size <= entry.maximum;
}

}  // namespace

void OptionEntry::set(Options& options, std::string_view text) const {
  if (!std::visit([&](auto member) { return parse(*this, text, options.*member); }, field)) {
    throw InputError(fmt::format("the {} must be {}, not '{}'", name, range(), text));
  }
}

std::string OptionEntry::show(const Options& options) const {
  return std::visit([&](auto member) { return fmt::format("{}", options.*member); }, field);
}

std::string OptionEntry::range() const {
  if (!choices.empty()) return fmt::format("one of {}", fmt::join(choices, ", "));
  const auto* kind = std::holds_alternative<double Options::*>(field) ? "number" : "whole number";
  return maximum == unlimited ? fmt::format("a {} from 0 up", kind)
                              : fmt::format("a {} from 0 to {}", kind, maximum);
}

std::span<const OptionEntry> option_table() { return table; }

void validate(const Options& options) {
  Options scratch;
  for (const OptionEntry& entry : table) entry.set(scratch, entry.show(options));
}

}  // namespace provenn
