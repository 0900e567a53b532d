#include "formats/npy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <ranges>

#include "provenn/error.hpp"

namespace provenn {
namespace {

constexpr std::string_view npy_signature = "\x93NUMPY";

std::uint64_t unsigned_from(std::string_view bytes, bool big_endian) {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bits = bits << 8U | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return bits;
}

double half_float_from(std::uint64_t bits) {
  const auto exponent = static_cast<int>(bits >> 10U & 31U);
  if (exponent == 31) return std::nan("");
  const double size =
      std::ldexp((bits & 1023U) + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  return (bits & 0x8000U) != 0 ? -size : size;
}

double element_from(std::uint64_t bits, char kind, std::size_t size) {
  if (kind == 'f' && size == 8) return std::bit_cast<double>(bits);
  if (kind == 'f' && size == 4) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (kind == 'f') return half_float_from(bits);
  if (kind != 'i') return static_cast<double>(bits);
  const std::size_t spare = 64 - 8 * size;
  return static_cast<double>(static_cast<std::int64_t>(bits << spare) >> spare);
}

class NpyReader {
 public:
  NpyReader(std::string_view bytes, const std::string& source) : rest_(bytes), source_(source) {}

  NumpyArray read() {
    const char version = take(npy_signature.size() + 2)[npy_signature.size()];
    header_ = take(unsigned_from(take(version == 1 ? 2 : 4), false));
    const std::string_view type = entry("'descr'", '\'', '\'');
    const std::size_t size = type.size() == 3 ? type[2] - '0' : 0;
    if (!std::has_single_bit(size) || size > 8 || type.find_first_of("fiub") != 1 ||
        type.ends_with("f1")) {
      fail(fmt::format("its elements are of type '{}', and not floats or integers", type));
    }
    NumpyArray array{.shape = read_shape(), .values = {}};
    std::size_t count = 1;
    for (const std::size_t axis : array.shape) {
      if (axis > 0 && count > rest_.size() / axis) fail("it ends before its shape is filled");
      count *= axis;
    }
    const std::string_view data = take(count * size);
    const bool column_major = entry("'fortran_order'", ':', ',').find("True") != std::string::npos;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t stored = column_major ? column_major_place(i, array.shape) : i;
      const std::uint64_t bits = unsigned_from(data.substr(stored * size, size), type[0] == '>');
      array.values.push_back(element_from(bits, type[1], size));
    }
    return array;
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("{}: the .npy file cannot be read: {}", source_, cause));
  }

  std::string_view take(std::size_t length) {
    if (length > rest_.size()) fail("it is cut short");
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return taken;
  }

  // The text between two marks that follow a key of the header's dictionary.
  std::string_view entry(std::string_view key, char opening, char closing) const {
    std::size_t start = header_.find(key);
    if (start != std::string::npos) start = header_.find(opening, start + key.size());
    const std::size_t end = start == std::string::npos ? start : header_.find(closing, start + 1);
    if (end == std::string::npos) fail(fmt::format("its header has no {}", key));
    return header_.substr(start + 1, end - start - 1);
  }

  std::vector<std::size_t> read_shape() const {
    std::vector<std::size_t> shape;
    std::string_view text = entry("'shape'", '(', ')');
    while (text.find_first_not_of(" ,L") != std::string::npos) {
      text.remove_prefix(text.find_first_not_of(" ,L"));
      const auto read =
          std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
      if (read.ec != std::errc() || shape.size() > 64) fail("its shape is no list of sizes");
      text.remove_prefix(read.ptr - text.data());
    }
    return shape;
  }

  static std::size_t column_major_place(std::size_t index, const std::vector<std::size_t>& shape) {
    std::size_t place = 0;
    for (const std::size_t axis : std::views::reverse(shape)) {
      place = place * axis + index % axis;
      index /= axis;
    }
    return place;
  }

  std::string_view rest_;
  std::string_view header_;
  const std::string& source_;
};

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(npy_signature); }

NumpyArray read_npy(std::string_view bytes, const std::string& source) {
  return NpyReader(bytes, source).read();
}

}  // namespace provenn
