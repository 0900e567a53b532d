#include "formats/system/number_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "formats/csv.hpp"
#include "formats/file.hpp"
#include "provenn/error.hpp"

namespace provenn::systems {
namespace {

constexpr std::string_view npy_signature = "\x93NUMPY";
constexpr std::size_t most_table_numbers = 1'000'000;

NumberTable read_csv_numbers(const std::filesystem::path& path, Context& context) {
  std::vector<CsvRow> rows = read_csv(path, context);
  for (CsvRow& row : rows) {
    while (row.cells.back().empty()) row.cells.pop_back();
  }
  const auto is_number = [](const std::string& cell) {
    return cell.find_first_of("+-.0123456789") == 0;
  };
  if (rows.size() > 1 && std::ranges::none_of(rows[0].cells, is_number)) rows.erase(rows.begin());
  if (rows.empty()) throw InputError(path.string() + ": there are no numbers in it");

  NumberTable table{.shape = {rows.size(), rows[0].cells.size()}};
  for (const auto& [line, cells] : rows) {
    context.check();
    if (cells.size() != table.shape[1]) {
      throw InputError(fmt::format("{}: line {} has {} cells, but line {} has {}", path.string(),
                                   line, cells.size(), rows[0].line, table.shape[1]));
    }
    for (const std::string& cell : cells) {
      auto number = parse_decimal(cell);
      if (!number) {
        throw InputError(fmt::format("{}: line {}: `{}` is not a number such as 1.5 or 2e-3",
                                     path.string(), line, cell.substr(0, 40)));
      }
      table.numbers.push_back(std::move(*number));
    }
  }
  std::erase(table.shape, 1);
  return table;
}

class NpyReader {
 public:
  NpyReader(std::string_view bytes, std::string source) : source_(std::move(source)) {
    const std::size_t width = bytes.size() > 6 && bytes[6] == 1 ? 2 : 4;
    if (bytes.size() < 8 + width) fail("it is cut short");
    const std::size_t length = bits(bytes.substr(8, width), false);
    header_ = bytes.substr(8 + width, length);
    data_ = bytes.substr(8 + width + header_.size());
  }

  NumberTable read(Context& context) const {
    const std::string_view type = field("'descr'", '\'', '\'');
    const std::size_t width = type.size() == 3 ? type[2] - '0' : 0;
    if (!std::has_single_bit(width) || width > 8 ||
        (type[1] != 'i' && type[1] != 'u' && (type[1] != 'f' || width < 4))) {
      fail(fmt::format("its type is `{}`; save it as float32, float64 or integers", type));
    }
    NumberTable table{.shape = shape()};
    std::size_t count = 1;
    for (const std::size_t extent : table.shape) {
      count *= std::min(extent, most_table_numbers + 1);
      if (std::max(count, extent) > most_table_numbers) fail("it has more than a million numbers");
    }
    if (data_.size() < count * width) fail("it is cut short");

    const bool column_major = header_.find("'fortran_order': True") != std::string_view::npos;
    for (std::size_t i = 0; i < count; ++i) {
      context.check();
      std::size_t position = column_major ? 0 : i;
      for (std::size_t axis = table.shape.size(), rest = i; column_major && axis-- > 0;) {
        position = position * table.shape[axis] + rest % table.shape[axis];
        rest /= table.shape[axis];
      }
      table.numbers.push_back(
          number(type[1], width, bits(data_.substr(position * width, width), type[0] == '>')));
    }
    return table;
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", source_, cause));
  }

  static std::uint64_t bits(std::string_view bytes, bool big_endian) {
    std::uint64_t word = 0;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      word = word << 8 | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
    }
    return word;
  }

  Rational number(char kind, std::size_t width, std::uint64_t word) const {
    const std::size_t unused = 64 - 8 * width;
    if (kind == 'u') return word;
    if (kind == 'i') return static_cast<std::int64_t>(word << unused) >> unused;
    const double value = width == 8 ? std::bit_cast<double>(word)
                                    : std::bit_cast<float>(static_cast<std::uint32_t>(word));
    if (!std::isfinite(value)) fail("one of its numbers is infinite or NaN");
    return value;
  }

  // The header is a Python dictionary.
  std::string_view field(std::string_view key, char open, char close) const {
    const std::size_t start = header_.find(key);
    const std::size_t first = header_.find(open, std::min(start, header_.size()) + key.size());
    const std::size_t end = header_.find(close, std::min(first, header_.size()) + 1);
    if (end == std::string_view::npos) fail("its header is damaged");
    return header_.substr(first + 1, end - first - 1);
  }

  std::vector<std::size_t> shape() const {
    std::vector<std::size_t> extents;
    std::string_view rest = field("'shape'", '(', ')');
    for (std::size_t digit = 0;
         (digit = rest.find_first_not_of(", L")) != std::string_view::npos;) {
      const auto [end, error] =
          std::from_chars(rest.data() + digit, rest.data() + rest.size(), extents.emplace_back());
      if (error != std::errc()) fail("its header is damaged");
      rest.remove_prefix(end - rest.data());
    }
    return extents;
  }

  std::string source_;
  std::string_view header_;
  std::string_view data_;
};

}  // namespace

NumberTable read_number_table(const std::filesystem::path& path, Context& context) {
  const std::string bytes = read_file(path, context);
  if (bytes.starts_with(npy_signature)) return NpyReader(bytes, path.string()).read(context);
  return read_csv_numbers(path, context);
}

}  // namespace provenn::systems
