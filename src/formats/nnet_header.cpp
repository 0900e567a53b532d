#include "formats/nnet_header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "provenn/error.hpp"

namespace provenn {
namespace {

bool is_all(const Decimals& numbers, int expected) {
  return numbers.size() > 0 && std::ranges::all_of(numbers.written, [&](auto each) {
           return parse_decimal(each) == expected;
         });
}

/// Combines each value with its entry in a row of the header: from `first` on, or the last one.
Values combine(Graph& graph, Operation operation, Values values, const Decimals& row,
               std::size_t first) {
  if (first == row.size()) return values;
  std::vector<std::size_t> places;
  std::vector<Rational> constants;
  Values operands;
  for (std::size_t i = 0; i < values.size(); ++i) {
    // An infinite limit is no decimal, and no limit.
    if (auto exact = parse_decimal(row.written[std::min(first + i, row.size() - 1)])) {
      places.push_back(i);
      constants.push_back(std::move(*exact));
      operands.push_back(values[i]);
    }
  }
  const Values results = graph.add_binary(operation, std::move(operands),
                                          graph.add_constants(Coefficients(std::move(constants))));
  for (std::size_t i = 0; i < places.size(); ++i) values[places[i]] = results[i];
  return values;
}

}  // namespace

NnetHeader::NnetHeader(NumberRows& rows, std::size_t inputs, std::size_t outputs)
    : inputs_(inputs) {
  const auto note_obstacle = [&](const auto& step) {
    try {
      step();
    } catch (const InputError& error) {
      if (obstacle_.empty()) obstacle_ = error.what();
    }
  };
  const auto read = [&](Decimals& numbers, std::string_view what, bool is_limit) {
    NumberRows line = rows;
    rows.skip(what);
    note_obstacle([&] {
      Decimals found;
      const std::size_t count = line.read(found, what, is_limit);
      numbers = std::move(found);
      if (is_limit ? count >= inputs
                   : count == inputs || count == inputs + 1 || count == inputs + outputs)
        return;
      line.fail(fmt::format("{} should be {} numbers, but this line has {}", what,
                            is_limit ? inputs : inputs + 1, count));
    });
  };
  rows.skip("the unused flag");
  read(minima_, "the input minima", true);
  read(maxima_, "the input maxima", true);
  read(means_, "the means", false);
  read(ranges_, "the ranges", false);
  if (!obstacle_.empty()) return;
  note_obstacle([&] {
    for (std::size_t i = 0; i < inputs; ++i) {
      const double lowest = minima_.nearest[i];
      const double highest = maxima_.nearest[i];
      if (lowest > highest || lowest == infinity || highest == -infinity) {
        rows.fail(fmt::format("the limits of input {} leave no value between them", i));
      }
      if (ranges_.nearest[i] == 0) rows.fail(fmt::format("the range of input {} is zero", i));
    }
  });
}

bool NnetHeader::is_blank() const {
  return std::ranges::all_of(
      std::array{&minima_, &maxima_, &means_, &ranges_},
      [](const Decimals* row) { return row->size() == 1 && is_all(*row, 0); });
}

bool NnetHeader::is_neutral() const {
  return is_blank() || (is_all(means_, 0) && is_all(ranges_, 1));
}

std::vector<Interval> NnetHeader::limits() const {
  std::vector<Interval> box(inputs_);
  for (std::size_t i = 0; i < inputs_; ++i) box[i] = {minima_.nearest[i], maxima_.nearest[i]};
  return box;
}

std::vector<Interval> NnetHeader::normalised_limits() const {
  // People normalise with rounded figures, so a point on a limit may be a hair beyond it.
  constexpr Interval leeway{-1e-6, 1e-6};
  std::vector<Interval> box = limits();
  for (std::size_t i = 0; i < inputs_; ++i) {
    const auto normalised = [&](double x) { return (x - means_.nearest[i]) / ranges_.nearest[i]; };
    const auto [lower, upper] = std::minmax({normalised(box[i].lower), normalised(box[i].upper)});
    box[i] = {lower + leeway.lower, upper + leeway.upper};
  }
  return box;
}

Values NnetHeader::normalise(Graph& graph, Values inputs) const {
  inputs = combine(graph, Operation::maximum, std::move(inputs), minima_, 0);
  inputs = combine(graph, Operation::minimum, std::move(inputs), maxima_, 0);
  inputs = combine(graph, Operation::subtract, std::move(inputs), means_, 0);
  return combine(graph, Operation::divide, std::move(inputs), ranges_, 0);
}

Values NnetHeader::scale_back(Graph& graph, Values outputs) const {
  outputs = combine(graph, Operation::multiply, std::move(outputs), ranges_, inputs_);
  return combine(graph, Operation::add, std::move(outputs), means_, inputs_);
}

}  // namespace provenn
