#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/csv.hpp"

namespace provenn {

/// What each column of a table of questions, or of expected answers, holds. A column's role is its
/// usual title: `network`, `specification`, `timeout`, `expected`, `must_mention`, or an option's.
class InstanceColumns {
 public:
  /// The columns of a table with no header.
  explicit InstanceColumns(const std::vector<std::string>& roles);
  /// Throws `InputError` for a title that is not known, or that stands twice. A table of answers
  /// states no question, so with `of_answers` only a title that looks misspelt is refused.
  InstanceColumns(const CsvRow& header, bool of_answers, const std::string& source);

  /// How many of a row's cells are known titles.
  static std::size_t known_titles(const CsvRow& row);

  /// Throws `InputError` if the row has a cell in a column that has no title.
  void require_titles(const CsvRow& row, const std::string& source) const;
  /// The row's cell in that role, which is empty if the table has no such column.
  std::string cell(const CsvRow& row, std::string_view role) const;

 private:
  std::map<std::string, std::size_t, std::less<>> by_role_;
  std::vector<bool> is_titled_;
  bool has_header_ = false;
};

}  // namespace provenn
