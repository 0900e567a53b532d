#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/context.hpp"
#include "model/coefficients.hpp"

namespace provenn {

/// Decimals as they were written, each with its nearest double.
struct Decimals {
  std::vector<double> nearest;
  std::vector<std::string_view> written;

  std::size_t size() const { return nearest.size(); }
};

/// Reads a text with a row of decimals on each line. Commas, semicolons, bars, quotes and blanks
/// all separate; lines with no numbers are passed over, and so are comments from `//` or `#` on.
class NumberRows {
 public:
  NumberRows(std::string text, std::string source, Context& context);

  /// Appends the next row, and returns its length. `what` names the row in messages.
  std::size_t read(Decimals& numbers, std::string_view what, bool may_be_infinite = false);
  /// Passes over the next row, whatever it holds.
  void skip(std::string_view what);
  bool at_end();

  /// The numbers must be finite. The result keeps the text alive, to read it exactly on demand.
  Coefficients exactly(Decimals numbers) const;

  /// Throws `InputError`, naming the current line.
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  /// Moves to the next number on this line, if there is one.
  bool find_number();
  void read_number(Decimals& numbers, std::string_view what, bool may_be_infinite);

  std::shared_ptr<const std::string> text_;
  std::string_view rest_;
  std::size_t line_ = 1;
  std::string source_;
  Context* context_;
};

}  // namespace provenn
