#include "formats/system/number_table.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "formats/csv.hpp"
#include "formats/fail.hpp"
#include "formats/file.hpp"
#include "formats/npy.hpp"

namespace provenn::systems {
namespace {

NumberTable read_csv_numbers(const std::filesystem::path& path, Context& context) {
  std::vector<CsvRow> rows = read_csv(path, context);
  for (CsvRow& row : rows) {
    while (row.cells.back().empty()) row.cells.pop_back();
  }
  const auto is_number = [](const std::string& cell) {
    return cell.find_first_of("+-.0123456789") == 0;
  };
  if (rows.size() > 1 && std::ranges::none_of(rows[0].cells, is_number)) rows.erase(rows.begin());
  if (rows.empty()) fail("{}: there are no numbers in it", path.string());

  NumberTable table{.shape = {rows.size(), rows[0].cells.size()}};
  for (const CsvRow& row : rows) {
    const std::size_t line = row.line;
    const std::vector<std::string>& cells = row.cells;
    context.check();
    if (cells.size() != table.shape[1]) {
      fail("{}: line {} has {} cells, but line {} has {}", path.string(), line, cells.size(),
           rows[0].line, table.shape[1]);
    }
    for (const std::string& cell : cells) {
      auto number = parse_decimal(cell);
      if (!number) {
        fail("{}: line {}: `{}` is not a number such as 1.5 or 2e-3", path.string(), line,
             cell.substr(0, 40));
      }
      table.numbers.push_back(std::move(*number));
    }
  }
  std::erase(table.shape, 1);
  return table;
}

NumberTable read_npy_numbers(std::string_view bytes, const std::string& source) {
  constexpr std::size_t most_numbers = 1'000'000;
  NumpyArray array = read_npy(bytes, source);
  if (array.values.size() > most_numbers) fail("{}: it has more than a million numbers", source);
  if (!std::ranges::all_of(array.values, [](double value) { return std::isfinite(value); })) {
    fail("{}: one of its numbers is infinite or NaN", source);
  }
  return {std::move(array.shape), {array.values.begin(), array.values.end()}};
}

}  // namespace

NumberTable read_number_table(const std::filesystem::path& path, Context& context) {
  const std::string bytes = read_file(path, context);
  return is_npy(bytes) ? read_npy_numbers(bytes, path.string()) : read_csv_numbers(path, context);
}

}  // namespace provenn::systems
